"""Playing games to learn from. Nothing here knows of Ray, or of any one algorithm."""
