"""Problems on what paging costs. The kernel's policies and a real TLB work out the answers."""

from __future__ import annotations

from random import Random

from carat_sim.config import Config, format_size
from carat_sim.kernel.files.terminal import Host
from carat_sim.kernel.memory.replacement import POLICIES
from carat_sim.machine.pointers import VIRTUAL_START, Access
from carat_sim.simulator.setup import boot
from exercises.quizzes.problem import Problem

_POLICY_NAMES = {
    "fifo": "FIFO",
    "lru": "LRU",
    "clock": "Clock. Each use sets the page's bit, the first too. The hand starts at the first "
    "page that was loaded, and moves on after an eviction",
}


def replacement(random: Random) -> Problem:
    name = random.choice(list(_POLICY_NAMES))
    frames = random.randint(3, 4)
    pages = random.sample(range(10), frames + random.randint(2, 3))
    references = [random.choice(pages) for _ in range(random.randint(12, 16))]
    policy = POLICIES[name](random)
    resident = set[int]()
    faults = 0
    answer = []
    for page in references:
        what = "hit"
        if page not in resident:
            faults, what = faults + 1, "fault"
            if len(resident) == frames:
                victim = policy.victim(frozenset())
                policy.removed(victim)
                resident.remove(victim)
                what = f"fault, and {victim} goes"
            policy.loaded(page)
            resident.add(page)
        policy.used(page)
        answer.append(f"  {page}: {what}")
    question = [f"A program has {frames} frames, all empty. It uses these pages, in order:"]
    question += [f"  {' '.join(map(str, references))}", f"The policy is {_POLICY_NAMES[name]}."]
    question += ["How many faults are there, and which pages are in memory at the end?"]
    result = f"{faults} faults, leaving {' '.join(map(str, sorted(resident)))}"
    return Problem(question, [*answer, f"{result}."], result)


def _tlb_misses(entries: int, page: int, offsets: list[int]) -> int:
    tlb = {"paging.tlb_entries": entries, "paging.tlb_ways": entries}
    config = Config(
        backend="paging", memory="1G", settings=tlb | {"paging.page": format_size(page)}
    )
    bus = boot(config, Host(b"", None, None)).kernel.bus
    bus.switch(1)
    end = VIRTUAL_START + max(offsets) // page * page + page
    bus.backend.permit(1, VIRTUAL_START, end, Access.READ, -VIRTUAL_START)
    for offset in offsets:
        bus.consult(VIRTUAL_START + offset, Access.READ)
    return bus.counters()["tlb_misses"]


def tlb_reach(random: Random) -> Problem:
    entries = 4 * random.randint(3, 24)
    page = random.choice([4 << 10, 2 << 20])
    pages, passes = random.randint(entries // 2, 3 * entries // 2), random.randint(2, 6)
    stride = page // random.choice([1, 2, 4, 8])
    misses = _tlb_misses(entries, page, [*range(0, pages * page, stride)] * passes)
    reach, size = format_size(entries * page), format_size(pages * page)
    question = [
        f"A fully associative LRU TLB has {entries} empty entries. Pages are {format_size(page)}.",
        f"A loop reads a word in every {format_size(stride)} of a page-aligned array of {size},",
        f"in order, {passes} times. What is the TLB's reach, and how often does it miss?",
    ]
    answer = [f"The reach is {entries} pages, which is {reach}. The array has {pages} pages."]
    if pages <= entries:
        answer += ["They all fit, so each misses only on the first pass."]
    else:
        answer += [
            "LRU evicts each page before it comes round again, so each misses on every pass."
        ]
    result = f"reach {reach}, {misses} misses"
    return Problem(question, [*answer, f"So: {result}."], result)
