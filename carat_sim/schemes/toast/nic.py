"""A network card with a receive ring and a transmit ring, fed from a seeded source of packets."""

from __future__ import annotations

import zlib
from collections import deque
from random import Random
from string import ascii_lowercase

from carat_sim.hardware.backend import Table
from carat_sim.schemes.toast.memory_types import MemoryType
from carat_sim.schemes.toast.proxy import Proxy, Region

SLOT, SLOTS = 256, 8  # the receive ring's slots come first in the region, then the transmit ring's
SIZE = 2 * SLOTS * SLOT


class Nic(Proxy):
    def __init__(self, type_: MemoryType, random: Random) -> None:
        super().__init__(type_, random)
        self._arrived: deque[bytes] = deque()
        self._sent: deque[bytes] = deque(maxlen=SLOTS)

    def receive(self, rings: Region) -> tuple[int, int] | None:
        """The offset and length of the next packet. The slot before it goes back to the card."""
        while len(self._arrived) < SLOTS and self.counts["arrived"] < self.type.packets:
            letters = self.random.choices(ascii_lowercase, k=self.random.randint(4, 24))
            self._arrived.append(packet := "".join(letters).encode())
            rings.store(self.counts["arrived"] % SLOTS * SLOT, packet)
            self.counts["arrived"] += 1
        if not self._arrived:
            return None
        self.counts["received"] += 1
        return (self.counts["received"] - 1) % SLOTS * SLOT, len(self._arrived.popleft())

    def free_slot(self) -> int:
        return (SLOTS + self.counts["sent"] % SLOTS) * SLOT

    def send(self, rings: Region, size: int) -> None:
        self._sent.append(packet := rings.load(self.free_slot(), size))
        self.counts["sent"] += 1
        self.counts["sent_crc32"] = zlib.crc32(packet, self.counts["sent_crc32"])

    def describe(self) -> list[Table]:
        return [
            Table(
                title, ("bytes", "packet"), [(str(len(each)), repr(each)[2:-1]) for each in queue]
            )
            for title, queue in (("receive queue", self._arrived), ("last sent", self._sent))
        ]
