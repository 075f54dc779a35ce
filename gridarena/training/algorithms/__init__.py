"""A file for each method of learning, and what a method of your own is built from."""

from gridarena.training.algorithms.algorithm import Algorithm, Samples, Schedule
from gridarena.training.algorithms.batch import Batch, lambda_returns

__all__ = ["Algorithm", "Batch", "Samples", "Schedule", "lambda_returns"]
