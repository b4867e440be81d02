"""What every pane shares: the session, and what the user has picked out in it."""

from __future__ import annotations

from dataclasses import dataclass, field

from carat_sim.debugger import Block, CodeView, MemoryView, Session


@dataclass
class Focus:
    session: Session
    selected: int | None = None  # an allocation; until the user picks one, the newest
    offset: int = 0  # of the selected slot in it
    cursor: tuple[str, int] | None = None  # a source line, if not the running one
    problem: str = ""  # why the last step could not go on
    memory: MemoryView = field(init=False)
    code: CodeView = field(init=False)
    block: Block | None = field(init=False)

    def __post_init__(self) -> None:
        if self.session.selection[0]:
            self.selected, self.offset = self.session.selection
        self.look()

    def look(self) -> None:
        """Take fresh views, since the machine or the selection has changed."""
        self.memory, self.code = self.session.memory, self.session.code
        self.block = self.memory.block(self.selected) or self.memory.newest()
        if not self.block or self.block.id != self.selected:
            self.offset = 0

    @property
    def line(self) -> tuple[str, int] | None:
        has_ended = self.session.status is not None
        place = (has_ended and self.session.last_line) or self.code.location
        return self.cursor or ((place.file, place.line) if place else None)
