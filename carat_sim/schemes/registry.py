"""Finding a back end: built in, in a file as `file.py:Class`, or installed as an entry point."""

from __future__ import annotations

import inspect

from carat_sim.config import choose
from carat_sim.errors import UsageError
from carat_sim.hardware.backend import Backend
from carat_sim.plug_ins import module_at
from carat_sim.schemes.bounds.backend import Bounds
from carat_sim.schemes.carat.backend import Carat
from carat_sim.schemes.dvm.backend import Dvm
from carat_sim.schemes.mondrian.backend import Mondrian
from carat_sim.schemes.none.backend import NoProtection
from carat_sim.schemes.paging.backend import Paging
from carat_sim.schemes.segments.backend import Segments
from carat_sim.schemes.toast.backend import Toast

ENTRY_POINTS = "carat_sim.backends"
BACKENDS: dict[str, type[Backend]] = {
    each.name: each
    for each in (NoProtection, Carat, Paging, Mondrian, Dvm, Toast, Bounds, Segments)
}


def installed() -> list[str]:
    from importlib.metadata import entry_points  # slow to import, and the built-in ones come first

    return sorted(entry_points(group=ENTRY_POINTS).names)


def backend_named(name: str) -> type[Backend]:
    if name.lower() in BACKENDS:
        return BACKENDS[name.lower()]
    path, _, member = name.rpartition(":")
    if not path:
        name = choose("back end", name, [*BACKENDS, *installed()])
    try:
        found = getattr(module_at(path), member) if path else _plug_in(name)
    except Exception as error:
        raise UsageError(f"cannot load the back end {name}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, Backend) and hasattr(found, "name")):
        raise UsageError(f"{name} is not a subclass of carat_sim.backends.Backend with a name")
    if found.moves_by not in ("patching", "remapping", "relocating"):
        raise UsageError(f"{name} must move by patching, remapping or relocating")
    if inspect.isabstract(found):
        raise UsageError(f"{name} lacks {', '.join(sorted(found.__abstractmethods__))}")
    return found


def _plug_in(name: str) -> object:
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINTS)[name].load()
