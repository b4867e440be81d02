"""ToAST's two protection libraries (section 4.2). Each memory type is a protection domain.

Both run on an MMU, with the page tables and TLBs of `paging`, and keep a four-level table of each
page's domain. An entry of any level can be a leaf:

    | epoch 14 | domain 8 | rights 2 | 0 |        or      | address of a table | 1 |

With capabilities, a typed pointer has its domain's epoch in bits 48 to 61, so it cannot be used
as it is, and a transition checks it against the table. With MPK the domain is a key: a transition
only opens that key in the thread's PKRU, and each access is then checked against it.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from carat_sim.config import Setting
from carat_sim.errors import UsageError
from carat_sim.hardware.backend import CheckedBy, Hardware, Table, nonzero, price
from carat_sim.hardware.caches import Meters
from carat_sim.hardware.tables import TableMemory
from carat_sim.hardware.translation.backend import MmuBackend
from carat_sim.ir.types import align_up
from carat_sim.machine.mechanisms import c, c_string
from carat_sim.machine.pointers import EPOCH_SHIFT, EPOCHS, PAGE, Access
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.traps import Denied
from carat_sim.schemes.toast.memory_types import memory_types

APPLICATION = 0  # its key is always open
MOST_KEYS = 15
LEVELS, ENTRIES = 4, 512
_LIMIT = 1 << EPOCH_SHIFT


class Toast(MmuBackend):
    name = prefix = "toast"
    summary = "ToAST: a protection domain for each memory type, by capabilities or MPK"
    unit, moves_by, granule = "", "patching", PAGE
    checked_by = CheckedBy.NOBODY
    variants = ({"toast.protection": "capability"}, {"toast.protection": "mpk"})
    settings = (
        Setting("toast.protection", "capability", "the library", choices=("capability", "mpk")),
        *price("capability_checks", 3, 0, "comparing a capability's domain, epoch and rights"),
        *price("pkru_writes", 23, 0, "a WRPKRU"),
        *price("pkey_calls", 1000, 0, "the system call that gives pages a key"),
    )

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.has_capabilities = hardware.settings["toast.protection"] == "capability"
        types = memory_types(hardware.settings)
        if not self.has_capabilities and len(types) > MOST_KEYS:
            raise UsageError(
                f"MPK has keys for {MOST_KEYS} domains besides the application, but {len(types)} "
                "memory types are declared; use toast.protection=capability"
            )
        self._keys = {space: key for key, space in enumerate(sorted(types), 1)}
        self._names = ["application", *(types[space].name for space in self._keys)]
        self._epochs = [0] + [1] * len(types)
        self._roots: dict[int, int] = {}  # by process
        self._grants: dict[int, RangeMap] = {}  # the library's own record; only updates read it
        state = hardware.machine.state
        self._owners = RangeMap(state)  # a key and an epoch, as they stand in a leaf
        self._pkru: dict[int, int] = {}  # by thread: the key that is open besides 0
        self._process = self._thread = 0
        self.call_made: int | None = None  # while one call passes several pointers: its domain
        self._counts: Counter[str] = Counter()
        self._mmu = self.own_state("Toast")
        self._open_pages = c.ffi.addressof(hardware.machine.cpu.bus.open)
        # A key is some spare bits of a page-table entry, so MPK's table of domains is free.
        self._tables = hardware.tables if self.has_capabilities else TableMemory(state)
        self._mmu.memory = self._tables.raw
        hardware.machine.connect(self._mmu, "explain_key", self._explain_key)

    # The tables

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        if domain not in self._grants:
            self._grants[domain] = RangeMap(self.hardware.machine.state)
        self._grants[domain].set(start, end, permission)
        start &= -PAGE
        end = min(align_up(end, PAGE), _LIMIT)
        self._publish(domain, start, end)
        for low, high, rights in self._grants[domain].in_units(start, end, PAGE):
            self.hardware.machine.call(c.mmus_permit, domain, low, high, rights, 0)

    def claim(self, start: int, end: int, space: int) -> None:
        key = self._keys.get(space, APPLICATION)
        self._owners.set(start, end, self._epochs[key] << 11 | key << 3)
        if not self.has_capabilities:
            self._counts["pkey_calls"] += 1
        for process in self._grants:
            self._publish(process, start, end)
        self.hardware.machine.cpu.epoch += 1

    def _publish(self, process: int, start: int, end: int) -> None:
        self.call("catch_up")
        if process not in self._roots:
            self._roots[process] = self._tables.allocate(PAGE)
        for low, high, rights in self._grants[process].in_units(start, end, PAGE):
            for first, last, owner in self._owners.within(low, high):
                leaf = owner | rights << 1 if rights else 0
                self._set(self._roots[process], LEVELS, first, last, leaf)
        self._mmu.root = self._roots.get(self._process, 0)
        c.close_pages(self._open_pages, start, end)

    def _set(self, table: int, level: int, start: int, end: int, leaf: int) -> None:
        memory = self._tables
        span = _span(level)
        for base in range(start & -span, end, span):
            slot = _slot_of(table, level, base)
            entry = memory.read(slot, 8, "update_refs")
            if start <= base and base + span <= end and not entry & 1:
                memory.write(slot, 8, leaf)
            elif entry != leaf:
                if not entry & 1:
                    child = memory.allocate(PAGE)
                    for index in range(ENTRIES if entry else 0):
                        memory.write(child + 8 * index, 8, entry)
                    entry = child | 1
                    memory.write(slot, 8, entry)
                self._set(entry - 1, level - 1, max(start, base), min(end, base + span), leaf)

    def _leaf(self, address: int) -> tuple[int, int, int]:
        """Its rights, domain and epoch."""
        root = self._roots.get(self._process)
        entry = root | 1 if root else 0
        level = LEVELS
        while entry & 1:
            slot = _slot_of(entry - 1, level, address)
            entry = self._tables.read(slot, 8, "capability_refs")
            level -= 1
        return entry >> 1 & 3, entry >> 3 & 255, entry >> 11

    # Accesses. `mmu.c` checks each one.

    def switch(self, domain: int, accelerator: bool) -> None:
        self._process = domain
        self._mmu.root = self._roots.get(domain, 0)
        super().switch(domain, accelerator=False)

    def _explain_key(self, key: int) -> Any:
        how = "the pointer is its capability" if self.has_capabilities else f"key {key} is closed"
        return c_string(f"{self._mismatch(key, self._mmu.open_key)} ({how})")

    def _mismatch(self, owner: int, user: int) -> str:
        return f"it belongs to the domain {self._names[owner]}, and was used by {self._names[user]}"

    def tag(self, space: int) -> int:
        """What to add to a pointer, to make it a capability."""
        return self._epochs[self._keys[space]] << EPOCH_SHIFT if self.has_capabilities else 0

    def enter(self, thread: int, space: int, pointer: int, size: int, access: Access) -> None:
        """A transition into a domain's library, with a pointer for it to use."""
        key = self._keys[space]
        is_new = self.call_made != key
        self._mmu.transitions += is_new
        if self.call_made is not None:
            self.call_made = key
        if self.has_capabilities:
            self._check_capability(key, pointer, size, access)
        elif is_new:
            self._counts["pkru_writes"] += 2  # to open the key, and to close it again
        self._thread = thread
        self._pkru[thread] = self._mmu.open_key = key

    def leave(self) -> None:
        self._pkru[self._thread] = self._mmu.open_key = APPLICATION

    def _check_capability(self, key: int, pointer: int, size: int, access: Access) -> None:
        epoch, address = divmod(pointer, _LIMIT)
        self._counts["capability_checks"] += 1
        rights, owner, made_in = self._leaf(address)
        if rights and owner != key:
            reason = f"{self._mismatch(owner, key)} (stopped at the transition)"
        elif not epoch == made_in == self._epochs[key]:
            now = f"the domain {self._names[key]} is in epoch {self._epochs[key]}"
            reason = f"its capability, of epoch {epoch}, is revoked or was never given: {now}"
        elif rights < access:
            reason = "its capability is read-only"
        else:
            return
        raise Denied(address, size, access, reason)

    def revoke(self, space: int) -> bool:
        """Epochs never wrap, or an old capability would come back to life."""
        key = self._keys[space]
        if self._epochs[key] + 1 == EPOCHS:
            return False
        self._epochs[key] += 1
        return True

    def counters(self) -> dict[str, int]:
        own = nonzero({"transitions": self._mmu.transitions}) | self._counts
        return super().counters() | dict(sorted(own.items()))

    def meters(self) -> Meters:
        on_entry = "transitions", "capability_checks", "capability_refs", "pkru_writes"
        transitions = [c.ffi.addressof(self._mmu, "transitions")]
        return super().meters() | dict.fromkeys(on_entry, transitions)

    def describe(self) -> list[Table]:
        domains: list[tuple[str, ...]] = [
            (name, str(self._epochs[key] if self.has_capabilities else key))
            for key, name in enumerate(self._names)
        ]
        pages: list[tuple[str, ...]] = []
        for process, grants in sorted(self._grants.items()):
            for start, end, rights in grants:
                for low, high, owner in self._owners.within(start, end):
                    who = Access(rights).label, self._names[owner >> 3 & 255]
                    pages.append((str(process), f"{low:#x}", f"{high:#x}", *who))
        tables = [
            Table("Domains", ("domain", "epoch" if self.has_capabilities else "key"), domains),
            Table("Pages", ("process", "start", "end", "rights", "domain"), pages),
        ]
        if not self.has_capabilities:
            threads: list[tuple[str, ...]] = [(str(n), _pkru(key)) for n, key in self._pkru.items()]
            tables.append(Table("PKRU", ("thread", "value"), threads))
        return tables


def _span(level: int) -> int:
    """The bytes that one entry of a level covers."""
    return int(PAGE * ENTRIES ** (level - 1))


def _slot_of(table: int, level: int, address: int) -> int:
    return table + 8 * (address // _span(level) % ENTRIES)


def _pkru(open_key: int) -> str:
    """Each key has two bits, which are set to close it."""
    opened = 3 << 2 * APPLICATION | 3 << 2 * open_key
    return f"{0xFFFFFFFF ^ opened:#010x}"
