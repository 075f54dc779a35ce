"""Pacman: the four safe-RL benchmarks of MASA-Safe-RL, with the same dynamics and state numbering."""
