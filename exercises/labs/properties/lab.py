"""The tests of lab 11."""

from __future__ import annotations

from random import Random
from typing import Any

from carat_sim import Config, Simulator, load
from carat_sim.kernel.memory import allocator
from carat_sim.kernel.moves.mover import Mover
from carat_sim.kernel.moves.negotiation import Request
from carat_sim.kernel.system import System
from carat_sim.runtime.allocations import Allocation, Pin
from exercises.kit import (
    Check,
    Lab,
    Outcome,
    Run,
    Wrong,
    student,
)

_BUGS = {
    "inner": "one forgets about slots in the block that is moving",
    "end": "one decides by a pointer's value, and not by its owner",
    "many": "one can only keep so many escapes in mind",
    "tail": "one does not always copy all that it should",
    "pin": "one does not always respect a pin",
    "align": "one is careless about where it puts a block",
}
_PREAMBLE = """
from hypothesis import HealthCheck, Phase, settings
settings.register_profile("lab", max_examples=100, derandomize=True, database=None, deadline=None,
    phases=[Phase.explicit, Phase.generate], suppress_health_check=list(HealthCheck))
settings.load_profile("lab")

def first_failure(module, move):
    for name, test in list(vars(module).items()):
        if name.startswith("test_"):
            try:
                test(move)
            except AssertionError as error:
                return f"{name} fails: {error} " + " ".join(getattr(error, "__notes__", []))
"""


class _Mover(Mover):
    bug: str
    block: Allocation

    def advance(self) -> str:
        block = self.block
        pin, align = block.pin, block.align
        block.pin = None if self.bug == "pin" and align == 64 else pin
        block.align = 16 if self.bug == "align" else align
        phase = super().advance()
        block.pin, block.align = pin, align
        if phase == "find":
            self.escapes = [
                each
                for number, each in enumerate(self.escapes)
                if not {
                    "inner": block.address <= each.slot < block.end,
                    "end": each.old >= block.pointer + block.size,
                    "many": number >= 3,
                }.get(self.bug)
            ]
        if phase == "copy" and self.bug == "tail" and block.size > 32 and block.size % 16:
            self.system.forget(block.end - 8, 8, zero=True)
        return phase


def _build(system: System, blocks: list[dict[str, Any]]) -> list[Allocation]:
    made = []
    for each in blocks:
        if not 1 <= len(each["words"]) <= 8 or each["align"] not in (16, 64) or len(blocks) > 6:
            raise Wrong(f"the block {each} is outside the limits in README.md")
        made.append(
            allocator.allocate(
                system, system.processes[1], "heap", 8 * len(each["words"]), each["align"]
            )
        )
        made[-1].pin = Pin("the test says so", 1, ()) if each["pinned"] else None
    for block, each in zip(made, blocks, strict=True):
        for index, word in enumerate(each["words"]):
            limit, value = (255, word) if isinstance(word, int) else (made[word[0]].size, word[1])
            if not 0 <= value <= limit:
                raise Wrong(f"the word {word} is outside the limits in README.md")
            base = 0 if isinstance(word, int) else made[word[0]].pointer
            system.escapes.escape(block.address + 8 * index, base + value)
    return made


def _first_failure(bug: str) -> object:
    system = Simulator(load("example:hello"), Config(memory="1M"))._system

    def move(blocks: list[dict[str, Any]], chosen: int) -> tuple[Any, Any]:
        def heap() -> list[tuple[int, list[int]]]:
            return [
                (b.address, list(memoryview(system.peek(b.address, b.size)).cast("Q")))
                for b in made
            ]

        made = _build(system, blocks)
        before, mover = heap(), _Mover(system, Request("allocation", made[chosen].address, "lab"))
        mover.bug, mover.block = bug, made[chosen]
        mover.finish()
        after = heap()
        for each in made:
            allocator.free(system, each)
        return before, after

    return student("first_failure", move)


def passes(random: Random) -> None:
    if failure := _first_failure(""):
        raise Wrong(f"with the true mover, {str(failure)[:800]}")
    if not any(_first_failure(bug) for bug in _BUGS):
        raise Wrong("your tests pass the true mover, but they pass every broken one too")


def catches(random: Random) -> Outcome:
    """The true mover is hidden among the others, so that failing blindly earns nothing."""
    bugs = random.sample(["", *_BUGS], 1 + len(_BUGS))
    caught = {bug for bug in bugs if _first_failure(bug)}
    if "" in caught:
        raise Wrong("your tests fail the true mover, so their failures say nothing")
    missed = [f"Not caught: {told}." for bug, told in _BUGS.items() if bug not in caught]
    return Outcome(len(caught) / len(_BUGS), "\n".join(missed))


LAB = Lab(
    11,
    "Catch broken movers with properties",
    hints=(
        "Draw the sizes first, with @st.composite, so that each pointer can fit its target.",
        "You know what every word should hold afterwards: a number, or its target's new address "
        "plus the offset. Check them all, and the address of a pinned block too.",
        "Make the corners likely: sample offsets from [0, size], and make half the words pointers.",
    ),
    tests=(
        Check("the true mover passes, and not every other", 4, passes),
        Check("broken movers fail", 6, catches),
    ),
    runs=[Run("ring", ("example:ring",), Config(move_every=48))],
    seconds=10,
    preamble=_PREAMBLE,
)
