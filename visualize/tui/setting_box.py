"""Choosing a setting. The list narrows as the user types, and Tab completes from it."""

from __future__ import annotations

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from carat_sim import CaratSimError
from carat_sim.config import RUN_OPTIONS, with_choices
from carat_sim.debugger import Session
from visualize.tui.pane import harmless


class SettingBox(ModalScreen[Session]):
    """It is dismissed with a new session, once one has started."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("tab", "complete", priority=True),
        Binding("down", "shift(1)"),
        Binding("up", "shift(-1)"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._settings = {each.key: (each, value) for each, value in session.settings}

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = "Start again with KEY=VALUE"
            box.border_subtitle = "↑↓ choose  Tab completes  Enter starts  Esc closes"
            yield Input(compact=True, select_on_focus=False)
            yield Static(classes="refusal", markup=False)
            yield OptionList(compact=True)

    def on_mount(self) -> None:
        self.query_one(OptionList).can_focus = False
        self._list("")

    def _choices(self, typed: str) -> dict[str, str]:
        """What each would complete to, and its line."""
        key, equals, value = (each.strip() for each in typed.lower().partition("="))
        if equals and key in self._settings:
            values = (e for e in self._settings[key][0].choices if e.lower().startswith(value))
            return {f"{key}={each}": f"{key}={each}" for each in values}
        config = self._session.config
        lines = {name: f"{name}={getattr(config, name) or ''}" for name in RUN_OPTIONS}
        lines |= {
            name: f"{name}={now}  {each.help}" for name, (each, now) in self._settings.items()
        }
        names = sorted((each for each in lines if key in each), key=lambda e: not e.startswith(key))
        return {} if equals else {f"{name}=": lines[name] for name in names}

    def _list(self, typed: str) -> None:
        rows = self.query_one(OptionList)
        choices = self._choices(typed).items()
        rows.set_options(Option(Text(harmless(line)), whole) for whole, line in choices)
        rows.highlighted = 0 if choices else None

    def on_input_changed(self, event: Input.Changed) -> None:
        self._list(event.value)

    def action_shift(self, by: int) -> None:
        rows = self.query_one(OptionList)
        rows.action_cursor_down() if by > 0 else rows.action_cursor_up()

    def action_complete(self) -> None:
        if (chosen := self.query_one(OptionList).highlighted_option) and chosen.id:
            typed = self.query_one(Input)
            typed.value = chosen.id
            typed.cursor_position = len(chosen.id)

    def on_option_list_option_selected(self) -> None:
        self.action_complete()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        key, equals, value = (each.strip() for each in event.value.partition("="))
        if not equals and self.query_one(OptionList).option_count:
            return self.action_complete()
        try:
            session = self._session.restarted(with_choices(self._session.config, {key: value}))
        except CaratSimError as error:
            return self.query_one(".refusal", Static).update(harmless(str(error)))
        self.dismiss(session)
        return None
