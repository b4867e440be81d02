"""The application: it opens a session, the menu or the tour."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from textual.app import App, SystemCommand
from textual.screen import Screen

from carat_sim import CaratSimError
from carat_sim.debugger import Session
from visualize.tui.commands import commands_of
from visualize.tui.dialogs import TOUR, Menu
from visualize.tui.machine import Machine
from visualize.tui.tour import CHAPTERS


class CaratSim(App[None]):
    TITLE = "carat-sim"
    CSS_PATH = "app.tcss"

    def __init__(
        self,
        session: Session | None = None,
        until: str | None = None,
        examples: Mapping[str, str] | None = None,
        open_example: Callable[[str], Session] | None = None,
    ) -> None:
        super().__init__()
        self._first, self._until = session, until
        self._examples, self._open_example = examples or {}, open_example
        self._chapter: int | None = None

    async def on_mount(self) -> None:
        if self._first:
            await self._open(self._first)
        else:
            await self.push_screen(Menu(self._examples), self._chosen)

    async def _open(self, session: Session, banner: str = "") -> None:
        await self.push_screen(screen := Machine(session, banner or session.notice))
        if self._until and not banner:
            screen.action_step(self._until, backwards=False)

    async def _chosen(self, name: str | None) -> None:
        try:
            if name == TOUR:
                await self._open_chapter(0)
            elif name and self._open_example:
                await self._open(self._open_example(name))
        except CaratSimError as error:
            self.notify(str(error), severity="error", markup=False)
            await self.push_screen(Menu(self._examples), self._chosen)

    async def _open_chapter(self, number: int) -> None:
        self._chapter, chapter = number, CHAPTERS[number]
        onward = "the next chapter" if number + 1 < len(CHAPTERS) else "the examples"
        heading = f"Tour {number + 1}/{len(CHAPTERS)}: {chapter.title}."
        await self._open(chapter.session(), f"{heading} {chapter.text} Then t for {onward}.")

    async def action_next_chapter(self) -> None:
        if self._chapter is None:
            return
        assert isinstance(self.screen, Machine)
        self.screen.action_pause()
        await self.pop_screen()
        if self._chapter + 1 < len(CHAPTERS):
            await self._open_chapter(self._chapter + 1)
        else:
            self._chapter = None
            await self.push_screen(Menu(self._examples), self._chosen)

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        if isinstance(screen, Machine):
            yield from commands_of(screen)
        yield SystemCommand("Theme: light or dark", "Switch between them", self.action_toggle_dark)
        yield SystemCommand("Quit", "Leave carat-sim", self.action_quit)
