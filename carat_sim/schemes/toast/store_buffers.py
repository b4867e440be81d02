"""x86-TSO's store buffers: a thread sees its own writes at once, and others see them later."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

from carat_sim.machine.pointers import Pointer
from carat_sim.runtime.allocations import Allocation


@dataclass(frozen=True)
class Store:
    space: int
    block: Allocation
    offset: int
    data: bytes
    pointers: dict[int, Pointer]  # handles, by their offset in the block


class StoreBuffers:
    def __init__(self, entries: int, longest_wait: int, random: Random) -> None:
        self.entries, self._longest_wait, self._random = entries, longest_wait, random
        self.queues: dict[int, deque[tuple[int, Store]]] = {}  # by thread: when each is due

    def add(self, thread: int, now: int, store: Store, commit: Callable[[Store], None]) -> None:
        queue = self.queues.setdefault(thread, deque())
        queue.append((now + self._random.randint(1, self._longest_wait), store))
        if len(queue) > self.entries:
            commit(queue.popleft()[1])

    def waiting(self, thread: int, block: Allocation) -> Iterator[Store]:
        return (store for _, store in self.queues.get(thread, ()) if store.block == block)

    def drain(self, thread: int, commit: Callable[[Store], None]) -> None:
        for _, store in self.queues.pop(thread, ()):
            commit(store)

    def drain_due(
        self, now: int, is_alive: Callable[[int], bool], commit: Callable[[Store], None]
    ) -> None:
        for thread, queue in self.queues.items():
            while queue and (queue[0][0] <= now or not is_alive(thread)):
                commit(queue.popleft()[1])
