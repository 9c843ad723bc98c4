"""The errors a user can act on. Each message names the cause and the remedy."""


class CimtError(Exception):
    """Shown by the commands as a message, without a traceback."""


class InputError(CimtError):
    """A file, an array or an option cannot be used."""


class NoContourError(InputError):
    """There are points or marks, but they make no wall."""


class WallNotFoundError(CimtError):
    """A method found no far wall that it could trace."""


class MissingFoldError(InputError):
    """The one fold that could measure a scan fairly is not trained yet."""


class UnknownReaderError(InputError):
    """A model was asked to answer as a reader whom it does not know."""


class TrainingError(CimtError):
    """Training ran but gave no usable model."""


class Terminated(BaseException):
    """The process was told to stop (SIGTERM). Like Ctrl-C, it passes every `except Exception`."""


def first_line(error: BaseException) -> str:
    """A library's error, cut to what fits into a message of ours."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
