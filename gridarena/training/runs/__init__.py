"""A run: its folder, checkpoints, evaluation and logs."""
