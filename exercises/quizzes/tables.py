"""Problems on page tables and permission tables. The schemes' own code works out each answer."""

from __future__ import annotations

from random import Random

from carat_sim.hardware.translation.page_table import x86_table
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.schemes.mondrian import entries
from carat_sim.schemes.mondrian.entries import Segment, widest_tag
from exercises.quizzes.problem import Blank, Problem

_FIELDS = "The sixteen fields, or no"
_CODES = "Permissions are 0 for none, 1 for read and 2 for read-write."


def page_walk(random: Random) -> Problem:
    table = x86_table()
    address = random.randrange(1 << 47)
    for page in (address & -PAGE, (address & -PAGE) ^ PAGE, (address & -PAGE) ^ 1 << 21):
        table.set(0, page, page + PAGE, Access.WRITE, random.randrange(16, 4096) * PAGE - page)
    words = [table.memory.peek(slot, 8) for slot in range(PAGE, table.memory.raw.size, 8)]
    question = [f"An x86-64 page table has its root at {table.root(0):#x}. Its entries are:"]
    question += (f"  {PAGE + 8 * at:#x}: {word:#x}" for at, word in enumerate(words) if word)
    question += ["Each level takes 9 bits, entries are 8 bytes, and their low 12 bits are flags."]
    answer, base = [], table.root(0)
    for level, slot, entry in table.steps(0, address):
        told = table.describe_entry(entry, level)
        answer.append(
            f"Level {level}: index {(slot - base) // 8:#x}, so {slot:#x}, which says {told}."
        )
        base = entry & -PAGE
    answer.append(f"Add the offset: {base + address % PAGE:#x}.")
    question += [f"What is the physical address of {address:#x}?"]
    result = hex(base + address % PAGE)
    return Problem(question, answer, result, [Blank("The physical address", result)])


def _segments(random: Random) -> list[Segment]:
    edges = [
        -random.randrange(20),
        *sorted(random.sample(range(1, 16), 3)),
        random.randrange(17, 40),
    ]
    first = random.randrange(3)
    return [Segment(edges[i], edges[i + 1], Access((first + i) % 3)) for i in range(4)]


def mini_sst(random: Random) -> Problem:
    bits = entries.encode_mini_sst(_segments(random))
    base = 64 * random.randrange(64, 256)
    found = entries.decode_mini_sst(bits, base, 4)
    address = base + 4 * random.randrange(16)
    digits = f"{bits:030b}"
    fields = [
        digits[a:b]
        for a, b in zip(
            (0, 5, 7, 11, 13, 17, 19, 23, 28), (5, 7, 11, 13, 17, 19, 23, 28, 30), strict=True
        )
    ]
    question = [
        f"A mini-SST entry owns the sixteen 4-byte words from {base:#x}. After its type it has:",
        "  first (back 5, perm 2), mid0 and mid1 (offset 4, perm 2 each),",
        "  last (offset 4, length 5, perm 2):",
        f"  {' '.join(fields)}",
        "`first` starts `back` words before the range, and `last` ends `length` words after it.",
        f"{_CODES} List its segments. What may be done at {address:#x}?",
    ]
    answer = [f"  {each.start:#x}..{each.end:#x}: {each.permission.label}" for each in found]
    (owner,) = (each for each in found if each.start <= address < each.end)
    start, end = answer[found.index(owner)].partition(":")[0].strip().split("..")
    result = ";".join(answer).strip().replace("  ", " ")
    answer += [f"{address:#x} has the permission {owner.permission.label}."]
    blanks = [
        Blank(f"The segment that holds {address:#x} starts at", start),
        Blank("and ends just before", end),
        Blank("Its permission (none, read or read-write)", owner.permission.label),
    ]
    return Problem(question, answer, f"{result}; {owner.permission.label} there", blanks)


def plb_tag(random: Random) -> Problem:
    base = 64 * random.randrange(64, 256)
    found = entries.decode_mini_sst(entries.encode_mini_sst(_segments(random)), base, 4)
    address = base + 4 * random.randrange(16)
    low = found[0].start
    high = found[-1].end
    start, size = widest_tag(address, low, high)
    question = [f"A miss at {address:#x} loads an entry that describes {low:#x}..{high:#x}."]
    question += ["A PLB tag is a naturally aligned block, whose low bits are don't-cares (x)."]
    answer, wider = [f"{start:#x}..{start + size:#x} lies within the entry."], address & -2 * size
    answer += [f"The next larger block, {wider:#x}..{wider + 2 * size:#x}, does not."]
    spare = size.bit_length() - 1
    tag = f"{start >> spare:0{16 - spare}b}{'x' * spare}"
    question += ["What is the widest tag that it can have, in 16 bits?"]
    return Problem(question, [*answer, f"The tag is {tag}."], tag, [Blank("The tag", tag)])


def permission_entries(random: Random) -> Problem:
    table = x86_table(has_permission_entries=True)
    base = random.randrange(1, 9) << 21
    field = 128 << 10
    edges = [base + field * each for each in sorted(random.sample(range(17), 4))]
    if random.randrange(4) == 0:
        edges[3] -= PAGE
    question = [
        f"Under DVM, a level-2 entry covers the 2 MB from {base:#x}. Identity-mapped there:"
    ]
    for start, end, level in zip(edges[::2], edges[1::2], (Access.READ, Access.WRITE), strict=True):
        table.set(0, start, end, level, 0)
        question.append(f"  {start:#x}..{end:#x}: {level.label}")
    (_, _, entry), *below = table.steps(0, base)[2:]
    question += ["Can one permission entry say that? If so, give its sixteen fields as -, r or w."]
    answer = [f"A field covers {field:#x} bytes. The edges are at fields"]
    answer += ["  " + ", ".join(f"{(edge - base) / field:g}" for edge in edges)]
    if below:
        answer += ["One is inside a field, so it takes a table of 4 KB pages."]
        return Problem(question, answer, "a table", [Blank(_FIELDS, "no")])
    fields = table.describe_entry(entry, 2)
    blank = Blank(_FIELDS, fields.split()[-1])
    return Problem(question, [*answer, f"So one entry does: {fields}."], fields, [blank])


def permission_entries_that_fit(random: Random) -> Problem:
    """The other answer is too easily guessed."""
    while (problem := permission_entries(random)).result == "a table":
        pass
    return problem
