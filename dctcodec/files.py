"""Writes files whole or not at all."""

import errno
import os
from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, data: bytes, replace: bool = False) -> None:
    """Writes beside `path` and then renames. Without `replace`, an existing file is an error."""
    temporary = os.path.join(os.path.dirname(path), f".dctcodec-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if replace:
                with suppress(OSError):  # a private file stays private
                    os.chmod(temporary, os.stat(path).st_mode)
            file.write(data)
        if not replace:
            with suppress(OSError):  # not every file system has links
                return os.link(temporary, path)  # unlike a rename, this never replaces a file
            if os.path.lexists(path):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(path))
        os.replace(temporary, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
