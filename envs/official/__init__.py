"""Battlesnake by the rules of play.battlesnake.com."""
