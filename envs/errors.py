"""The one error that stands for bad input."""


class InputError(ValueError):
    """What the user gave cannot be used. The message names the cause; commands print it with no traceback."""
