"""What every topic makes."""

from __future__ import annotations

from typing import NamedTuple


class Problem(NamedTuple):
    question: list[str]
    answer: list[str]  # worked
    result: str  # what a marker looks for
