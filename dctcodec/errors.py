"""The package's exceptions. Wrong arguments raise TypeError or ValueError instead."""


class Error(Exception):
    """The base of dctcodec's own errors."""


class DecodeError(Error):
    """A file is damaged, is not a JPEG, or uses a feature that is not supported."""


class LimitError(Error):
    """An input is past a stated limit."""


class TargetError(Error, ValueError):
    """No file of this picture has the PSNR or the size that was asked for."""


class BackendError(Error):
    """The backend that was asked for cannot run, or ran out of memory."""


def describe(error: BaseException, path: object = None) -> str:
    """An error's cause in words, for a message that names `path` already."""
    if isinstance(error, OSError) and error.strerror:
        elsewhere = error.filename not in (None, str(path))
        return f"{error.filename}: {error.strerror}" if elsewhere else error.strerror
    return str(error) or type(error).__name__
