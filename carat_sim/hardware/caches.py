"""Setting up a cache of `caches.c`, and reading what it holds."""

from __future__ import annotations

from typing import Any

from carat_sim.config import Setting, Settings
from carat_sim.errors import UsageError
from carat_sim.machine.machine import Machine

POLICIES = ("lru", "fifo", "random")
MAX_ENTRIES = 1 << 20
_NUMBER_BITS = 44  # of a key; its space is above them


def cache_settings(
    name: str, what: str, entries: int, ways: int, policy: str
) -> tuple[Setting, ...]:
    return (
        Setting(f"{name}_entries", str(entries), f"entries in {what}", "count", minimum=1),
        Setting(f"{name}_ways", str(ways), "its associativity", "count", minimum=1),
        Setting(f"{name}_policy", policy, "its replacement", choices=POLICIES),
    )


def build_cache(
    cache: Any, machine: Machine, settings: Settings, name: str, stream: str, per_block: int = 1
) -> None:
    """`per_block` entries share a way."""
    blocks = max(1, settings.number(f"{name}_entries") // per_block)
    ways = min(settings.number(f"{name}_ways"), blocks)
    if blocks % ways or blocks > MAX_ENTRIES:
        most = MAX_ENTRIES * per_block
        raise UsageError(f"{name}_entries must fill whole sets, and be at most {most}")
    cache.ways = machine.state.take("Way", blocks)
    cache.sets, cache.ways_per_set = blocks // ways, ways
    cache.policy = POLICIES.index(settings[f"{name}_policy"])
    if settings[f"{name}_policy"] == "random":
        cache.random = machine.twister(stream)


def ways_in_use(cache: Any) -> list[int]:
    """The index of each, set by set, with each set's next victim first."""
    used = (at for at in range(cache.sets * cache.ways_per_set) if cache.ways[at].key)
    return sorted(used, key=lambda at: (at // cache.ways_per_set, cache.ways[at].stamp))


def keys_in(cache: Any) -> list[tuple[int, int]]:
    """The space and the number of each."""
    keys = (divmod(cache.ways[at].key, 1 << _NUMBER_BITS) for at in ways_in_use(cache))
    return [(space - 1, number) for space, number in keys]
