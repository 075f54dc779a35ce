"""Searching over configs with Ray Tune."""
