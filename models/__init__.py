"""Masked torch networks, and the portable policy. Only `gridarena.models.rl_module` imports Ray."""

from gridarena.models.encoders import MLP, ResidualCNN

__all__ = ["MLP", "ResidualCNN"]
