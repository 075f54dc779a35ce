"""Getting a Ray to work on, for training and for large tournaments. Only `workers` imports it at once."""
