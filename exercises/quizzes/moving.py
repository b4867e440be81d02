"""Problems on moves. The simulator's own kernel works out each answer."""

from __future__ import annotations

import tempfile
from functools import lru_cache
from pathlib import Path
from random import Random

import carat_sim
from carat_sim import Config, Program, Simulator
from carat_sim.debugger import Session
from carat_sim.machine.pointers import PAGE
from exercises.quizzes.problem import Blank, Problem

_MOST_PAGES = 3  # as in lab 2
_NAMES = "ABCDEFGH"


@lru_cache(maxsize=2)
def _compiled(source: str) -> Program:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "quiz.c")).write_text(source, encoding="utf-8")
        flags = ["-include", "stdlib.h", f"-ffile-prefix-map={folder}/="]
        return carat_sim.load(path, cflags=flags)


def _expansion(sizes: list[int], freed: list[int], random: Random) -> Problem:
    simulator = Simulator(_compiled("int main(void) { for (;;); }"), Config(memory="1M"))
    allocator = simulator._kernel.allocator
    made = [allocator.allocate(1, "heap", size) for size in sizes]
    for index in freed:
        allocator.free(made[index])
    heap = (each for each in simulator.allocations() if each.kind == "heap")
    blocks = dict(zip(_NAMES, sorted(heap, key=lambda each: each.address), strict=False))
    asked = random.choice(list(blocks.values())).address
    move = simulator.move(asked)
    assert move.source
    names = {block.id: name for name, block in blocks.items()}

    question = ["Pages are 0x1000 bytes. The heap has these blocks, each up to its end:"]
    question += (f"  {n}: {b.address:#x}..{b.address + b.size + 8:#x}" for n, b in blocks.items())
    question += [f"The kernel asks to move the page that holds {asked:#x}. What must move?"]
    answer = [f"Start with the page {asked & -PAGE:#x}..{(asked & -PAGE) + PAGE:#x}."]
    answer += (
        f"{names[e.id]} crosses an edge, so the range grows over it." for e in move.straddlers
    )
    moved = ", ".join(names[each.id] for each in move.allocations)
    edges = f"No block crosses {move.source.start:#x} or {move.source.stop:#x}"
    prompt = f"The blocks, as A, B, C; or refused, if they take over {_MOST_PAGES} pages"
    if (pages := len(move.source) // PAGE) <= _MOST_PAGES:
        return Problem(
            question, [*answer, f"{edges}: {moved} move."], moved, [Blank(prompt, moved)]
        )
    answer += [f"{edges}: {moved} would have to move."]
    answer += [f"That is {pages} pages, so a kernel with lab 2's limit of {_MOST_PAGES} refuses."]
    return Problem(question, answer, "refused", [Blank(prompt, "refused")])


def page_expansion(random: Random) -> Problem:
    return _expansion([random.choice([1272, 1528, 2296, 2552, 2808]) for _ in range(6)], [], random)


def page_expansion_with_holes(random: Random) -> Problem:
    """How many blocks move is chosen first, so that no one answer is likely. With 0, it refuses."""
    wanted = random.choice([0, 2, 3, 4, 5, 6, 7])
    while True:
        sizes = [64 * random.randint(10, 34) - 8 for _ in range(10)]
        problem = _expansion(sizes, random.sample(range(10), 2), random)
        if sum(name in problem.result for name in _NAMES) == wanted:
            break
    problem.question.append(f"It refuses a move of more than {_MOST_PAGES} pages.")
    return problem


def patching(random: Random) -> Problem:
    stores = [
        f"{holder} = {random.choice('abc')} + {random.choice([0, 0, 1, 3, 4])};"
        for holder in ("a[0]", "b[1]", "b[2]", "c[3]", "root")
    ]
    source = ["void *root; int main(void) {", *(f"void **{n} = malloc(32);" for n in "abc")]
    session = Session(_compiled("\n".join([*source, *stores, "for (;;); }"])))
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

    question = ["Memory has these allocations:"]
    question += (f"  {names[n]}: {b.size} bytes at {b.address:#x}" for n, b in blocks.items())
    question += ["These slots hold pointers:"]
    question += (f"  {e.address:#x} holds {e.value:#x}, made from {names[e.target]}" for e in links)
    question += [f"{names[chosen.id]} moves to {move.target.start:#x}. Where is each pointer then,"]
    question += ["and what does it hold?"]
    answer = [f"Add {move.target.start - chosen.address:#x} to each pointer made from it, even one"]
    answer += ["just past its end. Slots inside it move with it."]
    after = [link for each in blocks for link in session.memory.pointers_from(each, 9)]
    answer += (f"  {link.address:#x} holds {link.value:#x}" for link in after)
    blanks = []
    for number, link in enumerate(after, 1):
        blanks.append(Blank(f"Pointer {number} of the list is at", f"{link.address:#x}"))
        blanks.append(Blank("and holds", hex(link.value)))
    result = ", ".join(f"{each.address:#x}: {each.value:#x}" for each in after)
    return Problem(question, answer, result, blanks)
