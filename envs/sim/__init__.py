"""The simulator, and how rules are compiled for it."""
