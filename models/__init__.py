"""Masked torch networks, and the portable policy. Only `gridarena.models.rl_module` imports Ray."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gridarena.models.attention import Attention
    from gridarena.models.encoders import MLP, ResidualCNN

__all__ = ["MLP", "Attention", "ResidualCNN"]


def __getattr__(name: str) -> Any:
    """On first use, so that a command with only scripted players does not load torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gridarena.models import attention, encoders

    return getattr(attention if name == "Attention" else encoders, name)
