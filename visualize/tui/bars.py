"""The one-line widgets: the status with its timeline, the tabs, and the keys."""

from __future__ import annotations

from textwrap import wrap

from rich.text import Text

from carat_sim.debugger import Mark
from visualize.tui.pane import Drawn, clickable

TABS = {
    "1": ("code", "Code"), "2": ("memory", "Memory"), "3": ("pointers", "Pointers"),
    "4": ("allocations", "Allocations"), "5": ("threads", "Threads"), "6": ("backend", "Back end"),
    "7": ("costs", "Costs"), "8": ("log", "Events"), "9": ("output", "I/O"), "0": ("move", "Move"),
    "v": ("variables", "Variables"),
}  # fmt: skip
_SHORT = {
    "Allocations": "Blocks",
    "Pointers": "Ptrs",
    "Memory": "Mem",
    "Events": "Log",
    "Variables": "Vars",
    "Back end": "Back",
}
_KEYS = (  # the most needed first
    ("s", "step"), ("n", "line"), ("c", "continue"), ("S N C", "back"), ("m", "move"),
    ("?", "help"), ("q", "quit"), ("e", "event"), ("b", "break"), ("p", "print"),
    ("w", "watch"), ("f", "finish"),
    ("[ ]", "moves"), ("space", "pause"), ("z", "zoom"), (":", "commands"), ("y", "syscall"),
    ("L", "breakpoints and watches"),
)  # fmt: skip
_MOST_STOP_ROWS = 4
_MOST_MARKS = 5000  # of a run with more, the timeline draws an even sample


class StatusBar(Drawn):
    is_busy = False

    def lines(self, width: int, height: int) -> list[Text]:
        session = self.shown.session
        state = f"exit {session.status}" if session.status is not None else session.stopped_by
        if self.is_busy:
            state = "running"
        elif session.awaits_input:
            state = "waiting for input"
        elif state == "step":
            state = ""
        line = Text.assemble(
            (f" {session.program.name[:20]} ", "bold reverse"),
            f" {session.backend[:16]}  instruction {session.moment.instruction:,} ",
            (f" {state} " if state else "", f"bold {self.colour('active')}"),
        )
        return [line.append(" ").append(self._timeline(max(width - len(line) - 1, 2)))]

    def _timeline(self, cells: int) -> Text:
        session = self.shown.session
        length = max(session.furthest, 1)
        marks = list(session.marks)

        def cell_of(instruction: int) -> int:
            return min(instruction * (cells - 1) // length, cells - 1)

        sample = marks[:: len(marks) // _MOST_MARKS + 1] + [m for m in marks if m.kind != "move"]
        ranked = sorted(sample, key=lambda mark: (mark.kind != "move", -mark.instruction))
        placed: dict[int, Mark] = {cell_of(mark.instruction): mark for mark in ranked}
        line = Text()
        for cell in range(cells):
            mark = placed.get(cell)
            if cell == cell_of(session.moment[0]):
                glyph, role = "●", "active"
            elif not mark:
                glyph, role = "─", "quiet"
            elif mark.kind == "move":
                glyph, role = "◆", "guard"
            else:
                glyph, role = "!" if mark.kind == "finding" else "✗", "bad"
            line.append(glyph, self.colour(role))
            line.stylize(clickable(mark=tuple(mark or Mark(cell * length // (cells - 1)))), -1)
        return line


class TabBar(Drawn):
    visible_tabs: frozenset[str] = frozenset()

    def lines(self, width: int, height: int) -> list[Text]:
        line = Text()
        is_tight = width < 126
        for key, (name, label) in TABS.items():
            label = f"{key} {_SHORT.get(label, label)}" if is_tight else f" {key} {label} "
            line.append(" ").append(label, "reverse" if name in self.visible_tabs else "")
            line.stylize(clickable(tab=name), -len(label))
            if is_tight:
                line.stylize(f"bold {self.colour('active')}", -len(label), 1 - len(label))
        return [line]


class StopBar(Drawn):
    """Why the last step stopped. It is there only if there is something to say."""

    def _remarks(self) -> list[str]:
        session = self.shown.session
        if session.stopped_by == "syscall":
            return session.system_calls
        if not session.remark and (finding := session.finding):
            return [f"Line {finding.line}: {finding.kind}. g goes back to its cause."]
        return [session.remark] if session.remark else []

    def lines(self, width: int, height: int) -> list[Text]:
        rows = [f" {row}" for each in self._remarks() for row in wrap(each, max(width - 2, 1))]
        if len(rows) > _MOST_STOP_ROWS:
            rest = " view 8 has the rest" * (self.shown.session.stopped_by == "syscall")
            rows[_MOST_STOP_ROWS - 1 :] = [f" …{rest}"]
        return [Text(row, "bold") for row in rows]

    def redraw(self, has_stepped: bool = False) -> None:
        rows = len(self.lines(self.app.size.width, 0))
        self.display, self.styles.height = bool(rows), rows
        super().redraw()


class KeyBar(Drawn):
    def lines(self, width: int, height: int) -> list[Text]:
        line = Text()
        for key, meaning in _KEYS:
            hint = Text.assemble(" ", (key, f"bold {self.colour('active')}"), f" {meaning} ")
            hint.stylize(clickable(key=key.split()[0]))
            if len(line) + len(hint) <= width:
                line.append(hint)
        return [line]
