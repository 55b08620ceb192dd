"""The package's exceptions. Wrong arguments raise TypeError or ValueError instead."""


class Error(Exception):
    """The base of dctcodec's own errors."""


class DecodeError(Error):
    """A file is damaged, is not a JPEG, or uses a feature that is not supported."""


class LimitError(Error):
    """An input is past a stated limit."""


class BackendError(Error):
    """The backend that was asked for cannot run, or ran out of memory."""
