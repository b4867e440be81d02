"""Turning the suspicions of `runtime/checker.c` into findings, one for each kind and line."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

from carat_sim.kernel.checker import leaks
from carat_sim.kernel.checker.findings import Cause, Finding
from carat_sim.kernel.checker.mistakes import Mistakes
from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.naming import Names, users_place
from carat_sim.kernel.process.faults import Fault, Investigator, Note, bytes_in_words
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.machine.mechanisms import c
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.traps import Denied, Fatal
from carat_sim.runtime.allocations import Allocation


class Checker:
    def __init__(
        self, allocator: Allocator, scheduler: Scheduler, names: Names, investigator: Investigator
    ) -> None:
        self.is_on = allocator.settings["check.memory"] in ("warn", "stop")
        self._stops = allocator.settings["check.memory"] == "stop"
        self._machine = machine = allocator.space.machine
        self._table, self._scheduler, self._names = allocator.table, scheduler, names
        self._mistakes = Mistakes(allocator, names, investigator)
        self.found: list[Finding] = []  # less the counts that are kept in C
        self._places: dict[tuple[str, str | None, int | None], int] = {}  # in `found`
        self._keys: dict[int, int] = {}  # the same, for each key that C counts
        self._last_roots: dict[int, set[int]] = defaultdict(set)  # by process
        if self.is_on:
            machine.cpu.checker = raw = machine.state.take("Checker")
            self._counts = RangeMap(machine.state, raw.counts)
            machine.connect(raw, "found", self._suspect)
            if not machine.cpu.locals:
                machine.call(c.locals_init)

    def findings(self) -> list[Finding]:
        counts = [each.count for each in self.found]
        for key, _, count in self._counts if self._keys else ():
            if key in self._keys:
                counts[self._keys[key]] += count - 1
        return [replace(each, count=n) for each, n in zip(self.found, counts, strict=True)]

    def _add(self, finding: Finding) -> int:
        place = self._places.setdefault((finding.kind, finding.file, finding.line), len(self.found))
        if place < len(self.found):
            self.found[place] = replace(self.found[place], count=self.found[place].count + 1)
            return place
        self.found.append(finding)
        self._machine.events.emit(
            "finding", type=finding.kind, file=finding.file, line=finding.line
        )
        return place

    def _suspect(self, key: int, suspicion: Any) -> None:
        if finding := self._mistakes.describe(self._scheduler.thread, suspicion):
            self._keys[key] = self._add(finding)
            self._stop_if_asked(finding)

    def _stop_if_asked(self, finding: Finding) -> None:
        if self._stops:
            raise Fatal("finding", f"check.memory=stop ended the run at its first {finding.kind}")

    def _latest_is_now(self) -> bool:
        return bool(self.found) and self.found[-1].first.instruction == self._machine.instructions()

    def note_refusal(self) -> None:
        """The back end has refused an access, and the kernel cannot put that right."""
        if self._latest_is_now():
            self.found[-1] = replace(self.found[-1], was_stopped=True)

    def note_bad_pointer(self, call: str, denied: Denied) -> None:
        """A system call is about to fail with EFAULT."""
        if self.is_on and not self._latest_is_now():
            finding = self._mistakes.bad_pointer(self._scheduler.thread, call, denied)
            self._add(finding)
            self._stop_if_asked(finding)
        self.note_refusal()

    # Leaks

    def note_exit(self, thread: Thread) -> None:
        """What the callers of `exit` point to is still theirs."""
        if self.is_on:
            self._last_roots[thread.process.number] |= leaks.roots_in(thread.context)

    def unreachable(self, process: Process) -> list[int]:
        roots = self._last_roots.get(process.number, set())
        return leaks.unreachable(self._machine, self._scheduler, process, roots)

    def look_for_leaks(self, thread: Thread) -> bool:
        """Returns whether that fails the run. A forked child need not free its parent's blocks."""
        process = thread.process
        if not self.is_on or process.is_forked or process.host:
            return False
        by_trace = defaultdict(list)
        for block in map(self._table.__getitem__, self.unreachable(process)):
            by_trace[block.raw.made].append(block)
        by_line = defaultdict[tuple[str, int], list[Allocation]](list)
        for blocks in by_trace.values():
            place = self._names.place(blocks[0].made)
            if place and process.image.code.program.is_users(place):
                by_line[place.file, place.line] += blocks
        for blocks in by_line.values():
            self._add(self._leak(thread, blocks))
        return self._stops and bool(by_line)

    def _leak(self, thread: Thread, blocks: list[Allocation]) -> Finding:
        first, count = blocks[0], len(blocks)
        size = bytes_in_words(sum(each.size for each in blocks))
        message = f"{size} in {count} block{'s' * (count > 1)} that nothing can reach at exit"
        stack = tuple(self._names.locations(first.made))
        where = thread.process.number, thread.number, self._machine.instructions(), first.address
        facts = Fault("finding", message, *where, stack, 0, tuple[Note, ...]())
        place = users_place(list(stack))
        assert place
        line = place.file, place.line or None
        return Finding("leak", *line, message, count, facts, Cause.LOST, first.identity)
