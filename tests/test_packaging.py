"""What an editable install would hide. .ci/run also tries a real wheel."""

from configparser import ConfigParser
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_subpackage_is_listed():
    (settings := ConfigParser()).read(ROOT / "setup.cfg")
    folders = {path.parent.relative_to(ROOT) for path in (ROOT / "dctcodec").rglob("*.py")}
    found = {".".join(folder.parts) for folder in folders}
    assert set(settings["options"]["packages"].split()) == found | {"dctcodec.cu"}
