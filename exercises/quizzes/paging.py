"""Problems on what paging costs. The kernel's policies and a real TLB work out the answers."""

from __future__ import annotations

from random import Random

from carat_sim.config import Config, format_size
from carat_sim.kernel.files.terminal import Host
from carat_sim.kernel.memory.replacement import POLICIES
from carat_sim.machine.pointers import VIRTUAL_START, Access
from carat_sim.simulator.setup import boot
from exercises.quizzes.problem import Blank, Problem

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
    left = " ".join(map(str, sorted(resident)))
    result = f"{faults} faults, leaving {left}"
    blanks = [Blank("Page faults", faults), Blank("The pages, in rising order", left)]
    return Problem(question, [*answer, f"{result}."], result, blanks)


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
    blanks = [Blank("The reach, in KB", entries * page >> 10), Blank("TLB misses", misses)]
    return Problem(question, [*answer, f"So: {result}."], result, blanks)


def _table_bytes(page: int, levels: int, pages: list[int]) -> int:
    settings = {"machine.page": page, "paging.levels": levels, "kernel.stack_limit": "16K"}
    config = Config(backend="paging", memory="128K", settings=settings)
    bus = boot(config, Host(b"", None, None)).kernel.bus
    bus.switch(1)
    for number in pages:
        bus.backend.permit(1, number * page, (number + 1) * page, Access.READ, -number * page)
    return bus.counters()["table_bytes"]


def page_table_size(random: Random) -> Problem:
    page, levels = random.choice([(256, 3), (512, 3), (1024, 2), (1024, 3), (2048, 2), (4096, 2)])
    entries = page // 8
    runs = []
    for top in sorted(random.sample(range(entries), random.randint(2, 3))):
        first = top * entries ** (levels - 1) + random.randrange(entries)
        runs.append(range(first, first + random.randint(1, 2 * entries)))
    pages = sorted({number for run in runs for number in run if number < entries**levels})
    linear, tree = 8 * entries**levels, _table_bytes(page, levels, pages)
    bits = (page * entries**levels).bit_length() - 1
    question = [
        f"Virtual addresses have {bits} bits, pages have {page} bytes, and an entry has 8.",
        "A process has these pages mapped, by number, each range with both its ends:",
        *(f"  {run[0]} to {min(run[-1], pages[-1])}" for run in runs),
        "How many bytes does a linear page table take? And how many does a table of",
        f"{levels} levels take, if each of its tables fills one page?",
    ]
    answer = [
        f"There are {entries**levels} virtual pages, so a linear table takes {linear} bytes.",
        f"A table holds {entries} entries.",
    ]
    for level in range(levels, 0, -1):
        count = len({number // entries**level for number in pages})
        answer += [f"  Level {level}: a table covers {entries**level} pages, so it takes {count}."]
    answer += [f"That is {tree // page} tables, or {tree} bytes."]
    blanks = [Blank("The linear table, in bytes", linear), Blank("The tree, in bytes", tree)]
    return Problem(question, answer, f"linear {linear}, tree {tree}", blanks)


def access_time(random: Random) -> Problem:
    memory, levels = 10 * random.randint(5, 12), random.randint(2, 5)
    misses, faults = random.choice([1, 2, 4, 5, 10]), random.randint(1, 9)
    disk = random.choice([1, 2, 5, 8])
    walks, waits = misses * levels * memory / 100, faults * disk
    total = memory + walks + waits
    question = [
        f"A read of memory takes {memory} ns, and a look in the TLB takes no time.",
        f"Of all accesses, {misses}% miss the TLB, and then read a page table of {levels} levels.",
        f"In each million, {faults} also have a page fault, which adds {disk} ms.",
        "There are no other caches. What is the effective access time?",
    ]
    answer = [
        f"Each access reads memory once: {memory} ns.",
        f"Walks add {misses}% of {levels} reads of {memory} ns: {walks:g} ns.",
        f"Faults add {faults} millionths of {disk},000,000 ns: {waits} ns.",
        f"The sum is {total:g} ns.",
    ]
    return Problem(question, answer, f"{total:g} ns", [Blank("In nanoseconds", f"{total:g}")])
