"""Keeping the records of `assignments.py` true while LLVM rotates loops.

A *peg* is an instruction that does nothing, and is there only during that pass.

- Rotation copies a loop's top block for its first trip, but of the records there it copies only
  those that follow an instruction that it hoists. So each of those gets a peg.
- It may move a short last block above the exit test, where that block's records would be wrong for
  the way out. So a pair of pegs shows where the block has gone.
"""

from __future__ import annotations

import re
from itertools import count

_LABEL = re.compile(r"^([\w.]+):", re.MULTILINE)
_PEG = re.compile(r"^  %carat\.peg\.[\w.]+ = .*\n", re.MULTILINE)
_PHI = re.compile(r"^  (%[\w.]+) = phi (.*)", re.MULTILINE)
_RECORD = re.compile(r"^    #dbg_value\(\w+ (\S+), (!\d+),.*\n", re.MULTILINE)
# A block that only jumps on. Nothing may come before a phi or a landing pad.
_PLAIN_BLOCK = re.compile(r"(.*\n)((?:(?!.* = (?:phi|landingpad) ).+\n)*?)  br label %([\w.]+)")
_ABOVE_THE_TEST = re.compile(
    r"^  %carat\.peg\.start(\d+) .*\n(?:(?!  br ).+\n)*?  %carat\.peg\.end\1 .*\n(?=  br i1 )",
    re.MULTILINE,
)


def _peg(name: str) -> str:
    return f"  %carat.peg.{name} = trunc i64 0 to i32\n"


def with_pegs(function: str) -> str:
    """A loop's top block is one that it, or a later block, jumps to."""
    parts = _LABEL.split(function)  # the heading, and then each label and its block
    places = {parts[at - 1]: at for at in range(2, len(parts), 2)}
    numbers, targets = count(), set()
    for label, at in reversed(places.items()):
        block = parts[at]
        targets.update(re.findall(r"label %([\w.]+)", block))
        if label in targets:
            block = re.sub("(?=    #dbg_value)", lambda _: _peg(f"top{next(numbers)}"), block)
        elif (plain := _PLAIN_BLOCK.match(block)) and places.get(plain[3], at) < at:
            jump = block[plain.end(2) :]
            block = plain[1] + _peg(f"start{at}") + plain[2] + _peg(f"end{at}") + jump
        parts[at] = f":{block}"
    return "".join(parts)


def without_pegs(function: str) -> str:
    """A record above the test can go if a phi says the same at the top of the next trip."""
    incoming = {name: re.findall(r"\[ (\S+), %", values) for name, values in _PHI.findall(function)}
    said_again = {
        (value, variable)
        for phi, variable in _RECORD.findall(function)
        for value in incoming.get(phi, ())
    }

    def trimmed(block: re.Match[str]) -> str:
        return _RECORD.sub(lambda each: "" if each.groups() in said_again else each[0], block[0])

    return _PEG.sub("", _ABOVE_THE_TEST.sub(trimmed, function))
