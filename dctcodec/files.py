"""Writes files whole or not at all."""

import errno
import os
from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, data: bytes, replace: bool = False) -> None:
    """Gives the file its name once it is whole. Without `replace`, an existing file is an error."""
    if not replace and hasattr(os, "O_TMPFILE"):
        with suppress(OSError):  # unless the file system is to blame, the other way says why
            return _write_unnamed(path, data)
    temporary = os.path.join(os.path.dirname(path), f".dctcodec-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if replace:
                _copy_access(path, temporary)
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


def _copy_access(old: Path, new: str) -> None:
    """A private file stays private, and stays its owner's, as far as this user may see to that."""
    with suppress(OSError):
        status = os.stat(old)
        for owner in (-1, status.st_gid), (status.st_uid, -1):
            with suppress(OSError):
                os.chown(new, *owner)
        os.chmod(new, status.st_mode)


def _write_unnamed(path: Path, data: bytes) -> None:
    """Linux's way, of which even a killed process leaves no trace."""
    number = os.open(os.path.dirname(path) or ".", os.O_TMPFILE | os.O_WRONLY, 0o666)
    with open(number, "wb") as file:
        file.write(data)
        file.flush()
        # Python follows this link only when it is given a `src_dir_fd`, which is not used.
        os.link(f"/proc/self/fd/{number}", path, src_dir_fd=number)
