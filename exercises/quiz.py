"""Pencil-and-paper problems from a seed. The simulator's own parts work out each answer."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random

import carat_sim
from carat_sim import Program, Simulator
from carat_sim.debugger import Session
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.protection.mondrian import entries
from carat_sim.protection.mondrian.entries import Segment, widest_tag
from carat_sim.protection.paging import page_table

Problem = tuple[list[str], list[str]]  # the lines of the question, and of the worked answer
_CODES = "Permissions are 0 for none, 1 for read and 2 for read-write."


def _compiled(lines: list[str]) -> Program:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "quiz.c")).write_text("\n".join(lines), encoding="utf-8")
        return carat_sim.load(
            path, cflags=["-include", "stdlib.h", f"-ffile-prefix-map={folder}/="]
        )


def page_expansion(random: Random) -> Problem:
    sizes = [random.choice([1272, 1528, 2296, 2552, 2808]) for _ in range(6)]
    calls = " ".join(f"malloc({size});" for size in sizes)
    simulator = Simulator(_compiled([f"int main(void) {{ {calls} for (;;); }}"]))
    simulator.run(len(sizes))
    heap = (each for each in simulator.allocations() if each.kind == "heap")
    blocks = dict(zip("ABCDEF", sorted(heap, key=lambda each: each.address), strict=True))
    asked = random.choice(list(blocks.values())).address
    move = simulator.move(asked)
    assert move.source
    names = {block.id: name for name, block in blocks.items()}
    question = [f"  {n}: {b.address:#x}..{b.address + b.size + 8:#x}" for n, b in blocks.items()]
    question += [f"The kernel asks to move the page that holds {asked:#x}. What must move?"]
    answer = [f"Start with the page {asked & -PAGE:#x}..{(asked & -PAGE) + PAGE:#x}."]
    answer += (
        f"{names[e.id]} crosses an edge, so the range grows over it." for e in move.straddlers
    )
    moved = ", ".join(names[each.id] for each in move.allocations)
    answer += [f"No block crosses {move.source.start:#x} or {move.source.stop:#x}: {moved} move."]
    return [
        "Pages are 0x1000 bytes. The heap has these blocks, each up to its end:",
        *question,
    ], answer


def patching(random: Random) -> Problem:
    stores = [
        f"{holder} = {random.choice('abc')} + {random.choice([0, 0, 1, 3, 4])};"
        for holder in ("a[0]", "b[1]", "b[2]", "c[3]", "root")
    ]
    source = ["void *root; int main(void) {", *(f"void **{n} = malloc(32);" for n in "abc")]
    session = Session(_compiled([*source, *stores, "for (;;); }"]))
    for _ in range(60):
        session.step()
    memory = session.memory
    blocks = {
        b.id: b for b in memory.blocks(0, memory.count) if b.kind == "heap" or b.name == "root"
    }
    names = dict(zip(blocks, ["root", "A", "B", "C"], strict=True))
    links = [link for each in blocks for link in memory.pointers_from(each, 9)]
    chosen = blocks[random.choice(links).target]
    session.begin_move(chosen.address, "allocation")
    assert session.move
    move = session.move.finish()
    assert move.target
    question = [f"  {names[n]}: {b.size} bytes at {b.address:#x}" for n, b in blocks.items()]
    question += ["These slots hold pointers:"]
    question += (f"  {e.address:#x} holds {e.value:#x}, made from {names[e.target]}" for e in links)
    question += [f"{names[chosen.id]} moves to {move.target.start:#x}. Where is each pointer then,"]
    answer = [f"Add {move.target.start - chosen.address:#x} to each pointer made from it, even one"]
    answer += ["just past its end. Slots inside it move with it."]
    after = (link for each in blocks for link in session.memory.pointers_from(each, 9))
    answer += (f"  {link.address:#x} holds {link.value:#x}" for link in after)
    return ["Memory has these allocations:", *question, "and what does it hold?"], answer


def guard_placement(random: Random) -> Problem:
    body = ["a[i] = i;", "sum += *p;", "sum += a[b[i]];", "*p = sum;", "sum += b[2 * i];"]
    body += ["sum += p[1];", "if (i & 1) b[i] = 0;"]
    lines = [
        "int main(int n, char **argv) {",
        "    int *a = malloc(99), *b = malloc(99), *p = malloc(8), sum = 0;",
    ]
    lines += [
        f"    {random.choice(['p[0] = 1;', 'sum = 1;'])}",
        "    for (int i = 0; i < n; i++) {",
    ]
    lines += [
        *(f"        {each}" for each in random.sample(body, 3)),
        "    }",
        "    return sum;",
        "}",
    ]
    rows = carat_sim.explain(_compiled(lines)).partition("\n\n")[0].splitlines()
    question = [f"{number:>3}  {line}" for number, line in enumerate(lines, 1)]
    question += ["Is the guard of each load and store untouched, hoisted, merged or removed?"]
    return question, [row for row in rows if " call " not in row]


def page_walk(random: Random) -> Problem:
    table = page_table.PageTable()
    address = random.randrange(1 << 47)
    for page in (address & -PAGE, (address & -PAGE) ^ PAGE, (address & -PAGE) ^ 1 << 21):
        table.set(page, page + PAGE, Access.WRITE, random.randrange(16, 4096) * PAGE - page)
    words = [table.memory.peek(slot, 8) for slot in range(PAGE, table.memory.raw.size, 8)]
    question = [f"An x86-64 page table has its root at {table.root:#x}. Its entries are:"]
    question += (f"  {PAGE + 8 * at:#x}: {word:#x}" for at, word in enumerate(words) if word)
    question += ["Each level takes 9 bits, entries are 8 bytes, and their low 12 bits are flags."]
    answer, base = [], table.root
    for level, slot, entry in table.walk(address):
        told = page_table.describe_entry(entry, level)
        answer.append(
            f"Level {level}: index {(slot - base) // 8:#x}, so {slot:#x}, which says {told}."
        )
        base = entry & page_table.FRAME
    answer.append(f"Add the offset: {base + address % PAGE:#x}.")
    return [*question, f"What is the physical address of {address:#x}?"], answer


def _segments(random: Random) -> list[Segment]:
    edges = [
        -random.randrange(20),
        *sorted(random.sample(range(1, 16), 3)),
        random.randrange(17, 40),
    ]
    first = random.randrange(3)
    return [Segment(edges[i], edges[i + 1], Access((first + i) % 3)) for i in range(4)]


def mini_sst(random: Random) -> Problem:
    bits, base = entries.encode_mini_sst(_segments(random)), 64 * random.randrange(64, 256)
    found, address = entries.decode_mini_sst(bits, base, 4), base + 4 * random.randrange(16)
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
    return question, [*answer, f"{address:#x} has the permission {owner.permission.label}."]


def plb_tag(random: Random) -> Problem:
    base = 64 * random.randrange(64, 256)
    found = entries.decode_mini_sst(entries.encode_mini_sst(_segments(random)), base, 4)
    address, low, high = base + 4 * random.randrange(16), found[0].start, found[-1].end
    start, size = widest_tag(address, low, high)
    question = [f"A miss at {address:#x} loads an entry that describes {low:#x}..{high:#x}."]
    question += ["A PLB tag is a naturally aligned block, whose low bits are don't-cares (x)."]
    answer, wider = [f"{start:#x}..{start + size:#x} lies within the entry."], address & -2 * size
    answer += [f"The next larger block, {wider:#x}..{wider + 2 * size:#x}, does not."]
    spare = size.bit_length() - 1
    answer += [f"The tag is {start >> spare:0{16 - spare}b}{'x' * spare}."]
    return [*question, "What is the widest tag that it can have, in 16 bits?"], answer


def permission_entries(random: Random) -> Problem:
    table = page_table.PageTable(has_permission_entries=True)
    base, field = random.randrange(1, 9) << 21, 128 << 10
    edges = [base + field * each for each in sorted(random.sample(range(17), 4))]
    edges[3] -= PAGE * (random.randrange(4) == 0)
    question = [
        f"Under DVM, a level-2 entry covers the 2 MB from {base:#x}. Identity-mapped there:"
    ]
    for start, end, level in zip(edges[::2], edges[1::2], (Access.READ, Access.WRITE), strict=True):
        table.set(start, end, level, 0)
        question.append(f"  {start:#x}..{end:#x}: {level.label}")
    (_, _, entry), *below = table.walk(base)[2:]
    question += ["Can one permission entry say that? If so, give its sixteen fields as -, r or w."]
    answer = [f"A field covers {field:#x} bytes. The edges are at fields"]
    answer += ["  " + ", ".join(f"{(edge - base) / field:g}" for edge in edges)]
    if below:
        return question, [*answer, "One is inside a field, so it takes a table of 4 KB pages."]
    return question, [*answer, f"So one entry does: {page_table.describe_entry(entry, 2)}."]


TOPICS: dict[str, Callable[[Random], Problem]] = {
    "page-expansion": page_expansion,
    "patching": patching,
    "guard-placement": guard_placement,
    "page-walks": page_walk,
    "mini-sst": mini_sst,
    "plb-tags": plb_tag,
    "permission-entries": permission_entries,
}
