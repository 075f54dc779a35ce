"""The one error that stands for bad input."""


class InputError(ValueError):
    """What the user gave cannot be used. The message names the cause; commands print it with no traceback."""


def require_format(found: object, known: int, what: str = "it") -> None:
    """Refuse something stored by a later gridarena."""
    if found != known:
        raise InputError(f"{what} has format {found!r}, and this gridarena reads {known}")
