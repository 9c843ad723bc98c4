"""The errors a user can act on. Each message names the cause and the remedy."""


class CimtError(Exception):
    """Shown by the commands as a message, without a traceback."""


class InputError(CimtError):
    """A file, an array or an option cannot be used."""


class WallNotFoundError(CimtError):
    """A method found no far wall that it could trace."""


class TrainingError(CimtError):
    """Training ran but gave no usable model."""
