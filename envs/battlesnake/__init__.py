"""Battlesnake: teams of snakes."""
