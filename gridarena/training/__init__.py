"""Training on RLlib. Importing this package imports no Ray."""

from gridarena.cluster.embedded import local_ray

__all__ = ["local_ray"]
