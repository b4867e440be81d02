"""The part of copy-on-write that a user's function can take over. See `docs/labs.md`."""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.plug_ins import blaming, plug_in


def ask_copier(
    name: str, shared: int, sharers: int, spare: int, copy_frame: Callable[[int, int], None]
) -> None:
    """It is given one frame to allocate, and must return that."""

    def copy(target: int, source: int) -> None:
        if (target, source) != (spare, shared):
            raise ValueError(f"only the frame {shared} may be copied, and only to {spare}")
        copy_frame(target, source)

    handler = plug_in(name, "copy-on-write handler")
    with blaming(f"the copy-on-write handler {name}", handler):
        if (frame := handler(shared, sharers, lambda: spare, copy)) != spare:
            raise ValueError(f"the writer needs a frame of its own, and {frame!r} is not one")
