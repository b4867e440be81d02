"""The submission that is being checked, for a lab's tests to call."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from exercises.submission import Submission, Wrong

current: ContextVar[Submission] = ContextVar("submission")


def student(function: str, *arguments: Any) -> Any:
    """Call a function of the submission that is being checked."""
    return current.get()(function, *arguments)


def start_afresh() -> None:
    """Make the student's code lose whatever it has kept anywhere."""
    current.get().start_afresh()


@contextmanager
def plugged_in(submission: Submission) -> Iterator[None]:
    token = current.set(submission)
    try:
        yield
    finally:
        current.reset(token)
        submission.close()


@contextmanager
def shaped(expected: str, answer: object) -> Iterator[None]:
    """Around code that takes an answer apart."""
    try:
        yield
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
        raise Wrong(f"expected {expected}, but got {repr(answer)[:200]}") from None
