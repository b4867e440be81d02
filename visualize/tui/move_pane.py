"""The move under way, phase by phase; or the report of a fault."""

from __future__ import annotations

from rich.text import Text

from carat_sim import Move
from visualize import narration
from visualize.tui.pane import Cell, Pane
from visualize.tui.selection import about_selection

_MARKS = {
    "done": ("✓", "good"),
    "current": ("▶", "active"),
    "to come": ("·", "quiet"),
    "skipped": ("✗", "quiet"),
}
_HEADLINES = ("error", "warning")
_ENDED = "The run has ended. Capital letters step back, and t opens the menu."


class MovePane(Pane):
    heading = "Move"

    def label(self) -> tuple[str, str]:
        session = self.shown.session
        if session.move:
            return narration.title(session.move), "s next step  n next phase  S N back"
        if session.fault_report:
            return "Fault", "S steps back from it"
        return ("Finding", "g goes to its cause") if session.finding else (self.heading, "")

    def follow(self) -> None:
        self.scrolled = 0

    def lines(self, width: int, height: int) -> list[Text]:
        session = self.shown.session
        if problem := self.shown.problem:
            return self.wrapped(f"It cannot go on: {problem}", width, f"bold {self.colour('bad')}")
        if move := session.move:
            top = [
                *self._strip(move, width),
                *self.wrapped(narration.sentence(move), width, "bold"),
            ]
            return [*top, Text(), *self._details(move, width, height - len(top) - 1)]
        if report := session.fault_report or session.finding_report:
            lines = [
                part
                for line in report.split("\n")
                for part in self.wrapped(
                    line, width, f"bold {self.colour('bad')}" if line.startswith(_HEADLINES) else ""
                )
            ]
            return self.window(lines, height)
        what = "the page of the selected allocation"
        what = what if session.config.move_unit == "page" else "the selected allocation"
        hint = f"No move is under way. Press m to move {what}, or ] to run to the next move."
        hint = hint if session.status is None else _ENDED
        return [*self.wrapped(hint, width), Text(), *about_selection(self, width)]

    def _strip(self, move: Move, width: int) -> list[Text]:
        totals = {"Patch escapes": (0, len(move.escapes))}
        totals["Patch registers"] = len(move.escapes), len(move.registers)
        lines = [Text()]
        for name, state in narration.progress(move):
            mark, role = _MARKS[state]
            if state == "current" and name in totals:
                name += f" {move.patched - totals[name][0]}/{totals[name][1]}"
            if len(lines[-1]) + len(name) + 2 > width:
                lines.append(Text())
            emphasis = " reverse" if state == "current" else ""
            lines[-1].append(f"{mark} {name}", self.colour(role) + emphasis)
            lines[-1].append("  " if len(lines[-1]) + 2 <= width else "")
        return lines

    def _details(self, move: Move, width: int, height: int) -> list[Text]:
        rows: list[tuple[Cell, ...]]
        if move.pinned:
            place = move.pinned_at
            source = place and self.shown.session.program.source_line(place)
            quoted = [Text(f"{place.line:>5} | {source.expandtabs(4)}")] if place and source else []
            return [Text(f"⚑ {move.pinned.name} was pinned here:", self.colour("bad")), *quoted]
        if move.cause == "fork" and not (move.escapes or move.registers):
            return self._copies(move, width, height)
        if move.pages:
            frames = [(f"{old:#x}", f"{new:#x}") for old, new in move.frames]
            frames += [("", "")] * (len(move.pages) - len(frames))
            rows = [(f"{page:#x}", *pair) for page, pair in zip(move.pages, frames, strict=True)]
            heads: tuple[str, ...] = ("virtual page (stays)", "old frame", "new frame")
        elif move.segment and move.source and move.target:
            heads = ("segment (stays)", "bound", "old base", "new base")
            new_base = narration.span(move.target).partition("..")[0]
            rows = [
                (
                    f"{move.segment.start:#x}",
                    f"{len(move.segment):#x}",
                    f"{move.source.start:#x}",
                    new_base,
                )
            ]
        elif move.phase == "negotiate" and move.source and move.target:
            by = move.target.start - move.source.start
            grew = {e.id for e in move.straddlers}
            heads = ("allocation", "bytes", "from", "to", "")
            rows = [
                (self.named(a.name, a.id), f"{a.size:,}", f"{a.address:#x}", f"{a.address + by:#x}",
                 "crosses a page's edge" if a.id in grew else "")
                for a in sorted(move.allocations, key=lambda each: each.id not in grew)
            ]  # fmt: skip
        else:
            return self._patches(move, width, height)
        head, *lines = self.table(heads, rows, width)
        return [head, *self.window(lines, height - 1)]

    def _copies(self, move: Move, width: int, height: int) -> list[Text]:
        first = self.first_shown(move.copy_count, height - 1, 0)
        rows: list[tuple[Cell, ...]] = [
            (self.named(each.name, each.allocation), f"{each.size:,}", f"{each.parent:#x}",
             "" if each.child is None else f"{each.child:#x}", "shared" if each.is_shared else "")
            for each in move.copies(first, max(height - 1, 0))
        ]  # fmt: skip
        heads = ("allocation", "bytes", "parent's", "child's", "")
        return self.table(heads, rows, width) if rows else []

    def _patches(self, move: Move, width: int, height: int) -> list[Text]:
        patches = [*move.stale, *move.escapes, *move.registers]
        if not patches:
            return []
        has_moved = move.phase in ("copy", "resume")
        stale = len(move.stale)
        latest = stale + move.patched - 1
        is_cut = len(patches) >= height > 2
        room = height - 2 if is_cut else height - 1
        first = self.first_shown(len(patches), room, latest - room // 2)
        rows: list[tuple[Cell, ...]] = []
        for at, patch in enumerate(patches[first : first + room], first):
            is_latest = at == latest and move.patched > 0 and not has_moved
            state = "done" if at <= latest else "to come"
            mark, role = _MARKS["current" if is_latest else state]
            new = f"{patch.new:#x}" if at <= latest else ""
            note = "moves too" if patch.is_moving else ""
            if at >= stale + len(move.escapes):
                note = "register"
            if at < stale:
                mark = "✗"
                role = "bad"
                new = ""
                note = "STALE" if has_moved else "missed"
            rows.append(
                (
                    Text(f"{mark} {patch.holder}", self.colour(role)),
                    self.named(patch.points_to, patch.allocation),
                    f"{patch.old:#x}",
                    Text(new.ljust(len(f"{patch.new:#x}")), self.colour(role)),
                    Text(note, self.colour("bad" if at < stale else "quiet")),
                )
            )
        lines = self.table(("  pointer", "points to", "old", "new", ""), rows, width)
        more = f"↑ {first:,} above, ↓ {len(patches) - first - room:,} below"
        return [*lines, self.quiet(more)] if is_cut else lines
