"""Training on RLlib. Importing this package imports no Ray."""

from gridarena.training.embedded_ray import local_ray

__all__ = ["local_ray"]
