"""The source and the IR, in step."""

from __future__ import annotations

import re
from functools import lru_cache

from rich.syntax import Syntax
from rich.text import Text

from carat_sim.debugger import IrLine
from visualize.tui.pane import Pane, Picked, clickable, harmless

_SCROLL = 16  # columns at a time
_BARS, _HOT = "▁▂▃▄▅▆▇█", 0.1
_LONGEST_HIGHLIGHTED = 200_000  # characters; beyond that, highlighting would delay the first screen


@lru_cache(maxsize=512)
def _highlighted(text: str, language: str, is_dark: bool) -> list[Text]:
    text = "\n".join(harmless(line.expandtabs(4)) for line in re.split("\r\n|\r|\n", text))
    if len(text) > _LONGEST_HIGHLIGHTED:
        return [Text(line) for line in text.split("\n")]
    theme = "ansi_dark" if is_dark else "ansi_light"
    return list(Syntax("", language, theme=theme).highlight(text).split("\n"))


class SourcePane(Pane):
    heading = "Source"
    _hidden = 0  # columns on the left
    heat = ""  # the event of the profile that has a column

    def label(self) -> tuple[str, str]:
        file = self.shown.line and re.split(r"[/\\]", self.shown.line[0])[-1]
        title = f"Source: {file}" if file else "Source"
        if self.heat:
            title += f", with {self.heat}"
        return title, "↑↓ line  ←→ scroll  b breakpoint  H heat"

    def _text(self) -> list[Text]:
        text = self.shown.code.sources.get(self.shown.line[0], "") if self.shown.line else ""
        return _highlighted(text, "cpp", self.app.current_theme.dark) if text else []

    def action_shift(self, across: int, down: int) -> None:
        if (line := self.shown.line) and (text := self._text()):
            longest = max(map(len, text))
            self._hidden = max(min(self._hidden + across * _SCROLL, longest - _SCROLL), 0)
            self.post_message(Picked({"line": (line[0], min(max(line[1] + down, 1), len(text)))}))

    def _breakpoint_sign(self, file: str, line: int) -> str:
        session = self.shown.session
        if (file, line) in session.conditional_breakpoints:
            return "?"
        return "●" if (file, line) in session.breakpoints else " "

    def _heat_cell(self, cost: int, total: int) -> Text:
        if not cost:
            return Text(" " * 6)
        share = cost / total
        colour = self.colour("bad" if share >= _HOT else "quiet")
        percent = f"{share:4.0%}" if share >= 0.005 else " <1%"
        return Text(f"{percent}{_BARS[min(int(share * len(_BARS)), len(_BARS) - 1)]} ", colour)

    def lines(self, width: int, height: int) -> list[Text]:
        if not (line := self.shown.line) or not (text := self._text()):
            status = self.shown.session.status
            why = "No source is known for this code." if status is None else "The run has ended."
            return [self.quiet(why)]
        (file, cursor), place = line, self.shown.code.location
        first = self.first_shown(len(text), height, cursor - 1 - height // 2)
        drawn = []
        profile = self.shown.session.profile() if self.heat else None
        costs = profile.by_line(self.heat) if profile else None
        for number, code in enumerate(text[first : first + height], first + 1):
            is_running = place is not None and (place.file, place.line) == (file, number)
            margin = ">" if number == cursor else " "
            row = Text.assemble(
                "" if costs is None else self._heat_cell(costs[file, number], costs.total()),
                (
                    self._breakpoint_sign(file, number),
                    self.colour("bad"),
                ),
                ("▶" if is_running else margin, self.colour("active")),
                (
                    f"{number:>{len(str(len(text)))}}",
                    "reverse" if is_running else self.colour("quiet"),
                ),
                "…" if self._hidden else " ",
                code[self._hidden :],
            )
            row.stylize("bold" if is_running else "")
            row.stylize(clickable(line=(file, number)))
            drawn.append(row)
        return drawn


class IrPane(Pane):
    heading = "IR"

    def label(self) -> tuple[str, str]:
        name = self.shown.code.listing()[0]
        return f"IR: {name}" if name else "IR", "◆ guard  ◇ tracking  │ this source line"

    def follow(self) -> None:
        self.scrolled = 0

    def lines(self, width: int, height: int) -> list[Text]:
        _, listing, pc = self.shown.code.listing()
        here = next((i for i, e in enumerate(listing) if e.pc == pc and e.kind == "instruction"), 0)
        anchor = next(
            (at for at, each in enumerate(listing) if self.shown.cursor and self._is_on_line(each)),
            here,
        )
        first = self.first_shown(len(listing), height, anchor - height // 2)
        return [
            self._line(each, at == here, width)
            for at, each in enumerate(listing[first : first + height], first)
        ]

    def _is_on_line(self, line: IrLine) -> bool:
        return bool(line.location and (line.location.file, line.location.line) == self.shown.line)

    def _line(self, line: IrLine, is_next: bool, width: int) -> Text:
        if line.kind == "label":
            return self.quiet(line.text)
        margin = "│" if self._is_on_line(line) else " "
        row = Text.assemble(("▶" if is_next else margin, self.colour("active")))
        if line.kind == "instruction":
            row.append("   ").append(
                _highlighted(line.text, "llvm", self.app.current_theme.dark)[0]
            )
            row.stylize("bold" if is_next else "")
            return row
        mark = "◇" if line.kind == "tracking" else "◆"
        row.append(f" {mark} {line.text}", self.colour(line.kind))
        if line.fate:
            fate = f"  ({line.fate}: {line.reason})"
            row.append(
                fate if len(row) + len(fate) <= width else f"  ({line.fate})", self.colour("quiet")
            )
        return row
