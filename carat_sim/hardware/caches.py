"""Setting up a cache of `caches.c`, and reading what it holds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from carat_sim.config import Setting, Settings
from carat_sim.errors import UsageError
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c

POLICIES = ("lru", "fifo", "random")
MAX_ENTRIES = 1 << 20
_NUMBER_BITS = 44  # of a key; its space is above them
Meters = dict[str, list[Any]]  # by counter: the words in C that add up to it


def cache_settings(
    name: str, what: str, entries: int, ways: int, policy: str = "lru"
) -> tuple[Setting, ...]:
    return (
        Setting(f"{name}_entries", str(entries), f"entries in {what}; 0 leaves it out", "count"),
        Setting(f"{name}_ways", str(ways), "its associativity", "count", minimum=1),
        Setting(f"{name}_policy", policy, "its replacement", choices=POLICIES),
    )


def shape_of(settings: Settings, name: str, per_block: int = 1) -> tuple[int, int]:
    """A cache's sets and ways. One that is left out has one set, with no ways."""
    if not (entries := settings.number(f"{name}_entries")):
        return 1, 0
    blocks = max(1, entries // per_block)
    ways = min(settings.number(f"{name}_ways"), blocks)
    if blocks % ways or blocks > MAX_ENTRIES:
        most = MAX_ENTRIES * per_block
        raise UsageError(f"{name}_entries must fill whole sets, and be at most {most}")
    return blocks // ways, ways


def set_policy(cache: Any, machine: Machine, policy: str, stream: str) -> None:
    cache.policy = POLICIES.index(policy)
    if policy == "random":
        cache.random = machine.twister(stream)


def build_cache(
    cache: Any, machine: Machine, settings: Settings, name: str, stream: str, per_block: int = 1
) -> None:
    """`name` is that of its settings. `per_block` entries share a way."""
    cache.sets, cache.ways_per_set = shape_of(settings, name, per_block)
    cache.ways = machine.state.take("Way", cache.sets * cache.ways_per_set)
    set_policy(cache, machine, settings[f"{name}_policy"], stream)


def meters_of(cache: Any, name: str) -> Meters:
    return {f"{name}_{what}": [c.ffi.addressof(cache, what)] for what in ("lookups", "misses")}


def merged(parts: Iterable[Meters]) -> Meters:
    """Counters of the same name add up, such as those of each core's TLB."""
    meters: Meters = {}
    for part in parts:
        for name, words in part.items():
            meters.setdefault(name, []).extend(words)
    return meters


def read(meters: Meters) -> dict[str, int]:
    return {name: sum(word[0] for word in words) for name, words in meters.items()}


def ways_in_use(cache: Any) -> list[int]:
    """The index of each, set by set, with each set's next victim first."""
    used = (at for at in range(cache.sets * cache.ways_per_set) if cache.ways[at].key)
    return sorted(used, key=lambda at: (at // cache.ways_per_set, cache.ways[at].stamp))


def keys_in(cache: Any) -> list[tuple[int, int]]:
    """The space and the number of each."""
    keys = (divmod(cache.ways[at].key, 1 << _NUMBER_BITS) for at in ways_in_use(cache))
    return [(space - 1, number) for space, number in keys]
