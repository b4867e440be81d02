"""The tests of lab 15."""

from __future__ import annotations

from collections.abc import Set
from functools import partial
from itertools import groupby
from pathlib import Path
from random import Random
from statistics import mean
from zlib import crc32

from carat_sim import Config, Simulator
from carat_sim.kernel.memory import replacement
from exercises.kit import (
    PAGE,
    Check,
    Lab,
    Outcome,
    Programs,
    Property,
    Run,
    Trace,
    Wrong,
    between,
    student,
)

Event = tuple[str, int]
_PROGRAM = Path(__file__).with_name("patterns.c")
_FRAMES, _DRAWS, _LEAST, _MOST = 24, 3, 0.1, 0.45
# The policy lives in the student's process, and is sent the news since it was last asked.
_PREAMBLE = """
from random import Random
kept = {"history": None}

def policy(module, name, since, history, news, busy):
    if since is None:
        if not hasattr(module, name):
            raise NotImplementedError(f"there is no class named {name}")
        kept["policy"] = getattr(module, name)(Random(0))
    elif since != kept["history"]:
        return ()
    kept["history"] = history
    for hook, page in news:
        getattr(kept["policy"], hook)(page)
    return (kept["policy"].victim(frozenset(busy)),)
"""


class Theirs:
    """It keeps every event, since the UI may go back to a past that their object has left."""

    name = "Clock"

    def __init__(self, random: Random | None = None) -> None:
        self._events: list[tuple[str, object]] = []
        self._sent = 0
        self._history: int | None = None
        self._resident: set[int] = set()

    def loaded(self, page: int) -> None:
        self._resident.add(page)
        self._events.append(("loaded", page))

    def used(self, page: int) -> None:
        self._events.append(("used", page))

    def removed(self, page: int) -> None:
        self._resident.remove(page)
        self._events.append(("removed", page))

    def victim(self, busy: Set[int]) -> int:
        news = self._events[self._sent :]
        history = crc32(f"{self.name} {self._history} {news} {sorted(busy)}".encode())
        answer = student("policy", self.name, self._history, history, news, set(busy))
        (page,) = answer or student("policy", self.name, None, history, self._events, set(busy))
        self._events.append(("victim", frozenset(busy)))
        self._sent, self._history = len(self._events), history
        if not isinstance(page, int) or page in busy or page not in self._resident:
            raise Wrong(
                f"{self.name}'s victim, {page!r}, is busy or is not in memory. "
                f"Memory has {sorted(self._resident)}, and busy is {sorted(busy)}"
            )
        return page


class TheirLru(Theirs):
    name = "Lru"


class TheirOwn(Theirs):
    name = "Mine"


def _case(random: Random) -> tuple[list[Event]]:
    """A `victim` event names a page, which is busy if it is odd."""
    hooks = ["loaded"] * 3 + ["used"] * 4 + ["victim"] * 2 + ["removed"]
    length = random.randint(3, 30)
    return ([(random.choice(hooks), random.randint(1, 6)) for _ in range(length)],)


def _agrees(theirs: Theirs, ours: replacement.Policy, events: list[Event]) -> None:
    """An event that makes no sense where it comes is left out."""
    resident = set[int]()
    told = []

    def tell(hook: str, page: int) -> None:
        resident.symmetric_difference_update({page} if hook != "used" else ())
        told.append(f"{hook}({page})")
        for policy in (theirs, ours):
            getattr(policy, hook)(page)

    for hook, page in [*events, ("victim", 0)]:
        busy = resident & {page} if page % 2 else set()
        if hook == "victim" and resident - busy:
            told.append(f"victim({busy or 'set()'})")
            if (found := theirs.victim(busy)) != (expected := ours.victim(busy)):
                raise Wrong(f"after {', '.join(told)}\nyou chose {found}, and not {expected}")
            tell("removed", found)
        elif hook != "victim" and (page in resident) != (hook == "loaded"):
            tell(hook, page)


def is_lru(_events: list[Event]) -> None:
    _agrees(TheirLru(), replacement.Lru(Random(0)), _events)


def is_clock(_events: list[Event]) -> None:
    _agrees(Theirs(), replacement.Clock(Random(0)), _events)


def _swaps_alike(theirs: Simulator, usual: Simulator) -> None:
    found, expected = (each.stats()["paging"]["page_faults"] for each in (theirs, usual))
    if found != expected:
        raise Wrong(f"it has {found} page faults, and {expected} with the built-in policy")


def _swapping(name: str, policy: str) -> Run:
    settings = {"kernel.replacement": policy, "kernel.swap": "1M"}
    return Run(
        name, (_PROGRAM,), Config(backend="paging", memory="176K", settings=settings), ("hot",)
    )


_RUNS = [_swapping("clock", f"{__file__}:Theirs"), _swapping("lru", f"{__file__}:TheirLru")]


def _built_in(run: Run) -> dict[str, object]:
    return {"settings": _swapping(run.name, run.name).config.settings}


def _loop(random: Random) -> list[int]:
    return [*range(random.randint(28, 36))] * 10


def _hot(random: Random) -> list[int]:
    hot, cold = random.randint(14, 18), random.randint(36, 44)
    pages: list[int] = []
    for scan in range(6):
        pages += (random.randrange(hot) for _ in range(60))
        pages += range(hot + scan % 2 * cold, hot + scan % 2 * cold + cold)
    return pages


def _phases(random: Random) -> list[int]:
    return [
        15 * phase + random.randrange(15) if step % 8 else random.randrange(96)
        for phase in range(6)
        for step in range(150)
    ]


_PATTERNS = {"loop": _loop, "hot": _hot, "phases": _phases}


def _references(pattern: str, seed: int) -> list[int]:
    """The pages are scattered at random, so an address tells nothing."""
    random = Random(f"{pattern} {seed}")
    addresses = random.sample(range(PAGE, 4096 * PAGE, PAGE), 128)
    return [addresses[page] for page, _ in groupby(_PATTERNS[pattern](random))]


def _trace(pattern: str, seed: int) -> Trace:
    return Trace(list(map(str, _references(pattern, seed))))


def _faults(policy: replacement.Policy, references: list[int]) -> int:
    resident = set[int]()
    used = dict[int, None]()
    faults = 0
    for page in references:
        if page not in resident:
            faults += 1
            for each in used:
                policy.used(each)
            used.clear()
            if len(resident) == _FRAMES:
                resident.remove(victim := policy.victim(frozenset()))
                policy.removed(victim)
            resident.add(page)
            policy.loaded(page)
        used[page] = used.pop(page, None)
    return faults


def _fewest_faults(references: list[int]) -> int:
    """Belady's optimum."""

    def next_use(now: int, page: int) -> int:
        return [*references, page].index(page, now)

    resident = set[int]()
    faults = 0
    for now, page in enumerate(references):
        if page not in resident:
            faults += 1
            if len(resident) == _FRAMES:
                resident.remove(max(resident, key=partial(next_use, now)))
            resident.add(page)
    return faults


def beats_lru(random: Random) -> Outcome:
    seeds = random.sample(range(1, 10_000), _DRAWS)
    closed, told = [], []
    for pattern in _PATTERNS:
        traces = [_references(pattern, seed) for seed in seeds]
        ours = sum(_faults(replacement.Lru(random), each) for each in traces)
        best = sum(map(_fewest_faults, traces))
        theirs = sum(_faults(TheirOwn(), each) for each in traces)
        closed.append((ours - theirs) / (ours - best))
        told.append(f"{pattern}: {theirs} faults; LRU has {ours}, and the optimum {best}")
    told.append(f"with {_FRAMES} frames, you close {mean(closed):.0%} of the gap")
    told.append(f"Each count is a sum over the traces of the seeds {', '.join(map(str, seeds))}.")
    told.append(f"See one: carat-sim lab trace replace loop --seed {seeds[0]}")
    return Outcome(between(mean(closed), _LEAST, _MOST), "\n".join(told))


LAB = Lab(
    15,
    "Page replacement",
    hints=(
        "A dict keeps its keys in order. To send a page to the back, pop it and set it again.",
        "For Clock, let the first key be the hand's page. Moving on sends that to the back.",
        "LRU is good until a scan pushes everything out. How could you tell, from the hooks, that "
        "a scan is going on? And which page is then the least use?",
    ),
    tests=(
        Property("LRU", 2, _case, is_lru, 120),
        Property("Clock", 3, _case, is_clock, 120),
        Programs("a real program", 1, _RUNS, _built_in, _swaps_alike, needs=2),
        Check("your own policy", 4, beats_lru, needs=2),
    ),
    runs=[*_RUNS, _swapping("mine", f"{__file__}:TheirOwn")],
    preamble=_PREAMBLE,
    traces={pattern: partial(_trace, pattern) for pattern in _PATTERNS},
)
