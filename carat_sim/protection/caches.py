"""One set-associative cache, for TLBs, page-walk caches and data caches alike."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from random import Random
from typing import Generic, TypeVar

from carat_sim.config import Setting, Settings
from carat_sim.errors import UsageError

Value = TypeVar("Value")
Key = tuple[int, ...]  # the first number picks the set

_MAX_ENTRIES = 1 << 20


def cache_settings(
    name: str, what: str, entries: int, ways: int, policy: str
) -> tuple[Setting, ...]:
    return (
        Setting(f"{name}_entries", str(entries), f"entries in {what}", "count", minimum=1),
        Setting(f"{name}_ways", str(ways), "its associativity", "count", minimum=1),
        Setting(f"{name}_policy", policy, "its replacement", choices=("lru", "fifo", "random")),
    )


class Cache(Generic[Value]):
    def __init__(
        self,
        settings: Settings,
        name: str,
        random: Random,
        changed: Callable[[Hashable], None] | None = None,
        entries_per_block: int = 1,
    ) -> None:
        """`changed` hears the tag of each set whose contents or order change."""
        blocks = max(1, settings.number(f"{name}_entries") // entries_per_block)
        self._ways = min(settings.number(f"{name}_ways"), blocks)
        if blocks % self._ways or blocks > _MAX_ENTRIES:
            raise UsageError(f"{name}_entries must fill whole sets, and be at most {_MAX_ENTRIES}")
        self._sets: list[dict[Key, Value]] = [{} for _ in range(blocks // self._ways)]
        self._policy = settings[f"{name}_policy"]
        self._count, self._is_lru = len(self._sets), self._policy == "lru"
        self._newest: list[Key] = [()] * self._count
        self._random = random
        self._changed = changed

    def tag(self, key: Key) -> int:
        return key[0] % self._count

    def get(self, key: Key) -> Value | None:
        ways = self._sets[index := key[0] % self._count]
        value = ways.get(key)
        if value is not None and self._is_lru and self._newest[index] != key:
            del ways[key]
            ways[key], self._newest[index] = value, key
            if self._changed:
                self._changed(index)
        return value

    def put(self, key: Key, value: Value) -> None:
        ways = self._sets[index := key[0] % self._count]
        if key not in ways and len(ways) == self._ways:
            del ways[
                self._random.choice(list(ways)) if self._policy == "random" else next(iter(ways))
            ]
        ways[key], self._newest[index] = value, key
        if self._changed:
            self._changed(index)

    def items(self) -> Iterator[tuple[Key, Value]]:
        for ways in self._sets:
            yield from ways.items()

    def discard(self, key: Key) -> None:
        if self._sets[self.tag(key)].pop(key, None) is not None and self._changed:
            self._changed(self.tag(key))

    def discard_if(self, is_stale: Callable[[Key], bool]) -> None:
        for key in [key for ways in self._sets for key in ways if is_stale(key)]:
            self.discard(key)
