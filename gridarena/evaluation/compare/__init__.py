"""From a set of runs to a paper's figure and table."""
