"""One machine, running one or more programs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

from carat_sim.compiler.program import Program
from carat_sim.config import Config, choose, format_size
from carat_sim.errors import LoadError, UsageError
from carat_sim.hardware.backend import Table
from carat_sim.hardware.traffic import AccessTrace, TouchedPages
from carat_sim.kernel.checker.findings import Finding
from carat_sim.kernel.files.image import MountImage
from carat_sim.kernel.files.terminal import Host
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.moves.moves import Compaction
from carat_sim.kernel.moves.phases import Request
from carat_sim.kernel.process.faults import Fault
from carat_sim.libc.library import Libc
from carat_sim.machine.events import KINDS, Event
from carat_sim.machine.pointers import WORD, Access
from carat_sim.machine.traps import Fatal, Shortage
from carat_sim.notebooks import Statistics
from carat_sim.reports import phases, text
from carat_sim.reports.profile import Profile, profile_of
from carat_sim.reports.statistics import statistics
from carat_sim.runtime.allocations import Allocation
from carat_sim.simulator import rehearsal, setup, snapshots, views
from carat_sim.simulator.lessons import lesson_of
from carat_sim.simulator.moves import Move
from carat_sim.simulator.snapshots import Snapshot
from carat_sim.simulator.views import AllocationInfo, ThreadInfo


class Simulator:
    _has_probes = False
    _image: MountImage | None = None  # in place of the mounted folder, for a replay

    def __init__(
        self,
        program: Program,
        config: Config | None = None,
        *,
        args: Sequence[str] = (),
        stdin: bytes | BinaryIO = b"",
        stdout: BinaryIO | None = None,
        stderr: BinaryIO | None = None,
        profile: bool = False,
        accesses: BinaryIO | None = None,
        syscalls: BinaryIO | None = None,
        working_set: bool = False,
    ) -> None:
        """Output with no stream to go to is kept, in `output` and `error_output`."""
        self.config = config or Config()
        host = Host(stdin, stdout, stderr, accesses, syscalls)
        instruments = setup.Instruments(
            self._has_probes, profile, accesses is not None or working_set
        )
        config = setup.for_program(self.config, program)
        self._services = setup.boot(config, host, instruments)
        if self._image:
            self._services.files.mount_image(self._image)
        self._code_for = setup.code_maker(config, self._kernel, instruments)
        self._machine = self._kernel.machine
        self._trace = None if accesses is None else AccessTrace(self._machine, host.write_accesses)
        self._touched = TouchedPages(self._machine) if working_set else None
        self._spawned: list[tuple[Program, Sequence[str]]] = []
        self._rehearsal = rehearsal.config_for(config)
        self.subscribe(self._note_phase, "phase")
        self.subscribe(self._add_variables, "fault")
        self.subscribe(self._explain_finding, "finding")
        self.spawn(program, args)

    @property
    def _kernel(self) -> Kernel:
        return self._services.kernel

    def spawn(self, program: Program, args: Sequence[str] = ()) -> int:
        """Load another process into the same physical memory, and return its number."""
        self._settle()
        code = self._code_for(program)
        self._services.programs.started.setdefault(program.name, code)
        self._services.programs_started += 1
        argv = list(map(os.fsencode, (program.name, *args)))
        try:
            thread = self._kernel.loader.start_program(code, self._services.new_library, argv)
        except Shortage as shortage:
            size = format_size(self._machine.memory.size)
            raise LoadError(
                f"{program.name} does not fit in {size} of memory: "
                f"there is no room for {shortage.size} bytes. Raise --memory"
            ) from None
        except Fatal as fatal:
            raise LoadError(f"{program.name} cannot be loaded: {fatal.message}") from None
        if self._kernel.settings["kernel.replacement"] == "opt":
            self._rehearse(program, args)
        return thread.process.number

    def _rehearse(self, program: Program, args: Sequence[str]) -> None:
        assert self._kernel.space.replacer
        self._spawned.append((program, args))
        (program, args), *others = self._spawned
        first = Simulator(program, self._rehearsal, args=args)
        first._services.terminal.host.share_input(self._services.terminal.host)
        if self._image:
            first._services.files.mount_image(self._image)
        for each in others:
            first.spawn(*each)
        rehearsal.learn(self._kernel.space.replacer.future, first._kernel)

    # Running

    def run(self, instructions: int | None = None) -> int | None:
        """Run to the end, or for exactly this many instructions. Returns `status`."""
        self._go(instructions)
        return self.status

    def step(self, instructions: int = 1) -> int | None:
        """Like `run`, but one instruction at a time. Both reach the same state."""
        self._go(instructions, stepping=True)
        return self.status

    def run_to_move(self) -> Move | None:
        """Run until `move_every` begins a move, and return it; None if the run ends first."""
        self._go(None, pause_at=("schedule",))
        under_way = self._kernel.moves.under_way
        return Move(self._kernel, under_way) if under_way else None

    def _go(self, instructions: int | None, **how: Any) -> None:
        try:
            self._kernel.loop.run(
                None if instructions is None else self.instructions + instructions, **how
            )
        except KeyboardInterrupt:
            self.interrupt()
            raise
        finally:
            if self._trace:
                self._trace.flush()

    def interrupt(self) -> None:
        """End the run now, with a report of where the guest was."""
        if self.status is None:
            self._kernel.loop.halt(
                "interrupt", f"interrupted after {self.instructions} instructions"
            )

    def crash(self) -> None:
        """Lose power now. Persistent memory is sure to keep only what has been flushed."""
        self._settle()
        self._kernel.loop.crash()

    # Playing the kernel

    def _settle(self) -> None:
        if self.status is not None:
            raise UsageError("the run has ended")
        self._kernel.moves.finish()

    def _allocation_at(self, address: int) -> Allocation:
        if not (found := self._kernel.table.containing(address)):
            raise UsageError(f"no allocation is at {address:#x}")
        return found

    def _viewer(self, address: int, process: int | None) -> int:
        """Whose address it is. Only a forked child has the same one as another process."""
        if process is None:
            block = self._kernel.table.containing(address)
            return self._kernel.allocator.holders(block)[0] if block else 0
        if process not in self._kernel.space.processes:
            raise UsageError(f"there is no process {process}, or it has ended")
        return process

    def begin_move(self, address: int, unit: str | None = None, process: int | None = None) -> Move:
        """Start moving an address's page or allocation. Running on finishes the move first."""
        self._settle()
        unit = choose("move unit", unit or self.config.move_unit, setup.MOVE_UNITS)
        moves = self._kernel.moves
        moves.under_way = moves.begin(
            Request(unit, address, "user", process=self._viewer(address, process))
        )
        return Move(self._kernel, moves.under_way)

    def move(self, address: int, unit: str | None = None, process: int | None = None) -> Move:
        return self.begin_move(address, unit, process).finish()

    def swap_out(self, address: int, process: int | None = None) -> bool:
        self._settle()
        mover = self._kernel.moves.swap_out(
            self._allocation_at(address), self._viewer(address, process)
        )
        return mover is not None and mover.finish()

    def compact(self) -> Compaction:
        self._settle()
        return self._kernel.moves.compact()

    def preempt(self, instructions: int) -> bool:
        """Switch threads now. For this long, the current one runs only if no other can."""
        self._settle()
        return self._kernel.scheduler.preempt(instructions)

    def protect(self, address: int, size: int, permission: str, process: int | None = None) -> bool:
        """Set the owner's permission for some bytes: "none", "read" or "read-write"."""
        self._settle()
        levels = {level.label: level for level in Access}
        level = levels[choose("permission", permission, levels)]
        span = (min(max(each, 0), WORD) for each in (address, address + size))
        inside = next(iter(self._kernel.table.starting_in(*span)), None)
        block = self._kernel.table.containing(address) or inside or self._allocation_at(address)
        owner = self._viewer(block.address, process)
        return self._kernel.allocator.protect(owner, address, address + size, level)

    # Going back

    def snapshot(self) -> Snapshot:
        return snapshots.take(self._services, self._machine)

    def restore(self, snapshot: Snapshot) -> None:
        if not snapshot.belongs_to(self._machine):
            raise UsageError("that snapshot is of another simulator")
        self._services = snapshot.restore()

    # Looking

    def subscribe(
        self, listener: Callable[[Event], object], kinds: Iterable[str] = KINDS
    ) -> Callable[[], None]:
        """Call `listener` with each event as it happens. Returns a function that unsubscribes."""
        return self._machine.events.subscribe(
            listener, [kinds] if isinstance(kinds, str) else kinds
        )

    @property
    def status(self) -> int | None:
        """The exit status of the first process, once every process has ended."""
        return self._kernel.loop.status

    @property
    def instructions(self) -> int:
        return self._machine.instructions()

    @property
    def output(self) -> bytes:
        """With what is still in a buffer, if it has no stream to go to."""
        terminal = self._services.terminal
        return bytes(terminal.captured[1]) + (b"" if terminal.host.sinks[1] else self.buffered)

    @property
    def buffered(self) -> bytes:
        """What the living processes have printed to standard output, but not yet written."""
        libraries = (each.library for each in self._kernel.scheduler.living.values())
        return b"".join(
            each.streams.buffered_output() for each in libraries if isinstance(each, Libc)
        )

    @property
    def error_output(self) -> bytes:
        return bytes(self._services.terminal.captured[2])

    @property
    def lost_writes(self) -> dict[str, str]:
        """Each file that the host refused to write as a process ended, and the reason."""
        return {name: each.message for name, each in self._services.files.lost_writes.items()}

    def _with_variables(self, fault: Fault) -> Fault:
        """They are added while its thread's frames are still there."""
        from carat_sim.variables.on_line import values_on  # most runs have no fault

        thread, place = self._kernel.scheduler.current, fault.location
        if not thread or thread.number != fault.thread or not place:
            return fault
        line = thread.context.code.program.source_line(place) or ""
        return replace(fault, variables=values_on(self._kernel, line))

    def _add_variables(self, _: Event) -> None:
        faults = self._kernel.traps.faults
        faults[-1] = self._with_variables(faults[-1])

    def _explain_finding(self, _: Event) -> None:
        found = self._kernel.checker.found
        if found[-1].kind != "leak":
            lesson = lesson_of(self._kernel.bus, found[-1])
            found[-1] = replace(
                found[-1], first=self._with_variables(found[-1].first), lesson=lesson
            )

    @property
    def faults(self) -> list[Fault]:
        return list(self._kernel.traps.faults)

    @property
    def findings(self) -> list[Finding]:
        return self._kernel.checker.findings()

    def _programs(self, first: int) -> list[Program]:
        processes = self._kernel.scheduler.processes
        return [processes[each].image.code.program for each in (first, *processes)]

    def report(self, about: Fault | Finding) -> str:
        name_thread = self._kernel.scheduler.started > 1
        if isinstance(about, Fault):
            return text.fault_report(about, self._programs(about.process), name_thread)
        programs = self._programs(about.first.process)
        return text.finding_report(about, programs, name_thread, self._kernel.bus.backend.name)

    def reports(self) -> list[str]:
        """All that `run` says afterwards. A finding that is also a fault is told of once."""
        findings, faults = self.findings, self.faults
        fatal = {each.instruction for each in faults if each.kind == "protection"}
        stopped = {
            e.first.instruction: e
            for e in findings
            if e.was_stopped and e.first.instruction in fatal
        }
        leaks = [each for each in findings if each.kind == "leak"]
        told = [
            e for e in findings if e.kind != "leak" and e is not stopped.get(e.first.instruction)
        ]
        reports = list(map(self.report, told))
        for fault in faults:
            if fault.kind == "finding":
                reports.append(f"error: {fault.message}")
            elif finding := stopped.get(fault.instruction):
                verdict = text.verdict(finding, self._kernel.bus.backend.name)
                reports.append(f"{self.report(fault)}\nnote: this is {finding.kind}. {verdict}")
            else:
                reports.append(self.report(fault))
        return reports + ([text.leak_summary(leaks, self._programs(1))] if leaks else [])

    def _note_phase(self, event: Event) -> None:
        phases.note_start(self._kernel.phases, event.data["name"], self.stats)

    @property
    def phases(self) -> list[str]:
        """The names that the program has given to `sim_phase`."""
        return list(self._kernel.phases)

    def stats(self, phase: str | None = None) -> dict[str, Any]:
        """Of the run so far, or of the part that the program began with `sim_phase(phase)`."""
        now = statistics(self._kernel, self._services.devices)
        if phase is None:
            return Statistics(now)
        if phase not in self._kernel.phases:
            known = ", ".join(self._kernel.phases) or "none: it never called sim_phase"
            raise UsageError(f"the run has no phase '{phase}'; its phases are {known}")
        start, end, *_ = *self._kernel.phases[phase], now
        ending = {key: now[key] for key in ("exit_status", "fault", "findings", "processes")}
        return Statistics(phases.between(start, end) | ending | {"phase": phase})

    def pages_used(self) -> int:
        """The working set: how many pages the program has used since the last call."""
        if not self._touched:
            raise UsageError("this run counts no pages; start it with working_set=True")
        return self._touched.take()

    def profile(self) -> Profile:
        if not self._kernel.profiler:
            raise UsageError("this run has no profile; start it with profile=True")
        return profile_of(self._kernel, self.stats())

    def allocations(self) -> list[AllocationInfo]:
        """One that a forked child has at its parent's address is listed for each of them."""
        kernel = self._kernel
        return [
            replace(info, process=holder)
            for each in kernel.table.all()
            for info in [views.allocation_info(kernel, each)]
            for holder in kernel.allocator.holders(each)
        ]

    def threads(self) -> list[ThreadInfo]:
        return [
            views.thread_info(self._kernel, each)
            for each in self._kernel.scheduler.threads.values()
        ]

    def read(self, address: int, size: int, process: int | None = None) -> bytes:
        """Memory as the kernel sees it: nothing is checked, counted or pinned."""
        known = self._kernel.table.containing(address) or address < self._machine.memory.size
        if address < 0 or not known or not 0 <= size <= self._machine.memory.size:
            raise UsageError(f"{size} bytes at {address:#x} are not in memory")
        return self._kernel.space.peek(address, size, self._viewer(address, process))

    def describe(self) -> list[Table]:
        """The back end's tables, then those of any memory types and split stacks in use."""
        tables = [*self._kernel.bus.describe(), *self._services.devices.describe()]
        return (
            [*tables, views.stack_blocks(self._kernel)] if self._kernel.stacks.are_split else tables
        )
