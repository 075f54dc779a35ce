"""Failure replay: its settings and rules, which the collector shares, and the same for one env at a time."""
