"""The guided tour. A chapter only sets a real run up; the user's keys do the rest."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import carat_sim
from carat_sim.debugger import Pair, Session


@dataclass(frozen=True)
class Chapter:
    title: str
    example: str
    text: str
    config: carat_sim.Config = field(default_factory=carat_sim.Config)
    moves_ahead: int = 0  # for a program that asks for its own moves; others stop once they print
    beside: str = ""  # a second back end

    def opened(self) -> Session | Pair:
        if not self.beside:
            return self.session()
        return Pair(
            self.session(), replace(self, config=carat_sim.Config(backend=self.beside)).session()
        )

    def session(self) -> Session:
        session = Session(carat_sim.load(f"example:{self.example}"), self.config)
        for _ in range(self.moves_ahead):
            session.step("move")
        while not self.moves_ahead and not session.transcript:
            session.step()
        return session


CHAPTERS = (
    Chapter(
        "A first move",
        "ring",
        "Three items point to each other by physical address. Press m to move their page, then s "
        "for each step.",
    ),
    Chapter(
        "A move that must grow",
        "list",
        "One node lies across two pages, and cannot be cut. Press m, then s, and read Negotiate.",
    ),
    Chapter(
        "A missed pointer",
        "stale",
        "The paper tracks only stores of pointer type, and a struct copy is not one. Press s "
        "through the move, then c.",
        carat_sim.Config(settings={"carat.tracking": "paper"}),
        moves_ahead=1,
    ),
    Chapter(
        "A pin",
        "pinned",
        "This program has hashed an address, which no patch can follow. Press s to see the veto.",
        moves_ahead=2,
    ),
    Chapter(
        "The same move under paging",
        "ring",
        "The first program again. Press m, then s: no pointer changes. Press 7 for the run's "
        "costs, where the shootdown is under protection.",
        carat_sim.Config(backend="paging"),
    ),
    Chapter(
        "Side by side",
        "ring",
        "Press m, then s to the end: patches on the left, a new frame on the right, costs above.",
        beside="paging",
    ),
)
