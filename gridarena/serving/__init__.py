"""A Battlesnake server for any player. It imports no Ray."""
