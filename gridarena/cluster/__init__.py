"""Getting a Ray to work on, for training and for large tournaments. Only `workers` and `group` import it at once."""
