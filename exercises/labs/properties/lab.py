"""The tests of lab 11."""

from __future__ import annotations

from random import Random
from typing import Any

from carat_sim import Config, Simulator, load
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.memory.flat import FlatSpace
from carat_sim.kernel.moves.mover import Mover
from carat_sim.kernel.moves.phases import Request
from carat_sim.machine.pointers import NULL
from carat_sim.runtime.allocations import Allocation
from carat_sim.runtime.escapes import EscapePatches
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
        is_pinned, align_bits = block.is_pinned, block.raw.align_bits
        if self.phases[self.phase] == "negotiate":
            block.raw.is_pinned = is_pinned and not (self.bug == "pin" and block.align == 64)
            block.raw.align_bits = 4 if self.bug == "align" else align_bits
        phase = super().advance()
        block.raw.is_pinned, block.raw.align_bits = is_pinned, align_bits
        if phase == "find":
            self.escapes = EscapePatches.of(
                each
                for number, each in enumerate(self.escapes)
                if not {
                    "inner": block.address <= each.slot < block.end,
                    "end": each.old.address >= block.end,
                    "many": number >= 3,
                }.get(self.bug)
            )
        if phase == "copy" and self.bug == "tail" and block.size > 32 and block.size % 16:
            self._space.forget(1, block.end - 8, 8, zero=True)
        return phase


def _build(kernel: Kernel, blocks: list[dict[str, Any]]) -> list[Allocation]:
    made = []
    for each in blocks:
        if not 1 <= len(each["words"]) <= 8 or each["align"] not in (16, 64) or len(blocks) > 6:
            raise Wrong(f"the block {each} is outside the limits in README.md")
        made.append(kernel.allocator.allocate(1, "heap", 8 * len(each["words"]), each["align"]))
        if each["pinned"]:
            kernel.table.observe(made[-1].pointer, "the test says so")
    for block, each in zip(made, blocks, strict=True):
        for index, word in enumerate(each["words"]):
            limit, value = (255, word) if isinstance(word, int) else (made[word[0]].size, word[1])
            if not 0 <= value <= limit:
                raise Wrong(f"the word {word} is outside the limits in README.md")
            base = NULL if isinstance(word, int) else made[word[0]].pointer
            kernel.escapes.store(block.address + 8 * index, base + value)
    return made


def _first_failure(bug: str, padding: int) -> object:
    """Padding shifts the heap, so that no test can know an address in advance."""
    kernel = Simulator(load("example:hello"), Config(memory="1M"))._kernel
    kernel.allocator.allocate(1, "heap", 64 * padding + 8)

    def move(blocks: list[dict[str, Any]], chosen: int) -> tuple[Any, Any]:
        def heap() -> list[tuple[int, list[int]]]:
            return [
                (b.address, list(memoryview(kernel.space.peek(b.address, b.size)).cast("Q")))
                for b in made
            ]

        made = _build(kernel, blocks)
        before = heap()
        request = Request("allocation", made[chosen].address, "lab")
        assert isinstance(kernel.space, FlatSpace)
        mover = _Mover(kernel.allocator, kernel.space, kernel.contexts, kernel.names, {}, request)
        mover.bug, mover.block = bug, made[chosen]
        mover.finish()
        after = heap()
        for each in made:
            kernel.allocator.free(each)
        return before, after

    return student("first_failure", move)


def _caught(random: Random) -> set[str]:
    """The true mover is hidden among the others, so that failing blindly earns nothing."""
    movers = list(enumerate(["", *_BUGS, "", ""]))
    caught = set()
    for padding, bug in random.sample(movers, len(movers)):
        if failure := _first_failure(bug, padding):
            if not bug:
                raise Wrong(f"with the true mover, {str(failure)[:800]}")
            caught.add(bug)
    return caught


def _missed(caught: set[str]) -> str:
    return "\n".join(f"Not caught: {told}." for bug, told in _BUGS.items() if bug not in caught)


def catches_half(random: Random) -> None:
    if 2 * len(caught := _caught(random)) < len(_BUGS):
        raise Wrong(f"your tests catch only {len(caught)} of the broken movers\n{_missed(caught)}")


def catches(random: Random) -> Outcome:
    caught = _caught(random)
    return Outcome(len(caught) / len(_BUGS), _missed(caught))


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
        Check("the true mover passes, and three others fail", 4, catches_half),
        Check("broken movers fail", 6, catches, needs=1),
    ),
    runs=[Run("ring", ("example:ring",), Config(move_every=48))],
    seconds=10,
    preamble=_PREAMBLE,
)
