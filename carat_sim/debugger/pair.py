"""One program under two back ends, in lock-step by the program's own instructions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from carat_sim.config import Config
from carat_sim.debugger.history import Mark, Moment
from carat_sim.debugger.replay import Work, finish
from carat_sim.debugger.session import Session
from carat_sim.errors import UsageError
from carat_sim.kernel.checker.findings import Finding
from carat_sim.simulator.setup import settings_of

# The phases of every kind of move, in one order. Those of a rank happen together.
_RANKS = {
    "request": 0, "stop": 1, "negotiate": 2, "find": 3, "patch escapes": 4, "patch registers": 5,
    "copy": 6, "remap": 6, "share pages": 6, "resume": 7,
}  # fmt: skip


def _rank(session: Session) -> int:
    """Of its last tick."""
    return _RANKS[session.move.phase or "request"] if session.move else len(_RANKS)


def _is_moving(session: Session) -> bool:
    return bool(session.move and not session.move.finished)


def _cause(session: Session) -> str:
    return session.move.cause if session.move else ""


def _next_rank(session: Session) -> int:
    assert session.move
    return _RANKS[session.move.next_phase]


class Pair:
    def __init__(self, left: Session, right: Session) -> None:
        self.left, self.right = self.sides = left, right
        right.share_stops(left)
        right.expressions = left.expressions

    @staticmethod
    def in_step(config: Config) -> Config:
        """With modelled clocks, a program that reads the time would take two different paths."""
        if settings_of(config)["kernel.clock"] != "auto":
            return config
        return replace(config, settings={**config.settings, "kernel.clock": "instructions"})

    def step(self, by: str = "tick", backwards: bool = False) -> None:
        finish(self.stepping(by, backwards))

    def stepping(self, by: str = "tick", backwards: bool = False) -> Work:
        if by in ("tick", "phase"):
            return self._back(by) if backwards else self._on(by)
        # A side that has ended, perhaps by a fault, stays there while the other goes on.
        leader = max(self.sides, key=lambda each: (each.moment.instruction, each.status is None))
        return self._led(leader, leader.stepping(by, backwards))

    def going_to(self, place: Moment | Mark) -> Work:
        return self._led(self.left, self.left.going_to(place))

    def going_to_cause(self, finding: Finding | None = None) -> Work:
        leader = self.left if self.left.findings else self.right
        return self._led(leader, leader.going_to_cause(finding))

    def _on(self, by: str) -> Work:
        if moving := list(filter(_is_moving, self.sides)):
            first = min(map(_next_rank, moving))
            for each in [each for each in moving if _next_rank(each) == first]:
                yield from each.stepping(by)
            return
        before = [each.moment for each in self.sides]
        for each in self.sides:
            yield from each.stepping(by)
        for each, other, moment in zip(self.sides, self.sides[::-1], before, strict=True):
            if other.move and each.moment.instruction > other.moment.instruction:
                yield from each.going_to(moment)  # it waits for the other's move

    def _back(self, by: str) -> Work:
        now = max(each.moment.instruction for each in self.sides)
        level = [each for each in self.sides if each.moment.instruction == now]
        if within := [each for each in level if each.moment.tick]:
            longest = max(within, key=lambda each: (_is_moving(each), each.moment.tick))
            together = [each for each in within if _cause(each) == _cause(longest)]
            last = max(map(_rank, together))
            level = [each for each in together if _rank(each) == last]
        for each in level:
            yield from each.stepping(by, backwards=True)

    def _led(self, leader: Session, work: Work) -> Work:
        """The other keeps up as the leader goes, so that a pause finds them level."""
        other = self.right if leader is self.left else self.left
        had_ended = other.status is not None
        for _ in work:
            if leader.moment.instruction > other.moment.instruction:
                finish(other.going_to(Moment(leader.moment.instruction)))
            if other.status is not None and not had_ended:
                break
            yield
        now = Moment(leader.moment.instruction)
        yield from other.going_to(now)
        if other.moment < now and not had_ended:
            yield from leader.going_to(Moment(other.moment.instruction))
        elif leader.moment.tick:
            yield from other.stepping()
            if other.moment.instruction > now.instruction:
                yield from other.going_to(now)

    def begin_move(self, identity: int) -> None:
        self._request(identity, Session.begin_move)

    def swap_out(self, identity: int) -> None:
        self._request(identity, Session.swap_out)

    def _request(self, identity: int, ask: Callable[[Session, int], object]) -> None:
        """Ask each side about its own address of one allocation."""
        blocks = [each.memory.block(identity) for each in self.sides]
        if not all(blocks) or any(each.status is not None for each in self.sides):
            raise UsageError("that allocation must be alive, in two runs that have not ended")
        if any(map(_is_moving, self.sides)):
            raise UsageError("a move is under way; finish it, or step back out of it")
        for side, block in zip(self.sides, filter(None, blocks), strict=True):
            ask(side, block.address + (block.size - 1 if block.kind == "stack" else 0))
