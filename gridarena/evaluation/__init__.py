"""Players, matches, statistics and reports. Nothing here imports Ray."""
