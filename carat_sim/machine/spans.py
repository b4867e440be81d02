"""The arithmetic of merged guards: the least and greatest value that a formula takes in a loop.

Values are signed and exact. If any operation could wrap, the span is None and its guard fails.
"""

from __future__ import annotations

Span = tuple[int, int] | None


def _fitting(low: int, high: int, bits: int) -> Span:
    return (low, high) if -(1 << bits - 1) <= low and high < 1 << bits - 1 else None


def operation(opcode: str, bits: int, a: Span, b: Span = (0, 0)) -> Span:
    if a is None or b is None:
        return None
    if opcode == "add":
        return _fitting(a[0] + b[0], a[1] + b[1], bits)
    if opcode == "sub":
        return _fitting(a[0] - b[1], a[1] - b[0], bits)
    if opcode == "shl":
        return (
            operation("mul", bits, a, (1 << b[0], 1 << b[1])) if 0 <= b[0] <= b[1] < bits else None
        )
    if opcode == "mul":
        corners = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
        return _fitting(min(corners), max(corners), bits)
    if opcode == "or":
        return _fitting(max(a[0], b[0]), a[1] + b[1], bits) if min(a[0], b[0]) >= 0 else None
    if opcode == "zext":
        return a if a[0] >= 0 else None
    return _fitting(*a, bits)  # sext and trunc keep any value that fits


def trips(
    predicate: str, bits: int, tested_first: bool, first: Span, step: Span, bound: Span
) -> Span:
    """The trip numbers of a loop that goes on while `first + step * trip <predicate> bound`."""
    if first is None or step is None or bound is None:
        return None
    start, stride, limit = first[0], step[0], bound[0]
    if (start, stride, limit) != (first[1], step[1], bound[1]) or stride == 0:
        return None
    if predicate == "ne":
        passes, leftover = divmod(limit - start, stride)
        if leftover or passes < 0:
            return None
    elif (predicate[1] == "l") != (stride > 0):
        return None
    else:
        limit += (predicate[2] == "e") * (1 if stride > 0 else -1)
        passes = max(0, -((start - limit) // stride))
    last = start + stride * passes  # the value that fails the test
    if not _fitting(last, last, bits) or (predicate[0] == "u" and min(start, bound[0], last) < 0):
        return None
    return 0, max(0, passes - tested_first)
