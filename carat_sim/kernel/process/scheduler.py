"""A seeded preemptive scheduler, and the ends of threads and processes.

Slices end at instruction counts, so how a run is cut into calls changes nothing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from heapq import heappop, heappush

from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.process.process import Process, Thread, Wait
from carat_sim.machine.frames import Contexts
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import SIGN, WORD, Access


class Scheduler:
    def __init__(self, allocator: Allocator, contexts: Contexts) -> None:
        self._allocator = allocator
        self._contexts = contexts
        self._machine = machine = allocator.space.machine
        self.processes: dict[int, Process] = {}
        self.threads: dict[int, Thread] = {}  # those that have not finished
        self.finished: dict[int, Thread] = {}  # and have not been joined
        self.started = 0  # how many threads ever have
        self._current: Thread | None = None
        self._waiters: dict[Hashable, set[int]] = defaultdict(set)
        self._alarms: list[tuple[int, int]] = []  # a heap of deadlines, each with its thread
        self._raw = machine.cpu.scheduler = machine.state.take("Scheduler")
        self._raw.random = machine.twister("scheduler")
        self._raw.quantum = min(allocator.settings.number("kernel.quantum"), SIGN - 1)
        machine.cpu.next_turn = c.scheduler_next_turn

    @property
    def switches(self) -> int:
        return int(self._raw.switches)

    @property
    def current(self) -> Thread | None:
        """The thread that ran last or runs next. Native code can change it."""
        context = self._machine.cpu.context
        if context and not (self._current and self._current.number == context.thread):
            self._current = self.threads[context.thread]
        return self._current

    @property
    def thread(self) -> Thread:
        current = self.current
        assert current
        return current

    # Taking turns

    def pick(self) -> Thread | None:
        """The thread to run now, or None if every thread waits for another."""
        current, now = self.current, self._machine.instructions()
        is_ready = current and not current.waiting and current.number in self.threads
        if is_ready and (now < self._raw.slice_end or len(self.threads) == 1):
            return current
        self._wake_sleepers()
        if not self._raw.ready_count:
            return None
        self._machine.call(c.scheduler_choose)
        return self.current

    def begin_turn(self, stop_at: int) -> None:
        """The current thread may run until its slice ends, and others after it, up to a count."""
        self._raw.stop_at = stop_at = min(stop_at, WORD)
        self._raw.next_wake = min(self._alarms[0][0], WORD) if self._alarms else WORD
        is_alone = len(self.threads) == 1
        self._machine.cpu.turn_end = stop_at if is_alone else min(stop_at, self._raw.slice_end)

    def _wake_sleepers(self) -> None:
        """If nothing else can run, the clock jumps ahead to the first deadline."""
        while self._alarms:
            deadline, number = self._alarms[0]
            thread = self.threads.get(number)
            if thread and thread.waiting and thread.waiting.deadline == deadline:
                wait = deadline - self._machine.nanoseconds()
                if wait > 0 and self._raw.ready_count:
                    return
                self._machine.cpu.idle = min(self._machine.cpu.idle + max(wait, 0), SIGN)
                self.unblock(thread)
            heappop(self._alarms)

    # Waiting

    def block(self, thread: Thread, wait: Wait) -> None:
        thread.waiting = wait
        self._waiters[wait.key].add(thread.number)
        if wait.deadline is not None:
            heappush(self._alarms, (wait.deadline, thread.number))
        self._machine.call(c.scheduler_remove, thread.context.raw)

    def unblock(self, thread: Thread) -> None:
        assert thread.waiting
        waiters = self._waiters[thread.waiting.key]
        waiters.remove(thread.number)
        if not waiters:
            del self._waiters[thread.waiting.key]
        thread.waiting = None
        self._machine.call(c.scheduler_add, thread.context.raw)

    def waiting_for(self, key: Hashable) -> list[Thread]:
        return [self.threads[number] for number in sorted(self._waiters.get(key, ()))]

    def wake(self, key: Hashable) -> None:
        """Let the threads that wait for `key` try their call again."""
        for thread in self.waiting_for(key):
            self.unblock(thread)

    # Beginning and ending

    def add(self, thread: Thread) -> None:
        self.started += 1
        thread.process.thread_count += 1
        self.threads[thread.number] = thread
        self._contexts.by_thread[thread.number] = thread.context
        self._machine.call(c.scheduler_add, thread.context.raw)

    def end_thread(self, thread: Thread) -> None:
        self._current = self.current  # which may be about to leave `threads`
        if thread.waiting:
            self.unblock(thread)
        self._machine.call(c.scheduler_remove, thread.context.raw)
        thread.context.discard()
        thread.process.thread_count -= 1
        del self.threads[thread.number], self._contexts.by_thread[thread.number]
        stacks = [block.top.identity for block in thread.context.stack_blocks()][::-1]
        for identity in stacks:
            del self._contexts.by_stack[identity]
        for allocation in (
            *(self._allocator.table[each] for each in stacks),
            *thread.locals.values(),
        ):
            if not allocation.shared_with:
                self._allocator.free(allocation)
        if not thread.detached:
            self.finished[thread.number] = thread
        self.wake(("thread", thread.number))
        self.announce(thread, "ended")

    def announce(self, thread: Thread, state: str) -> None:
        events = self._machine.events
        events.emit("thread", thread=thread.number, process=thread.process.number, state=state)

    @property
    def has_ended(self) -> bool:
        return all(each.status is not None for each in self.processes.values())

    def end_process(self, process: Process, status: int) -> None:
        for domain in self.processes.values():
            if domain.host == process.number and domain.status is None:
                self.end_process(domain, 0)
        process.status = status
        process.library.close()
        self.wake(("process", process.number))
        self._machine.events.emit("exit", process=process.number, status=status)
        if self.has_ended:
            return  # the last process is left as it is, to be inspected
        for thread in [each for each in self.threads.values() if each.process is process]:
            self.end_thread(thread)
        for allocation in self._allocator.table.all():
            if allocation.process == process.number and not allocation.shared_with:
                self._allocator.free(allocation)
        self._allocator.trim()
        self._allocator.space.permit(process.number, 0, WORD, Access.NONE)
