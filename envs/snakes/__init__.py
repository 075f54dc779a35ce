"""What the snake games share: the board, movement, positions, views, scripted players and drawing."""
