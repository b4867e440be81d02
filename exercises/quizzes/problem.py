"""What every topic makes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Blank(NamedTuple):
    """One thing to type in, which a learning platform can mark."""

    prompt: str
    answer: str | int


class Problem(NamedTuple):
    question: list[str]
    answer: list[str]  # worked
    result: str  # what a marker looks for
    blanks: Sequence[Blank]
