"""The screens that come over the machine: help, a question, and the opening menu."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from rich.table import Column, Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen, Screen
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from carat_sim.reports.text import printable
from carat_sim.schemes.registry import BACKENDS

TOUR = "tour"
_HELP = (
    ("s", "One IR instruction; in a move, one phase or one patch"),
    ("n  i  f", "Next line (in a move, phase); line, into calls; finish the function"),
    ("e  y  ]  [", "Next event; next system call; next move; previous move"),
    ("c  space", "Continue to a breakpoint, watchpoint, finding or fault; pause"),
    ("S N I F E Y C", "The same, backwards"),
    ("m  o", "Move the selected allocation's page; swap it out"),
    ("b  w", "Breakpoint on the line; watchpoint on the selected slot"),
    ("v  p  B  W", "Variables; show an expression; break if one is true; watch one"),
    ("L  g", "List or remove breakpoints and watches; go to a finding's cause"),
    ("1 to 0, tab", "Choose a view. z makes it fill the screen; H shows cost by line"),
    ("arrows  + -", "Select or scroll; zoom the memory map. The mouse works too"),
    (":  ctrl+p", "Commands: compact, protect, go to, save, back end, menu"),
    ("", ""),
    ("allocation", "A heap block, a global or a stack. It moves only as a whole"),
    ("escape", "A pointer that is stored in memory, and so must be patched"),
    ("guard", "A check before an access. An early one stands for several"),
    ("pin", "The program used an address as a number, so it cannot move"),
    ("timeline", "At the top right: ● now, ◆ move, ! finding, ✗ fault. Click to jump"),
)


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark,f1,enter", "dismiss")]

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        for keys, meaning in _HELP:
            table.add_row(Text(keys, "bold", no_wrap=True), Text(meaning))
        with VerticalScroll(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Keys and words", "Esc closes"
            yield Static(table)

    def on_click(self) -> None:
        if self.is_current:
            self.dismiss()


class Question(ModalScreen[str]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, question: str, answer: str = "") -> None:
        super().__init__()
        self._question, self._answer = question, answer

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = self._question
            yield Input(self._answer, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self.is_current:
            self.dismiss(event.value)


class Confirmation(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,q", "dismiss(True)"),
        Binding("n,escape", "dismiss(False)"),
    ]

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = question

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Not saved", "y yes  n no"
            yield Static(f'{self._question} To keep them, press n, then : for "Save recording".')


class Problem(Screen[None]):
    """Why a program did not open, for a browser, which cannot see standard error."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "app.quit")]

    def __init__(self, message: str) -> None:
        super().__init__()
        self._message = message

    def compose(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(Text(printable(self._message)))


def _row(name: str, summary: str) -> Table:
    row = Table.grid(Column(width=13, style="bold"), Column())
    row.add_row(Text(name), Text(summary))
    return row


class Menu(Screen[str]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "app.quit"),
        Binding("b", "turn('backend')"),
        Binding("o", "turn('optimize')"),
    ]

    def __init__(self, examples: Mapping[str, str], options: dict[str, str]) -> None:
        """The user's choices go in `options`. Without one, an example has what it needs."""
        super().__init__()
        self._options = options
        self._choices = {TOUR: "Start here: six short chapters on how memory moves", **examples}

    def compose(self) -> ComposeResult:
        yield Static(
            "[b]carat-sim[/b] runs C on physical memory, with no page table, while a kernel moves "
            "it. Choose the tour or an example, or open your own with: carat-sim tui prog.c",
            id="welcome",
        )
        rows = (Option(_row(name, summary), name) for name, summary in self._choices.items())
        yield OptionList(*rows)
        yield Static(self._keys(), id="menu-keys")

    def _keys(self) -> str:
        backend, level = self._options.get("backend", "default"), self._options.get("optimize")
        choices = f"b back end: {backend}   o level: {f'-O{level}' if level else 'default'}"
        return f" ↑↓ choose   Enter open   {choices}   q quit"

    def action_turn(self, option: str) -> None:
        values = ["", *(BACKENDS if option == "backend" else "g0123"), ""]
        if value := values[values.index(self._options.pop(option, "")) + 1]:
            self._options[option] = value
        self.query_one("#menu-keys", Static).update(self._keys())

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self.is_current:  # a double click chooses twice
            self.dismiss(event.option.id)
