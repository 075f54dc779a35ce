"""Free-for-all Snake, as arrays and as text."""
