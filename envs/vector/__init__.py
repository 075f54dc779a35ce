"""Users' envs that step many games in one call."""
