"""The one error, and the one warning, that stand for bad input."""


class InputError(ValueError):
    """What the user gave cannot be used. The message names the cause; commands print it with no traceback."""


class InputWarning(UserWarning):
    """What the user gave can be used, but not all of it."""


def require_format(found: object, known: int, what: str = "it") -> None:
    """Refuse something stored by a later gridarena."""
    if found not in range(1, known + 1):
        raise InputError(f"{what} has format {found!r}, and this gridarena reads up to {known}")
