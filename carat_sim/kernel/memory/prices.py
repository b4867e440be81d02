"""What the kernel's own copying and stopping cost, in modelled cycles, however memory moves."""

from __future__ import annotations

from collections import Counter

from carat_sim.hardware.bus import Bus

_LINE = 64


def of_copy(bus: Bus, size: int) -> int:
    """Finding room for some bytes, and copying them there."""
    cost = bus.settings.number
    return cost("cost.allocate") + cost("cost.copy_line") * -(-size // _LINE)


def of_stop(bus: Bus) -> int:
    """Each other core that has a thread must be interrupted."""
    cost = bus.settings.number
    return cost("cost.world_stops") + cost("cost.interrupts") * max(int(bus.raw.busy_cores) - 1, 0)


def charge_move(bus: Bus, tally: Counter[str], size: int, stops: int = 1) -> None:
    """For a segment that moves in the midst of other work."""
    tally.update(allocate_and_copy=of_copy(bus, size), stop_world=stops * of_stop(bus))
    tally.update(moves_done=1, moved_bytes=size)
