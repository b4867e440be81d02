"""What the schemes make of a mistake that the checker has found, from their own answers."""

from __future__ import annotations

from carat_sim.hardware.backend import Reach
from carat_sim.hardware.backend_in_c import function_in_c
from carat_sim.hardware.bus import Bus
from carat_sim.kernel.checker.findings import BadAccess, Finding
from carat_sim.machine.traps import Denied
from carat_sim.schemes.bounds.backend import Bounds


def _answer(bus: Bus, made: BadAccess) -> Reach | None:
    """Asking changes a scheme's caches and counts, so put them back. A plug-in's cannot be."""
    asks_python = bus.raw.mmus and bus.raw.mmus.ask
    if asks_python or not function_in_c(type(bus.backend), "check"):
        return None
    before = bus.machine.state.save()
    try:
        return bus.backend.check(made.address, made.size, made.access, 0)
    except Denied:
        return None
    finally:
        bus.machine.state.restore(before)


def _reason(bus: Bus, made: BadAccess) -> str:
    unit, origin = bus.backend.unit, made.origin
    if not unit or not (reach := _answer(bus, made)):
        return ""
    if not origin.is_live:
        return f", since that {unit} is still the program's"
    if reach.start < origin.end and origin.start < reach.end:
        return f", since both addresses are in one {unit}"
    return f", since that address is in another {unit} of the program's"


def lesson_of(bus: Bus, finding: Finding) -> str:
    """For the case that the running scheme lets it pass, which is not yet known."""
    name = bus.backend.name
    if not (made := finding.bad_access):
        return f"`{name}` allowed this. A scheme is asked only about addresses, and none was wrong."
    if name == Bounds.name:
        return f"`{name}` allowed this, since the access is inside its pointer's object."
    would_stop = Bounds.refuses(made.origin, made.address, made.size)
    other = "`bounds` would stop it." if would_stop else "So would `bounds`: it is all one object."
    return f"`{name}` allowed this{_reason(bus, made)}. {other}"
