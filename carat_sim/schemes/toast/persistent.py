"""Persistent memory behind a volatile cache, with undo-log transactions (ToAST section 4.4).

Guest memory is what the cache shows, and a crash leaves only the medium. A flush copies a line
there. The cache may also have evicted any dirty line, so the seed decides which of those last. A
later run finds its way back in through the root region.
"""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from random import Random

from carat_sim.hardware.backend import Table
from carat_sim.schemes.toast.memory_types import MemoryType
from carat_sim.schemes.toast.proxy import LINE, Proxy, Region, lines_of

FORMAT = 1


class Persistent(Proxy):
    is_persistent = True

    def __init__(self, type_: MemoryType, random: Random) -> None:
        super().__init__(type_, random)
        self.root: Region | None = None
        self._medium = bytearray()  # of the root
        self._dirty: dict[tuple[int, int], Region] = {}  # by region and line
        self._undo: list[tuple[Region, int, bytes]] | None = None  # it is on the medium too

    def write(self, region: Region, offset: int, data: bytes) -> None:
        if self._undo is not None:
            self._undo.append((region, offset, region.load(offset, len(data))))
            self._persist_log()
        region.store(offset, data)
        self._dirty |= {(region.id, line): region for line in lines_of(offset, len(data))}

    def _persist_log(self) -> None:
        self.counts.update(["flushes", "fences"] * self.type.flushes)

    def flush(self, region: Region, offset: int, size: int) -> None:
        for line in lines_of(offset, size):
            if self._dirty.pop((region.id, line), None) and region == self.root:
                self._medium[line : line + LINE] = region.load(line, LINE)

    def freed(self, region: Region) -> None:
        self.flush(region, 0, region.size)
        if self._undo:
            self._undo = [each for each in self._undo if each[0] != region]

    def begin(self) -> bool:
        was_idle = self._undo is None
        self._undo = self._undo or []
        return was_idle

    def end(self, commits: bool) -> bool:
        if (undo := self._undo) is None:
            return False
        self._undo = None
        for region, offset, old in () if commits else reversed(undo):
            self.write(region, offset, old)
            self.flush(region, offset, len(old))
        self.counts["commits" if commits else "rollbacks"] += 1
        self._persist_log()
        return True

    def image(self, has_power: bool) -> bytes:
        """What the next run will find. With power, the cache is written back first."""
        assert self.root
        for (identity, line), region in list(self._dirty.items()):
            if identity == self.root.id and (has_power or self._was_evicted()):
                self.flush(region, line, LINE)
        log = (self._undo or []) if self.type.flushes or has_power else []
        undo = [[at, b64encode(old).decode()] for region, at, old in log if region == self.root]
        fields = {"format": FORMAT, "root": b64encode(self._medium).decode(), "undo": undo}
        return json.dumps(fields).encode()

    def _was_evicted(self) -> bool:
        keeps = self.type.crash_keeps
        return self.random.random() < 0.5 if keeps == "some" else keeps == "all"

    def recover(self, root: Region, image: bytes | None) -> None:
        """Raises ValueError for a damaged image. A transaction that was cut short is undone."""
        try:
            fields = json.loads(image or json.dumps({"format": FORMAT, "root": "", "undo": []}))
            if fields["format"] != FORMAT:
                raise ValueError(f"its format is {fields['format']}")
            medium = bytearray(b64decode(fields["root"]))
            for offset, text in reversed(fields["undo"]):
                old = b64decode(text)
                medium[offset : offset + len(old)] = old
        except (LookupError, TypeError, RecursionError):
            raise ValueError("it is damaged") from None
        self.root, self._medium = root, medium.ljust(root.size, b"\0")
        root.store(0, bytes(self._medium[: root.size]))

    def describe(self) -> list[Table]:
        dirty: list[tuple[str, ...]] = [(f"#{region}", str(line)) for region, line in self._dirty]
        undo: list[tuple[str, ...]] = [
            (f"#{region.id}", str(offset), old[:16].hex())
            for region, offset, old in self._undo or ()
        ]
        return [
            Table("dirty lines, which a crash may keep or lose", ("block", "offset"), dirty),
            Table("undo log", ("block", "offset", "old bytes"), undo),
        ]
