"""Problems on memory that is handed out in one piece. The real mechanisms work out the answers."""

from __future__ import annotations

from random import Random

from carat_sim.backends import Access, Denied
from carat_sim.config import Config
from carat_sim.kernel.files.terminal import Host
from carat_sim.kernel.memory.extents import Extents
from carat_sim.simulator.setup import boot
from exercises.quizzes.problem import Blank, Problem

_WINDOW = 0x1000  # the addresses that one segment may have


def segments(random: Random) -> Problem:
    backend = boot(
        Config(backend="segments", memory="1M"), Host(b"", None, None)
    ).kernel.bus.backend
    question = [
        "An address is four hexadecimal digits: the segment, and then three of offset.",
        "No segment grows down.",
        "  segment  base     bound  permission",
    ]
    table = {}
    for number, slot in enumerate(random.sample(range(16, 48), 3), 1):
        base, bound = slot * _WINDOW + 0x100 * random.randrange(8), 0x100 * random.randint(2, 8)
        permission = Access.READ if number == 1 else Access.WRITE
        start = number * _WINDOW
        backend.permit(1, start, start + bound, permission, base - start)
        table[number] = base, bound
        question.append(f"  {number}        {base:#x}  {bound:#x}  {permission.label}")
    question.append("Which physical address does each of these reach, or does it fault?")
    backend.switch(1, accelerator=False)
    answer, blanks = [], []
    for number in random.sample([1, 1, 2, 2, 3, 3], 4):
        base, bound = table[number]
        offset = random.choice([bound, bound + 0x10, *random.sample(range(0, bound, 4), 5)])
        address, access = number * _WINDOW + offset, random.choice([Access.READ, Access.WRITE])
        what = f"{'write' if access == Access.WRITE else 'read'} {address:#x}"
        try:
            result = hex(address + backend.check(address, 1, access, -1).shift)
            why = f"{offset:#x} is below the bound, and {base:#x} + {offset:#x} is {result}"
        except Denied:
            result = "fault"
            why = "its segment is read-only" if offset < bound else "it is not below the bound"
            why = f"a fault, since {why}"
        question.append(f"  {what}")
        answer.append(f"  {what}: {why}")
        blanks.append(Blank(f"{what} (an address, or fault)", result))
    return Problem(question, answer, ", ".join(str(each.answer) for each in blanks), blanks)


def fragmentation(random: Random) -> Problem:
    free = Extents(boot(Config(memory="1M"), Host(b"", None, None)).kernel.bus.machine.state)
    start = 0
    for size in random.sample(range(10, 130, 10), 5):
        start += 10 * random.randint(1, 4)
        free.release(start, start + size)
        start += size
    fit = random.choice(["first-fit", "best-fit"])
    sizes = [5 * random.randint(2, 16) for _ in range(4)]
    question = ["A heap has these holes, each up to its end:"]
    question += ["  " + ", ".join(f"{low}..{high}" for low, high in free)]
    question += [
        f"Blocks of {', '.join(map(str, sizes))} bytes are asked for, in that order. They have no",
        f"headers, and each goes at the start of the hole that {fit.replace('-', ' ')} chooses;",
        "of equal holes, the lowest. Where does each go, if anywhere? How many bytes are",
        "then free, and what is the largest block that could still be had?",
    ]
    answer, blanks = [], []
    for size in sizes:
        if (place := free.fit(fit, size, 1)) is not None:
            free.claim(place, place + size)
        answer.append(f"  {size}: {'no hole holds it' if place is None else f'at {place}'}")
        blanks.append(Blank(f"The block of {size} (a start, or none)", str(place or "none")))
    answer += [f"The holes are then {', '.join(f'{low}..{high}' for low, high in free)}."]
    answer += [f"So {free.total} bytes are free, but no block of over {free.largest} fits."]
    places = ", ".join(str(each.answer) for each in blanks)
    blanks += [Blank("Free bytes", free.total), Blank("The largest block", free.largest)]
    return Problem(question, answer, f"{places}; {free.total} free, largest {free.largest}", blanks)
