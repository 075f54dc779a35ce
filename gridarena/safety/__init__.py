"""Exact solutions and the shield, over any game's exact model. Nothing here imports torch or Ray."""

from gridarena.safety.wrapper import ShieldWrapper

__all__ = ["ShieldWrapper"]
