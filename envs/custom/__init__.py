"""`env=custom`: a user's own PettingZoo or Gymnasium env, as a source of games."""
