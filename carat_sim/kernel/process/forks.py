"""fork, in phases like a move's. What is the same under every back end is here.

The child's thread starts as a copy of its parent's, which is about to call `fork`. So both make
that call, and each finds its own result waiting.
"""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace

from carat_sim.kernel.moves.moves import Moves
from carat_sim.kernel.moves.phases import PhasedMove, Request
from carat_sim.kernel.naming import Names
from carat_sim.kernel.process.loader import LibraryMaker, Loader
from carat_sim.kernel.process.process import Call, Cancellation, GuestStack, Process, Thread
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import Pointer
from carat_sim.runtime.allocations import KINDS, Allocation

IN_CHILD = "the child of a fork"  # what its thread finds as the progress of its call


class Fork(PhasedMove):
    def __init__(
        self, moves: Moves, loader: Loader, names: Names, thread: Thread, library: LibraryMaker
    ) -> None:
        stack = moves.allocator.table[thread.home.raw.stack.block.identity]
        super().__init__(moves.allocator, Request("process", stack.address, "fork"))
        self._moves, self._loader, self._names = moves, loader, names
        self._table = moves.allocator.table
        self._thread, self._make_library = thread, library
        self.parent = thread.process
        self.child: Process | None = None
        self.is_out_of_memory = False
        self.advice = ""  # to follow a veto
        self.private: list[Allocation] = []  # what the child gets its own of
        self.shared: list[Allocation] = []  # what stays shared
        self.pages_shared = 0
        self._child_thread: Thread | None = None

    @abstractmethod
    def twin(self, block: Allocation) -> Allocation:
        """What a block of the parent's is to the child."""

    def twin_handle(self, handle: Pointer) -> Pointer:
        if not (block := self._table.live(handle.identity)) or (twin := self.twin(block)) == block:
            return handle
        offset = self._table.from_handle(handle).address - block.address
        return self._table.handle(twin.pointer + offset)

    def _refuse(self, reason: str) -> None:
        self.veto = reason
        self.phase = self.phases.index("resume")

    def _sort_blocks(self) -> None:
        for block in self._allocator.held_by(self.parent.number):
            if block.kind not in KINDS or (block.shared_with and not block.has_holders):
                name = self._names.allocation(block)
                self._refuse(f"{name} is a device's memory, or is shared through <carat_sim.h>")
                return
            (self.shared if block.shared_with else self.private).append(block)

    def _make_child(self) -> Process:
        self.child = child = self._loader.new_process(self.parent.image, self._make_library)
        child.is_forked, child.parent, child.group = True, self.parent.pid, self.parent.group
        child.dispositions = dict(self.parent.dispositions)
        for key, each in self.parent.interruptions.items():  # a place in line is the parent's own
            child.interruptions[key] = replace(each, ticket=c.ffi.NULL)
        return child

    def _share(self, block: Allocation, child: Process) -> None:
        block.share_with(child.number)
        self._allocator.hold(child.number, block)

    def _copy_thread(self, child: Process) -> None:
        """Of the parent's threads, only the one that forks goes on in the child."""
        old = self._thread
        self._child_thread = new = self._loader.copy_thread(old, child, self.twin)
        new.starts_process = new.has_begun = True
        new.self_id = old.self_id
        new.progress, new.mask, new.exit_status = IN_CHILD, old.mask, old.exit_status
        new.cancellation = Cancellation(0, old.cancellation.is_enabled)
        new.agenda = list(map(self._twin_call, old.agenda))
        child.at_exit = list(map(self._twin_call, self.parent.at_exit))
        if stack := old.signal_stack:
            new.signal_stack = GuestStack(self.twin_handle(stack.start), stack.size)
        for context in child.contexts.values():
            caught = context.raw.exception
            twin = self.twin_handle(Pointer(caught.bits, caught.identity))
            caught.bits, caught.identity = twin.address, twin.identity
        child.library.inherit(self.parent.library, self.twin_handle)

    def _twin_call(self, call: Call) -> Call:
        arguments = (self.twin_handle(a) if isinstance(a, Pointer) else a for a in call.arguments)
        return replace(call, arguments=tuple(arguments))

    def _start_child(self) -> None:
        assert self._child_thread
        self._loader.launch(self._child_thread)
        self._allocator.space.bus.invalidate()  # its early guards checked the parent's memory
        self._tally.update(forks=1, fork_cycles=sum(self.cycles.values()))
