"""A seeded preemptive scheduler.

Slices end at instruction counts, so how a run is cut into calls changes nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from heapq import heappop, heappush

from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.machine.frames import Context, Contexts
from carat_sim.machine.mechanisms import c, c_field, c_string
from carat_sim.machine.pointers import SIGN, WORD, Pointer
from carat_sim.machine.traps import Blocked


class Scheduler:
    switches: int = c_field("switches")
    slice_end: int = c_field("slice_end")
    ready_count: int = c_field("ready_count")

    def __init__(self, allocator: Allocator, contexts: Contexts) -> None:
        self._contexts = contexts
        self._machine = machine = allocator.space.machine
        self.processes: dict[int, Process] = {}  # all that there have been, by number
        self.living: dict[int, Process] = {}
        self.by_pid: dict[int, Process] = {}  # the living, and the zombies
        self.threads: dict[int, Thread] = {}  # those that have not finished
        self.finished: dict[int, Thread] = {}  # and have not been joined
        self.started = 0  # how many threads ever have
        self._current: Thread | None = None
        self._load: Counter[int] = Counter()  # the threads of each core that has any
        self._channels: dict[Hashable, int] = {}  # for what is waited for, apart from locks
        self._last_channel = SIGN
        self._alarms: list[tuple[int, int]] = []  # a heap of deadlines, each with its thread
        self.raw = machine.cpu.scheduler = machine.state.take("Scheduler")
        self.raw.random = machine.twister("scheduler")
        self.raw.quantum = min(allocator.settings.number("kernel.quantum"), SIGN - 1)
        machine.cpu.next_turn = c.scheduler_next_turn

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

    def pick(self, next_timer: Callable[[], int | None]) -> Thread | None:
        """The thread to run now, or None if every thread waits for another or for a timer."""
        current = self.current
        now = self._machine.instructions()
        is_ready = current and not current.is_waiting and current.number in self.threads
        if is_ready and (now < self.raw.slice_end or len(self.threads) == 1):
            return current
        self._wake_sleepers(next_timer)
        if not self.ready_count:
            return None
        self._machine.call(c.scheduler_choose)
        return self.current

    def preempt(self, pause: int) -> bool:
        """End the current thread's slice, and put it last for a while. False if it is alone."""
        if self.ready_count < 2 or not self.current:
            return False
        self.raw.paused = self.current.number
        self.raw.pause_end = min(self._machine.instructions() + max(pause, 1), WORD)
        self._machine.call(c.scheduler_choose)
        return True

    def begin_turn(self, stop_at: int, may_block: bool) -> None:
        """The current thread may run until its slice ends, and others after it, up to a count."""
        self.raw.stop_at = stop_at = min(stop_at, WORD)
        self.raw.may_block = may_block
        self.raw.next_wake = min(self._alarms[0][0], WORD) if self._alarms else WORD
        is_alone = len(self.threads) == 1
        self._machine.cpu.turn_end = stop_at if is_alone else min(stop_at, self.raw.slice_end)

    def next_alarm(self) -> int | None:
        """When the first sleeper is to wake."""
        while self._alarms:
            deadline, number = self._alarms[0]
            thread = self.threads.get(number)
            if thread and thread.is_waiting and thread.context.raw.waiter.deadline == deadline:
                return deadline
            heappop(self._alarms)
        return None

    def _wake_sleepers(self, next_timer: Callable[[], int | None]) -> None:
        """If nothing else can run, the clock jumps ahead to the first deadline."""
        machine = self._machine
        if not self.ready_count:
            deadlines = (each for each in (self.next_alarm(), next_timer()) if each is not None)
            wait = min(deadlines, default=0) - machine.nanoseconds()
            machine.cpu.idle = min(machine.cpu.idle + max(wait, 0), SIGN)
        while (deadline := self.next_alarm()) is not None:
            if deadline > machine.nanoseconds():
                return
            self.unblock(self.threads[heappop(self._alarms)[1]])

    def alert(self, thread: Thread) -> None:
        """The kernel must attend to a thread before it runs on. If it waits, it will try again."""
        thread.context.raw.needs_kernel = True
        self._machine.cpu.turn_end = 0
        self.unblock(thread)

    def switch_context(self, thread: Thread, context: Context) -> None:
        """The running thread leaves its context suspended, and goes on with another."""
        old, new = thread.context.raw, context.raw
        new.thread, new.thread_locals = old.thread, old.thread_locals
        new.on_accelerator, new.needs_kernel = old.on_accelerator, old.needs_kernel
        self._machine.call(c.scheduler_remove, old)
        self._machine.call(c.scheduler_add, new)
        thread.context = self._contexts.by_thread[thread.number] = context
        self._machine.cpu.context = new
        self._machine.call(c.space_note_run, new)

    # Waiting. See `waiting.c`.

    def block(self, thread: Thread, wait: Blocked) -> None:
        """It must be the running thread."""
        what = c_string(wait.what)
        deadline = WORD
        if wait.deadline is not None:
            deadline = min(max(wait.deadline, 0), SIGN)
            heappush(self._alarms, (deadline, thread.number))
        if isinstance(wait.key, Pointer):
            lock = wait.key.address, wait.key.identity
            self._machine.call(c.block_for_lock, lock, what, wait.holder, deadline)
            return
        if wait.key not in self._channels:
            self._last_channel += 1
            self._channels[wait.key] = self._last_channel
        self._machine.call(c.block, thread.context.raw, self._channels[wait.key], what, deadline)

    def unblock(self, thread: Thread) -> None:
        if thread.is_waiting:
            self._machine.call(c.unblock, thread.context.raw)

    def wake(self, key: Hashable) -> None:
        """Let the threads that wait for `key` try their call again."""
        if key in self._channels:
            self._machine.call(c.wake, self._channels.pop(key))

    # Beginning and ending

    def add(self, thread: Thread) -> None:
        self.started += 1
        clock = self.raw.clock
        clock.last_thread = self.started
        clock.last_process = max(clock.last_process, thread.process.number)
        self.threads[thread.number] = thread.process.threads[thread.number] = thread
        self._contexts.by_thread[thread.number] = thread.context
        self._machine.call(c.scheduler_add, thread.context.raw)
        self._change_load(thread, 1)

    def remove(self, thread: Thread) -> None:
        self._current = self.current  # which may be about to leave `threads`
        self.unblock(thread)
        self._machine.call(c.scheduler_remove, thread.context.raw)
        del self.threads[thread.number], thread.process.threads[thread.number]
        del self._contexts.by_thread[thread.number]
        self._change_load(thread, -1)

    def core_of(self, thread: Thread) -> int:
        return int(c.scheduler_core_of(self._machine.cpu, thread.number))

    def _change_load(self, thread: Thread, by: int) -> None:
        self._load += Counter({self.core_of(thread): by})
        self._machine.cpu.bus.busy_cores = len(self._load)

    def announce(self, thread: Thread, state: str) -> None:
        events = self._machine.events
        events.emit("thread", thread=thread.number, process=thread.process.number, state=state)

    def children_of(self, parent: Process) -> list[Process]:
        return [each for each in self.by_pid.values() if each.parent == parent.pid]
