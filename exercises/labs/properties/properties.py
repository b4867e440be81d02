"""Lab 11: properties of a move. README.md explains it."""

from collections.abc import Callable
from typing import Any

from hypothesis import given
from hypothesis import strategies as st

Block = dict[str, Any]  # {"words": [7, (0, 8)], "align": 16, "pinned": False}
Heap = list[tuple[int, list[int]]]  # each block's address, and its words
Move = Callable[[list[Block], int], tuple[Heap, Heap]]


@given(number=st.integers(0, 255))
def test_the_chosen_block_moves(move: Move, number: int) -> None:
    """A start, which catches none of them. Change it, and add more."""
    before, after = move([{"words": [number], "align": 16, "pinned": False}], 0)
    assert after[0][0] != before[0][0]
