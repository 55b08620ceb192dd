"""What the command's tests share."""

import json
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import Image, ImageCms, ImageOps

from dctcodec.cli import cli

ROOT = Path(__file__).parent.parent
PROCESS = [sys.executable, "-m", "dctcodec"]
PHOTO = Image.fromarray(np.asarray(Image.open(ROOT / "images/coffee.png"))[100:164, 200:296])
MAKE, ORIENTATION = 0x010F, 0x0112
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="6" dc:creator="Ada"/></x:xmpmeta>'


def run(line, *more, status=0, input=None):
    result = CliRunner().invoke(cli, [*line.split(), *more], input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def records(result):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in result.stdout.splitlines()]


def save(name, image=PHOTO, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    image.save(name, **options)
    return Path(name).read_bytes()


def pillow_jpeg(image=PHOTO, **options):
    image.save(file := BytesIO(), "JPEG", **options)
    return file.getvalue()


def load(name):
    return Image.open(BytesIO(Path(name).read_bytes()))


def upright(name):
    return np.asarray(ImageOps.exif_transpose(load(name)))


def files_in(folder):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if not p.is_dir())


def camera_file(name="in.jpg"):
    exif = Image.Exif()
    exif[MAKE], exif[ORIENTATION] = "Acme", 6
    return save(name, exif=exif, icc_profile=PROFILE, xmp=XMP, comment="Hello", dpi=(300, 300))
