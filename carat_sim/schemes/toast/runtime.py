"""A typed access, from the transition into its domain to the proxy and back (ToAST's Figure 2)."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import cast

from carat_sim.config import choose
from carat_sim.errors import UsageError
from carat_sim.hardware.backend import Table
from carat_sim.ir.types import align_up
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.memory.user_memory import UserMemory
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import Access, Pointer
from carat_sim.machine.traps import Unpinnable
from carat_sim.plug_ins import plug_in
from carat_sim.runtime.allocations import Allocation
from carat_sim.schemes.toast.backend import APPLICATION, Toast
from carat_sim.schemes.toast.enclave import Enclave
from carat_sim.schemes.toast.memory_types import MemoryType, memory_types
from carat_sim.schemes.toast.nic import Nic
from carat_sim.schemes.toast.persistent import Persistent
from carat_sim.schemes.toast.proxy import LINE, DeviceError, Proxy, Region, lines_of
from carat_sim.schemes.toast.store_buffers import Store, StoreBuffers

_PROXIES = {"dram": Proxy, "persistent": Persistent, "enclave": Enclave, "nic": Nic}


def proxy_class(type_: MemoryType) -> type[Proxy]:
    if ":" not in type_.proxy:
        return _PROXIES[choose("proxy", type_.proxy, _PROXIES)]
    found = plug_in(type_.proxy, "proxy")
    if not (isinstance(found, type) and issubclass(found, Proxy)):
        raise UsageError(f"{type_.proxy} is not a subclass of carat_sim.toast.Proxy")
    return found


@dataclass
class Data:
    """Bytes on their way to or from a proxy. Their pointers are handles, which no move changes."""

    raw: bytes
    pointers: dict[int, Pointer] = field(default_factory=dict)


class Runtime:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.proxies = {
            space: proxy_class(type_)(type_, kernel.machine.random(f"toast {space}"))
            for space, type_ in memory_types(kernel.settings).items()
        }
        self.library = kernel.bus.backend if isinstance(kernel.bus.backend, Toast) else None
        number = kernel.settings.number
        self.buffers = StoreBuffers(
            number("toast.store_buffer"),
            2 * number("kernel.quantum") + 100,
            kernel.machine.random("stores"),
        )
        self._errors = kernel.machine.random("device errors")
        # No patch can reach a pointer in opaque memory, so each is kept here, by block and offset.
        self._hidden: dict[int, dict[int, Pointer]] = {}

    def region(self, block: Allocation) -> Region:
        return Region(self._kernel.space, block)

    def allocate(self, process: int, space: int, size: int) -> Allocation:
        kernel, proxy = self._kernel, self.proxies[space]
        kernel.allocator.ensure_pool(process, proxy.type.pool, space)
        size = max(align_up(size, LINE), LINE)
        block = kernel.allocator.allocate(process, proxy.type.pool, size, LINE, zero=True)
        proxy.made(self.region(block))
        proxy.counts["allocations"] += 1
        return block

    def pointer_to(self, block: Allocation, space: int) -> Pointer:
        return block.pointer + (self.library.tag(space) if self.library else 0)

    def free(self, block: Allocation, space: int) -> None:
        self.proxies[space].freed(self.region(block))
        self._hidden.pop(block.identity, None)
        self._kernel.allocator.free(block)

    def admit(
        self, memory: UserMemory, space: int, pointer: Pointer, size: int, access: Access
    ) -> tuple[Allocation, int] | None:
        """Check an access. Returns its block and offset, unless it is not to this type's memory."""
        kernel = self._kernel
        address = pointer.without_epoch().address
        block = kernel.table.owner(pointer.without_epoch())
        if block and block.is_swapped and not block.is_freed:
            raise Unpinnable(block.identity)
        if self.library and space:
            self.library.enter(kernel.scheduler.thread.number, space, pointer.address, size, access)
        try:
            memory.probe(pointer.without_epoch() if space else pointer, size, access)
        finally:
            if self.library:
                self.library.leave()
        if not space or not block or block.is_freed or block.kind != self.proxies[space].type.pool:
            return None
        is_inside = block.address <= address <= block.end - size
        return (block, address - block.address) if is_inside else None

    @contextmanager
    def one_call(self) -> Iterator[None]:
        """Each of its pointers is checked, but those into one domain share a transition."""
        if self.library:
            self.library.call_made = APPLICATION
        try:
            yield
        finally:
            if self.library:
                self.library.call_made = None

    def maybe_fail(self, space: int) -> None:
        if (rate := self.proxies[space].type.errors) and self._errors.randrange(1000) < rate:
            raise DeviceError("an injected error")

    def held_at(self, address: int, size: int) -> dict[int, Pointer]:
        kernel = self._kernel
        return {
            done + offset: kernel.table.handle(pointer)
            for done, at, length in kernel.space.pieces(address, size)
            for offset, pointer in kernel.escapes.held_in(at, length).items()
        }

    def read(self, space: int, block: Allocation, offset: int, size: int) -> Data:
        kernel, proxy = self._kernel, self.proxies[space]
        now = kernel.machine.instructions()
        is_alive = kernel.scheduler.threads.__contains__
        self.buffers.drain_due(now, is_alive, self._commit_late)
        if proxy.is_opaque:
            hidden = self._hidden.get(block.identity, {})
            pointers = {at: hidden[at] for at in range(offset, offset + size - 7) if at in hidden}
        else:
            held = self.held_at(block.address + offset, size)
            pointers = {offset + at: each for at, each in held.items()}
        raw = bytearray(proxy.read(self.region(block), offset, size))
        for store in self.buffers.waiting(kernel.scheduler.thread.number, block):
            low = max(offset, store.offset)
            high = min(offset + size, store.offset + len(store.data))
            if low < high:
                newer = store.data[low - store.offset : high - store.offset]
                raw[low - offset : high - offset] = newer
                pointers = {at: p for at, p in pointers.items() if not low - 8 < at < high}
                pointers |= {at: p for at, p in store.pointers.items() if low <= at <= high - 8}
        proxy.counts.update(reads=1, lines_read=len(lines_of(offset, size)))
        return Data(bytes(raw), {at - offset: each for at, each in pointers.items()})

    def write(self, space: int, block: Allocation, offset: int, data: Data) -> None:
        proxy, kernel = self.proxies[space], self._kernel
        pointers = {offset + at: each for at, each in data.pointers.items()}
        store = Store(space, block, offset, data.raw, pointers)
        if self.buffers.entries and not proxy.is_opaque:
            thread = kernel.scheduler.thread.number
            now = kernel.machine.instructions()
            self.buffers.add(thread, now, store, self._commit_late)
        else:
            self.drain()
            self._commit(store)
        proxy.counts.update(writes=1, lines_written=len(lines_of(offset, len(data.raw))))

    def _commit(self, store: Store) -> None:
        kernel, block, proxy = self._kernel, store.block, self.proxies[store.space]
        proxy.write(self.region(block), store.offset, store.data)
        if proxy.is_opaque:
            hidden = self._hidden.setdefault(block.identity, {})
            for at in range(store.offset - 7, store.offset + len(store.data)) if hidden else ():
                hidden.pop(at, None)
            hidden |= store.pointers
            return
        for offset, handle in store.pointers.items():
            kernel.space.put_pointer(block, offset, kernel.table.from_handle(handle))

    def _commit_late(self, store: Store) -> None:
        if not store.block.is_freed:
            with suppress(DeviceError):  # the instruction that could have been told is long gone
                self._commit(store)

    def drain(self) -> None:
        if self.buffers.queues:
            self.buffers.drain(self._kernel.scheduler.thread.number, self._commit_late)

    def fence(self, space: int) -> None:
        self.drain()
        self.proxies[space].counts["fences"] += 1

    def flush(self, space: int, block: Allocation, offset: int, size: int) -> None:
        self.drain()  # a clflush is ordered after earlier writes
        self.proxies[space].flush(self.region(block), offset, size)
        self.proxies[space].counts["flushes"] += len(lines_of(offset, size))

    def counters(self) -> dict[str, dict[str, int]]:
        return {
            p.type.name: dict(sorted(p.counts.items())) for p in self.proxies.values() if p.counts
        }

    def cycles(self) -> int:
        cost = self._kernel.settings.number
        return sum(
            each.counts["lines_read"] * each.type.read_cycles
            + each.counts["lines_written"] * each.type.write_cycles
            + sum(each.counts[name] * cost(f"cost.{name}") for name in ("fences", "flushes"))
            for each in self.proxies.values()
        )

    def describe(self) -> list[Table]:
        used = [each for each in self.proxies.values() if each.counts]
        shown = ("reads", "writes", "fences", "flushes", "errors")
        rows: list[tuple[str, ...]] = [
            (p.type.name, p.type.consistency, *(str(p.counts[name]) for name in shown))
            for p in used
        ]
        waiting: list[tuple[str, ...]] = [
            (str(thread), f"#{store.block.identity} + {store.offset}", store.data[:16].hex())
            for thread, queue in self.buffers.queues.items()
            for _, store in queue
        ]
        tables = [Table("Memory types", ("type", "consistency", *shown), rows)] if rows else []
        if self.buffers.entries:
            tables.append(Table("Store buffers", ("thread", "to", "bytes"), waiting))
        for proxy in used:
            tables += (t._replace(title=f"{proxy.type.name}: {t.title}") for t in proxy.describe())
        return tables


def runtime_of(libc: Libc) -> Runtime:
    return cast(Runtime, libc.services.devices)
