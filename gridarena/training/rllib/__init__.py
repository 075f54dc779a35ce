"""gridarena as an RLlib `Algorithm`."""
