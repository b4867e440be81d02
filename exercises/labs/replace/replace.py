"""Lab 15: page replacement. README.md explains it."""

from collections.abc import Set
from random import Random


class Lru:
    def __init__(self, random: Random) -> None:
        raise NotImplementedError

    def loaded(self, page: int) -> None:
        raise NotImplementedError

    def used(self, page: int) -> None:
        raise NotImplementedError

    def removed(self, page: int) -> None:
        raise NotImplementedError

    def victim(self, busy: Set[int]) -> int:
        raise NotImplementedError


class Clock(Lru):
    """Replace whichever of the hooks you need to."""


class Mine(Lru):
    """Your own policy."""
