"""Keeping a copying fork exact afterwards.

Natively, a block that a child inherits has the same address in both processes. Without page tables
it has two. Neither process can tell while it keeps its addresses to itself. So once a process has
seen such an address as a number, which pins it, whatever it writes is suspect. If that reaches a
relative who has the same block elsewhere, the run stops. No patch can follow a number, so we cannot
know that it did no harm.
"""

from __future__ import annotations

from typing import NoReturn

from carat_sim.kernel.naming import Names
from carat_sim.kernel.process.process import Process
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.machine.machine import Machine
from carat_sim.machine.traps import Fatal
from carat_sim.runtime.allocations import Allocation, AllocationTable

ADVICE = ". With --backend paging or dvm, a child has its parent's addresses"
Secrets = dict[int, str]  # the processes that must not hear of it, and the pin that is why


class Relatives:
    def __init__(
        self, machine: Machine, table: AllocationTable, scheduler: Scheduler, names: Names
    ) -> None:
        self._table, self._scheduler, self._names = table, scheduler, names
        self._pins = machine.cpu.pins
        machine.connect(self._pins, "on_pin", self._on_pin)
        machine.connect(self._pins, "on_sharing", self._on_sharing)
        # For each process and relative: the newest of its blocks that the relative has a copy of.
        self._in_common: dict[int, dict[int, int]] = {}
        self._in_processes: dict[int, Secrets] = {}
        self._in_files: dict[int, Secrets] = {}  # by the number of a node, which may be a pipe
        self._in_statuses: dict[int, str] = {}  # by the parent that has been told one
        self._shared: list[int] = []  # the mappings that a process can write and another read

    def forked(self, parent: int, child: int, last_original: int) -> None:
        """The blocks that have been made since `last_original` are the child's copies."""
        living, last_copy = self._scheduler.living, self._table.raw.total
        for ended in self._in_common.keys() - living.keys():
            del self._in_common[ended]
        older = {each: n for each, n in self._in_common.get(parent, {}).items() if each in living}
        self._in_common[parent] = older | {child: last_original}
        self._in_common[child] = dict.fromkeys((*older, parent), last_copy)
        for each in older:
            self._in_common[each][child] = self._in_common[each][parent]
        for secrets in (*self._in_processes.values(), *self._in_files.values()):
            if parent in secrets:
                secrets[child] = secrets[parent]
        if parent in self._in_processes:
            self._in_processes[child] = dict(self._in_processes[parent])
        self._pins.last_inherited = last_copy
        self._pins.watches_sharing = self._has_shared_memory()

    def _with_a_copy(self, block: Allocation) -> list[int]:
        relatives = {} if block.shared_with else self._in_common.get(block.process, {})
        return [each for each, newest in relatives.items() if block.identity <= newest]

    def _on_pin(self, identity: int) -> None:
        block = self._table[identity]
        if not (relatives := self._with_a_copy(block)):
            return
        secrets = self._in_processes.setdefault(block.process, {})
        secrets.update(dict.fromkeys(relatives, self._names.pin(block)) | secrets)
        if why := self._in_statuses.get(block.process):
            _stop("an exit status", why)
        self._check_shared_memory()

    def _secrets_of(self, process: Process) -> Secrets:
        """`exec` can pass them on, in its arguments."""
        images = (*process.predecessors, process.number)
        return {k: why for each in images for k, why in self._in_processes.get(each, {}).items()}

    # Pipes, files and signals

    def wrote(self, node: int) -> None:
        thread = self._scheduler.current if self._in_processes else None
        if thread and (secrets := self._secrets_of(thread.process)):
            self._in_files.setdefault(node, {}).update(secrets)

    def read(self, node: int, what: str) -> None:
        if node in self._in_files:
            self._pass_on(self._in_files[node], self._scheduler.thread.process, what)

    def signalled(self, sender: Process, receiver: Process) -> None:
        """With a value."""
        self._pass_on(self._secrets_of(sender), receiver, "a signal's value")

    def _pass_on(self, secrets: Secrets, receiver: Process, what: str) -> None:
        if receiver.number in secrets:
            _stop(what, secrets[receiver.number])
        if secrets:
            self._in_processes.setdefault(receiver.number, {}).update(secrets)

    def waited(self, parent: Process, child: Process) -> None:
        """A status is too small for an address, but the parent might compare it with a hash."""
        if child.status and (why := self._secrets_of(child).get(parent.number)):
            if child.number in self._secrets_of(parent):
                _stop("an exit status", why)
            self._in_statuses[parent.number] = why

    # Shared memory, where no call shows what passes

    def shared(self, block: Allocation) -> None:
        self._shared.append(block.identity)
        self._pins.watches_sharing = bool(self._in_common)
        self._check_shared_memory()

    def _has_shared_memory(self) -> bool:
        while self._shared and not self._table.live(self._shared[-1]):
            self._shared.pop()
        return bool(self._shared)

    def _check_shared_memory(self) -> None:
        living = self._scheduler.living
        for process in living.values() if self._has_shared_memory() else ():
            for relative, why in self._secrets_of(process).items():
                if relative in living:
                    _stop("shared memory", why)

    def _on_sharing(self, slot: int, identity: int) -> None:
        """A pointer has been stored in a block that is shared."""
        block, holder = self._table.get(identity), self._table.containing(slot)
        if not block or not holder or holder.identity not in self._shared:
            return
        if any(each in self._scheduler.living for each in self._with_a_copy(block)):
            target = self._names.allocation(block)
            _stop("shared memory", f"{self._names.slot(slot)} now points to {target}")


def _stop(what: str, why: str) -> NoReturn:
    raise Fatal(
        "unsupported",
        f"fork gave a block two addresses, and {what} may carry one of them to the process that "
        f"has the other, because {why}{ADVICE}",
    )
