"""Warnings that no number of requests can turn into a flood."""

import sys

MOST_WARNINGS = 100


class Warner:
    def __init__(self) -> None:
        self._said: set[str] = set()

    def once(self, message: str) -> None:
        if message not in self._said and len(self._said) < MOST_WARNINGS:
            self._said.add(message)
            print(f"warning: {message}", file=sys.stderr, flush=True)
