"""Events: what the machine tells whoever is listening."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from carat_sim.config import choose

KINDS = (
    "allocate", "free", "escape", "pin", "move", "protect", "compact", "thread", "fault", "exit",
    "phase", "finding",
)  # fmt: skip


@dataclass(frozen=True)
class Event:
    kind: str
    instruction: int  # how many instructions had completed
    data: dict[str, Any]


class Events:
    def __init__(self) -> None:
        self.wanted: set[str] = set()  # hot paths test this before they build an event
        self.now: Callable[[], int] = int
        self.on_change: Callable[[], None] = lambda: None  # of what is wanted
        self._listeners: list[tuple[Callable[[Event], object], frozenset[str]]] = []

    def subscribe(
        self, listener: Callable[[Event], object], kinds: Iterable[str]
    ) -> Callable[[], None]:
        entry = listener, frozenset(choose("event", kind, KINDS) for kind in kinds)
        self._listen([*self._listeners, entry])
        return lambda: self._listen([each for each in self._listeners if each is not entry])

    def _listen(self, listeners: list[tuple[Callable[[Event], object], frozenset[str]]]) -> None:
        self._listeners = listeners
        self.wanted = {kind for _, kinds in listeners for kind in kinds}
        self.on_change()

    def emit(self, kind: str, /, **data: object) -> None:
        if kind in self.wanted:
            event = Event(kind, self.now(), data)
            for listener, kinds in self._listeners:
                if kind in kinds:
                    listener(event)
