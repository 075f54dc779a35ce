"""Solo Snake: fill the board."""
