"""The application: it opens a session, the menu or the tour."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

from textual.app import App, SystemCommand
from textual.screen import Screen

from carat_sim import CaratSimError, Config
from carat_sim.debugger import Moment, Pair, Session
from carat_sim.schemes.registry import BACKENDS
from visualize.tui.commands import commands_of, kernel_commands
from visualize.tui.dialogs import TOUR, Menu, Problem
from visualize.tui.inspector import Inspector
from visualize.tui.machine import Machine
from visualize.tui.setting_box import SettingBox
from visualize.tui.side_by_side import SideBySide
from visualize.tui.tour import CHAPTERS


class CaratSim(App[None]):
    TITLE = "carat-sim"
    CSS_PATH = "app.tcss"

    def __init__(
        self,
        session: Session | Pair | None = None,
        until: str | None = None,
        examples: Mapping[str, str] | None = None,
        open_example: Callable[..., Session] | None = None,
        problem: str = "",
    ) -> None:
        super().__init__()
        self._first, self._until = session, until
        self._examples = examples or {}
        self._open_example = open_example
        self._options: dict[str, str] = {}  # chosen in the menu
        self._chapter: int | None = None
        self._problem = problem  # why the user's program did not open

    async def on_mount(self) -> None:
        if self._problem:
            await self.push_screen(Problem(self._problem))
        elif self._first:
            await self._open(self._first)
        else:
            await self.push_screen(Menu(self._examples, self._options), self._chosen)

    async def _open(self, run: Session | Pair, banner: str = "") -> None:
        screen = SideBySide(run, banner) if isinstance(run, Pair) else Machine(run, banner)
        await self.push_screen(screen)
        if self._until and not banner:
            screen.action_step(self._until, backwards=False)

    async def _chosen(self, name: str | None) -> None:
        try:
            if name == TOUR:
                await self._open_chapter(0)
            elif name and self._open_example:
                await self._open(self._open_example(name, **self._options))
        except CaratSimError as error:
            self.notify(str(error), severity="error", markup=False)
            await self.push_screen(Menu(self._examples, self._options), self._chosen)

    async def _open_chapter(self, number: int) -> None:
        self._chapter, chapter = number, CHAPTERS[number]
        onward = "the next chapter" if number + 1 < len(CHAPTERS) else "the examples"
        heading = f"Tour {number + 1}/{len(CHAPTERS)}: {chapter.title}."
        await self._open(chapter.opened(), f"{heading} {chapter.text} Then t for {onward}.")

    async def _close(self) -> None:
        assert isinstance(self.screen, Inspector)
        self.screen.action_pause()
        await self.pop_screen()

    async def action_next_chapter(self) -> None:
        """After the last, or outside the tour, the menu."""
        if self._chapter is not None and self._chapter + 1 < len(CHAPTERS):
            await self._close()
            await self._open_chapter(self._chapter + 1)
        elif self._chapter is not None or self._has_ended():
            await self._return_to_menu()

    def _has_ended(self) -> bool:
        return isinstance(self.screen, Inspector) and self.screen.session.status is not None

    async def _return_to_menu(self) -> None:
        await self._close()
        self._chapter = None
        await self.push_screen(Menu(self._examples, self._options), self._chosen)

    async def _restart(self, screen: Inspector, config: Config) -> None:
        try:
            session = screen.session.restarted(config)
        except CaratSimError as error:
            return screen.say(str(error), is_refusal=True)
        await self._close()
        self._chapter = None
        return await self._open(session)

    async def _replace(self, screen: Inspector, session: Session) -> None:
        """The right-hand side, if there is one, keeps its back end."""
        run: Session | Pair = session
        if isinstance(screen, SideBySide):
            beside = replace(session.config, backend=screen.pair.right.config.backend)
            try:
                run = Pair(session, session.restarted(beside))
            except CaratSimError as error:
                return screen.say(str(error), is_refusal=True)
        await self._close()
        self._chapter = None
        return await self._open(run)

    async def _put_beside(self, screen: Inspector, backend: str) -> None:
        left = screen.session
        try:
            config = Pair.in_step(left.config)
            pair = Pair(left.restarted(config), left.restarted(replace(config, backend=backend)))
        except CaratSimError as error:
            return screen.say(str(error), is_refusal=True)
        await self._close()
        self._chapter = None
        await self._open(pair)
        assert isinstance(self.screen, Inspector)
        return self.screen.work(partial(pair.going_to, Moment(left.moment.instruction)))

    def _ask_for_setting(self, screen: Inspector) -> None:
        async def change(session: Session | None) -> None:
            if session:
                await self._replace(screen, session)

        self.push_screen(SettingBox(screen.session), change)

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        if isinstance(screen, Machine):
            yield from kernel_commands(screen)
        if isinstance(screen, Inspector):
            yield from commands_of(screen)
            for name in BACKENDS:
                restart = partial(
                    self._restart, screen, replace(screen.session.config, backend=name)
                )
                yield SystemCommand(f"Back end: {name}", "Start again under it", restart)
                beside = partial(self._put_beside, screen, name)
                yield SystemCommand(
                    f"Side by side: {name}", "Run it in lock-step with this", beside
                )
            ask = partial(self._ask_for_setting, screen)
            yield SystemCommand("Setting", "Start again with one changed", ask)
            leave = partial(screen.once_sure, "Leave", self._return_to_menu)
            yield SystemCommand("Menu", "Leave this run, for the examples", leave)
        yield SystemCommand("Theme: light or dark", "Switch between them", self.action_toggle_dark)
        quit_ = screen.action_leave if isinstance(screen, Inspector) else self.action_quit
        yield SystemCommand("Quit", "Leave carat-sim", quit_)
