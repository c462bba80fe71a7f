"""How long work tells of itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Told what is being done, how much is done, and out of how much."""


def quietly(activity: str, done: int, total: int) -> None:
    pass
