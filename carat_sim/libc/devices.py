"""What the library and the statistics need of the devices that a program can reach as memory."""

from __future__ import annotations

from typing import Protocol

from carat_sim.hardware.backend import Table


class Devices(Protocol):
    def drain(self) -> None:
        """Finish the current thread's stores, as a fence does."""

    def counters(self) -> dict[str, dict[str, int]]: ...

    def cycles(self) -> int: ...

    def describe(self) -> list[Table]: ...
