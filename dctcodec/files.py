"""Writes files whole or not at all."""

import os
from pathlib import Path


def write_whole(path: Path, data: bytes, replace: bool = False) -> None:
    """Writes beside `path` and then renames. Without `replace`, an existing file is an error."""
    if not replace and os.path.lexists(path):
        raise FileExistsError(f"{path} exists")
    temporary = path.with_name(f".dctcodec-{os.urandom(8).hex()}.tmp")
    try:
        temporary.write_bytes(data)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
