"""The ends of threads and processes."""

from __future__ import annotations

from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.process import signal_numbers as sig
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.kernel.process.signals import Signals, disposition
from carat_sim.kernel.process.thread_stacks import ThreadStacks
from carat_sim.kernel.process.timers import Timers
from carat_sim.machine.pointers import WORD, Access, Pointer


class Exits:
    def __init__(
        self,
        allocator: Allocator,
        scheduler: Scheduler,
        signals: Signals,
        timers: Timers,
        stacks: ThreadStacks,
    ) -> None:
        self._allocator = allocator
        self._scheduler = scheduler
        self._signals = signals
        self._timers = timers
        self._stacks = stacks
        self._space = allocator.space

    def end_thread(self, thread: Thread) -> None:
        process = thread.process
        self._scheduler.remove(thread)
        # Textbooks give threads pointers into main's stack, and then end main.
        keeps_stack = thread.starts_process and process.status is None
        keeps_stack &= self._allocator.settings["kernel.main_stack"] == "kept"
        for context in dict.fromkeys((thread.context, thread.home)):
            if not process.is_running(context):
                self._stacks.discard(process, context, keeps_stack)
        for variable in thread.locals.values():
            if not variable.shared_with:
                self._allocator.let_go(process.number, variable)
        if not thread.detached and not (process.is_forked and process.status is not None):
            self._scheduler.finished[thread.number] = thread
        self._scheduler.wake(("thread", thread.number))
        self._scheduler.announce(thread, "ended")
        if process.status is None:
            self._signals.route(process)

    def end_process(self, process: Process, status: int, signal: int = 0) -> None:
        """If a signal has killed it, that is what its parent is told."""
        self._end_domains(process)
        del self._scheduler.living[process.number]
        for number in (*process.predecessors, process.number):
            self._scheduler.processes[number].status = status
        process.library.close()
        for number in (*process.predecessors, process.number):
            self._scheduler.wake(("process", number))
        self._space.machine.events.emit("exit", process=process.number, status=status)
        self._timers.cancel_all(process.pid)
        if self._scheduler.living:  # the last process is left as it is, to be inspected
            self._leave_family(process, status, signal)
            self._release(process)

    def _end_domains(self, host: Process) -> None:
        for process in list(self._scheduler.living.values()):
            if process.host == host.number:
                self.end_process(process, 0)

    def _leave_family(self, process: Process, status: int, signal: int) -> None:
        """Its children become orphans. It stays a zombie until its parent has waited for it."""
        by_pid = self._scheduler.by_pid
        for child in self._scheduler.children_of(process):
            child.parent = 0
            if child.status is not None:
                del by_pid[child.pid]
        code = sig.CLD_KILLED if signal else sig.CLD_EXITED
        self._signals.tell_parent(process, signal or status << 8, code, signal or status)
        wish = disposition(by_pid[process.parent], sig.SIGCHLD) if process.parent else None
        if not wish or wish.handler == sig.SIG_IGN or wish.flags & sig.SA_NOCLDWAIT:
            del by_pid[process.pid]

    def replace(self, thread: Thread, successor: Thread) -> None:
        """The end of an exec. The new image takes over all that is not memory."""
        old, new, scheduler = thread.process, successor.process, self._scheduler
        del scheduler.by_pid[new.pid]
        new.pid, new.group = old.pid, old.group
        new.parent, new.is_forked = old.parent, old.is_forked
        scheduler.by_pid[new.pid] = new
        new.predecessors = *old.predecessors, old.number
        ignored = (n for n, each in old.dispositions.items() if each.handler == sig.SIG_IGN)
        new.dispositions = dict.fromkeys(ignored, sig.Disposition(sig.SIG_IGN))
        new.pending = [
            sig.Signal(each.number, each.code, each.sender, Pointer(each.value.address))
            for each in (*old.pending, *thread.pending)
        ]
        self._signals.set_mask(successor, thread.mask)
        self._end_domains(old)
        del scheduler.living[old.number]
        old.library.discard_output()
        old.library.close()
        old.pending = []
        self._release(old)

    def abandon(self, process: Process) -> None:
        """There was no room to finish making it."""
        scheduler = self._scheduler
        del scheduler.living[process.number], scheduler.by_pid[process.pid]
        del scheduler.processes[process.number]
        self._release(process)

    def _release(self, process: Process) -> None:
        allocator, number = self._allocator, process.number
        for thread in list(process.threads.values()):
            self.end_thread(thread)
        for context in list(process.contexts.values()):
            self._stacks.discard(process, context)
        for block in allocator.held_by(number):
            if block.has_holders or not block.shared_with:
                allocator.let_go(number, block)
        allocator.trim()
        self._space.permit(number, 0, WORD, Access.NONE)
        allocator.retire(number)
        process.globals, process.interruptions = {}, {}
