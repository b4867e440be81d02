"""The program's own variables, as a tree that opens where the user asks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from carat_sim import UsageError
from carat_sim.debugger import Moment, Value
from visualize.tui.focus import Focus
from visualize.tui.pane import Pane

_MOST_FRAMES, _MOST_GLOBALS, _MOST_EXPRESSIONS = 5, 40, 5


class Row(NamedTuple):
    heading: str
    frame: int
    expression: str
    depth: int
    value: Value

    @property
    def key(self) -> tuple[str, str]:
        return self.heading.partition(",")[0], self.expression


def _expression_of(parent: Row, child: Value) -> str:
    name, outer = child.name, parent.expression
    if not name or name.startswith("<"):  # its members are its parent's
        return outer
    if name.startswith("*"):
        return f"(*{outer})"
    if parent.value.target:
        return f"(*{outer}){name}" if name.startswith("[") else f"{outer}->{name}"
    return f"{outer}{name}" if name.startswith("[") else f"{outer}.{name}"


class VariablePane(Pane):
    heading = "Variables"

    def __init__(self, shown: Focus, name: str) -> None:
        super().__init__(shown, name)
        self._opened: set[tuple[str, str]] = set()
        self._rows: list[Row] = []
        self._cursor = 0
        self._seen_at: Moment | None = None
        self._before: dict[tuple[str, str], str] = {}  # each row's text, at the last stop

    def label(self) -> tuple[str, str]:
        return self.heading, "→← open  w watch  p expression"

    @property
    def selected(self) -> Row | None:
        return self._rows[self._cursor] if self._cursor < len(self._rows) else None

    def display_expression(self, expression: str) -> None:
        session = self.shown.session
        others = (each for each in session.expressions if each != expression)
        session.expressions[:], self._cursor = [expression, *others][:_MOST_EXPRESSIONS], 0

    def action_shift(self, across: int, down: int) -> None:
        if across and (row := self.selected):
            self._opened = self._opened | {row.key} if across > 0 else self._opened - {row.key}
        self._cursor = max(self._cursor + down, 0)
        self.redraw()

    def _roots(self) -> Iterator[Row]:
        session = self.shown.session
        for expression in session.expressions:
            try:
                value = session.evaluate(expression)
            except UsageError:
                continue  # it means nothing here
            plain = expression if expression.isidentifier() else f"({expression})"
            yield Row("expressions", 0, plain, 0, value)
        for frame, place in enumerate(session.frames(_MOST_FRAMES)):
            role = " (caller)" if frame else ""
            heading = f"{place.function}{role}, line {place.line}"
            yield from (Row(heading, frame, e.name, 0, e) for e in session.variables(frame))
        yield from (Row("globals", 0, e.name, 0, e) for e in session.globals()[:_MOST_GLOBALS])

    def _unfolded(self, row: Row) -> Iterator[Row]:
        yield row
        for child in row.value.children if row.key in self._opened else ():
            inner = Row(row.heading, row.frame, _expression_of(row, child), row.depth + 1, child)
            yield from self._unfolded(inner)

    def _cells(self, row: Row) -> tuple[Text, str, Text, Text]:
        value = row.value
        can_open = value.target or value.text.startswith("{")
        sign = "▸" if can_open else " "
        if row.key in self._opened:
            sign = "▾"
        name = Text(
            f"{'  ' * row.depth}{sign} {value.name}", "reverse" if row is self.selected else ""
        )
        text = Text(value.text)
        if value.points_to:
            text.append(" → ").append(self.named(value.points_to, value.target))
        is_new = self._before.get(row.key, value.text) != value.text
        return (
            name,
            value.type,
            text,
            Text("new" if is_new else "", f"bold {self.colour('active')}"),
        )

    def lines(self, width: int, height: int) -> list[Text]:
        if self._seen_at != self.shown.session.moment:
            self._seen_at = self.shown.session.moment
            self._before = {row.key: row.value.text for row in self._rows}
        try:
            self._rows = [row for root in self._roots() for row in self._unfolded(root)]
        except UsageError as error:
            self._rows = []
            return self.wrapped(f"No variables: {error}.", width)
        if not self._rows:
            return self.wrapped("No variable is in scope yet.", width)
        self._cursor = min(self._cursor, len(self._rows) - 1)
        _, *table = self.table(("", "", "", ""), list(map(self._cells, self._rows)), width)
        lines, anchor, last = [], 0, None
        for row, line in zip(self._rows, table, strict=True):
            if (row.heading, row.frame) != last:
                lines.append(Text(row.heading, self.colour("guard")))
                last = row.heading, row.frame
            anchor = len(lines) if row is self.selected else anchor
            lines.append(line)
        return self.window(lines, height, anchor - height // 2)
