"""Search schedules for a run that differs from the plain one, and shrink what is found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from random import Random
from time import monotonic

import hypothesis
from hypothesis import strategies as st

from carat_sim.compiler.program import Program
from carat_sim.config import Config, choose
from carat_sim.debugger import Moment, Session, record
from carat_sim.errors import UsageError
from carat_sim.kernel.process.faults import STATUSES
from carat_sim.machine.events import Event
from carat_sim.machine.probes import Site
from carat_sim.simulator.setup import for_comparing
from carat_sim.simulator.simulator import Simulator
from carat_sim.testing.outcomes import Outcome, difference
from carat_sim.testing.schedules import LEAST_PAUSE, MEMORY_ACTIONS, Done, Interference, play
from carat_sim.testing.strategies import schedules
from carat_sim.testing.survey import Survey

SECONDS, RUNS = 40, 1000
_STRETCHES = 8  # of the survey
_MOST_EVENTS = 6
_SHRINKING_SECONDS = 10  # it may overrun the budget by this much
Schedule = list[Interference]


@dataclass
class Exploration:
    runs: int = 0  # of schedules, besides the plain run
    events: int = 0  # that were carried out in them
    seconds: float = 0.0
    is_out_of_time: bool = False
    # If a run was found:
    difference: str = ""
    schedule: list[str] = field(default_factory=list)
    report: str = ""
    recording: bytes = b""


class _Probed(Simulator):
    _has_probes = True


class _OutOfTime(BaseException):
    """Hypothesis would take an Exception for a failure, and shrink it."""


@dataclass
class _Inputs:
    programs: Sequence[Program]
    config: Config
    args: Sequence[str]
    stdin: bytes

    def start(self, config: Config, kind: type[Simulator] = Simulator) -> Simulator:
        simulator = kind(self.programs[0], config, args=self.args, stdin=self.stdin)
        for other in self.programs[1:]:
            simulator.spawn(other)
        return simulator


class _Search:
    def __init__(
        self,
        inputs: _Inputs,
        checks_output: bool,
        seconds: float,
        progress: Callable[[Exploration], object],
    ) -> None:
        self._inputs, self._progress = inputs, progress
        self._started = monotonic()
        self._seconds = seconds
        self._deadline = self._started + seconds
        self.result = Exploration()
        self.best: list[Done] | None = None
        self._thread_ends: list[int] = []
        self.plain = self._plain_run()
        self._checks_output = checks_output and self.plain.status != STATUSES["steps"]
        self._pause = max(LEAST_PAUSE, self.plain.instructions)
        self._simulator = inputs.start(inputs.config)
        self._start = self._simulator.snapshot()
        self._probed = inputs.start(inputs.config, _Probed)
        self._probed_start = self._probed.snapshot()

    def _plain_run(self) -> Outcome:
        simulator = self._inputs.start(replace(self._inputs.config, move_every=None))
        outcome = Outcome(simulator)
        simulator.subscribe(self._note_thread, "thread")
        simulator._kernel.loop.run(None, deadline=self._deadline)
        if simulator.status is None:
            raise UsageError(
                f"the plain run did not end in {self._seconds:g} seconds; "
                "give a smaller input, --max-steps or more --seconds"
            )
        return outcome.complete()

    def _note_thread(self, event: Event) -> None:
        if event.data["state"] == "ended":
            self._thread_ends.append(event.instruction)

    def _survey(self, after: Schedule) -> Survey:
        self._probed.restore(self._probed_start)
        play(self._probed, after)
        survey = Survey(self._probed._kernel)
        deadline = monotonic() + self._seconds / 4
        ends = [self.plain.instructions * (each + 1) // _STRETCHES for each in range(_STRETCHES)]
        ends += self._thread_ends[-_STRETCHES:]
        survey.cover(sorted(ends), deadline, is_thorough=not after)
        return survey

    def differs(self, schedule: Schedule) -> bool:
        simulator, result = self._simulator, self.result
        deadline = self._deadline + (0 if self.best is None else _SHRINKING_SECONDS)
        # A thread may spin for as long as each switch keeps another waiting.
        limit = 10 * (_MOST_EVENTS + 1) * self._pause
        simulator.restore(self._start)
        outcome = Outcome(simulator)
        done = play(simulator, schedule)
        simulator._kernel.loop.run(limit, deadline=deadline)
        outcome.complete()
        result.seconds = monotonic() - self._started
        if monotonic() > deadline:
            raise _OutOfTime
        result.runs, result.events = result.runs + 1, result.events + len(done)
        found = difference(self.plain, outcome, self._checks_output)
        if found and (self.best is None or _size(done) <= _size(self.best)):
            self.best, result.difference, result.report = done, found, outcome.report
        self._progress(result)
        return bool(found)

    def _find(self, strategy: st.SearchStrategy[Schedule], runs: int) -> None:
        how = hypothesis.settings(
            max_examples=max(runs, 1), database=None, deadline=None, derandomize=False,
            suppress_health_check=list(hypothesis.HealthCheck),
        )  # fmt: skip
        with suppress(hypothesis.errors.NoSuchExample):
            random = Random(self._inputs.config.seed)
            hypothesis.find(strategy, self.differs, settings=how, random=random)

    def _switch(self, at: int) -> Interference:
        return Interference(at, "switch", 0, self._pause)

    def _try_one_switch(self, moments: Iterable[int], runs: int) -> None:
        """Most bugs of concurrency need no more."""
        switches = [[self._switch(at)] for at in sorted(set(moments))]
        if switches and self.best is None:
            self._find(st.sampled_from(switches), min(len(switches), runs))

    def _try_each_thread(self, first: Survey, site: Site) -> None:
        """Stop one thread after another at the same place, as a ring of philosophers needs."""
        survey = first
        schedule = Schedule()
        stopped = set[int]()
        while self.best is None and len(schedule) < _MOST_EVENTS:
            arrivals = [
                (at, place.thread)
                for place, at in survey.switches.items()
                if place.site is site and place.thread not in stopped
            ]
            if not arrivals:
                return
            at, thread = min(arrivals)
            schedule.append(self._switch(at))
            stopped.add(thread)
            if not self.differs(schedule):
                survey = self._survey(schedule)

    def run(self, runs: int) -> None:
        if self.differs([]):
            return
        survey = self._survey([])
        firsts = set(survey.switches.values())
        self._try_one_switch(firsts, runs // 3)
        self._try_one_switch(set(survey.ways.values()) - firsts, runs // 4)
        threads = Counter(each.site for each in survey.switches if each.site.follows_call)
        limit = self.result.runs + runs // 10
        for site, count in threads.items():
            if count > 1 and self.result.runs < limit:
                self._try_each_thread(survey, site)
        if self.best is None:
            moments = st.integers(0, self.plain.instructions)
            if places := list(survey.moments.values()):
                moments = st.sampled_from(places).flatmap(st.sampled_from) | moments
            actions = (*MEMORY_ACTIONS, *["switch"] * (3 if firsts else 0))
            mixed = schedules(moments, actions=actions, max_size=_MOST_EVENTS, pause=self._pause)
            self._find(mixed, runs - self.result.runs)


def _size(done: list[Done]) -> tuple[int, list[int]]:
    return len(done), [each.instruction for each in done]


def _recording(inputs: _Inputs, done: list[Done]) -> bytes:
    """It opens at its first event, or else at the first move that the run makes of itself."""
    first, *others = inputs.programs
    session = Session(first, inputs.config, args=inputs.args, stdin=inputs.stdin, others=others)
    for each in done:
        if each.instruction > session.moment.instruction:
            session.go_to(Moment(each.instruction))
        session._replay.ask(each.request)
        while session.move and not session.move.finished:
            session.step()
    if done:
        session.go_to(Moment(done[0].instruction))
    else:
        session.step("move")
    if session.status is not None:
        session.go_to(Moment(max(session.moment.instruction - 1, 0)))
    return record(session)


def explore(
    program: Program,
    config: Config | None = None,
    *,
    args: Sequence[str] = (),
    stdin: bytes = b"",
    others: Sequence[Program] = (),
    check: str = "output",
    seconds: float = SECONDS,
    runs: int = RUNS,
    progress: Callable[[Exploration], object] = bool,
) -> Exploration:
    config = config or Config()
    config = for_comparing(config)
    inputs = _Inputs((program, *others), config, args, stdin)
    checks_output = choose("check", check, ("output", "status")) == "output"
    search = _Search(inputs, checks_output, seconds, progress)
    result = search.result
    try:
        search.run(runs)
    except _OutOfTime:
        result.is_out_of_time = True
    if search.best is not None:
        result.schedule = [each.text for each in search.best]
        result.recording = _recording(inputs, search.best)
    return result
