"""Training on RLlib. Importing this package starts nothing; `command.train` does."""
