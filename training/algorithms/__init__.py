"""Learning from a trajectory: a file an algorithm, and the gradient steps that they share."""
