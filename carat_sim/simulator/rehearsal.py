"""The optimal replacement policy must know the future. It learns that from a first run."""

from __future__ import annotations

from dataclasses import replace

from carat_sim.config import Config
from carat_sim.errors import UsageError
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.memory.replacer import Future, itinerary_for

_MOST_STAYS = 1 << 24


def config_for(config: Config) -> Config:
    """It uses the same pages in the same order, and changes nothing outside itself."""
    quiet = {"kernel.replacement": "lru", "mount.writes": "memory"}
    return replace(config, settings={**config.settings, **quiet})


def learn(future: Future, kernel: Kernel) -> None:
    """Run a kernel that has its programs loaded, and note when it uses each page."""
    itinerary = itinerary_for(kernel.bus)
    itinerary.record(_MOST_STAYS)
    kernel.loop.run(None)
    if not itinerary.raw.records:
        raise UsageError(
            f"this run is too long for opt, which can remember {_MOST_STAYS:,} changes of page"
        )
    future.stays = itinerary.stays()
