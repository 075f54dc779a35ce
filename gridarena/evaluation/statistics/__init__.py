"""From records of games to figures with intervals."""
