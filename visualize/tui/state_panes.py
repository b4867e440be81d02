"""The machine's state as lists: allocations, threads, events and output."""

from __future__ import annotations

from rich.text import Text

from carat_sim import Event
from visualize.narration import count
from visualize.tui.pane import Pane, Picked, clickable, harmless
from visualize.tui.selection import about_selection

_MOST_OUTPUT = 1 << 16  # bytes, from the end


class AllocationPane(Pane):
    heading = "Allocations"

    def label(self) -> tuple[str, str]:
        return f"Allocations: {self.shown.memory.count:,} live", "↑↓ select  m move"

    def action_shift(self, across: int, down: int) -> None:
        self.post_message(Picked({"neighbour": across + down}))

    def lines(self, width: int, height: int) -> list[Text]:
        memory, selected = self.shown.memory, self.shown.block
        details = [Text(), *about_selection(self, width)]
        room = max(height - len(details) - 1, 1)
        first = self.first_shown(
            memory.count, room, memory.index_of(selected) - room // 2 if selected else 0
        )
        blocks = memory.blocks(first, room)
        rows = [
            (
                f"▶ {each.name}" if each == selected else f"  {each.name}",
                each.kind,
                "in swap" if each.swapped else f"{each.address:#x}",
                f"{each.size:,}",
                f"{each.escapes:,}",
                "⚑ pinned" if each.pin else "",
            )
            for each in blocks
        ]
        lines = self.table(("  name", "kind", "address", "bytes", "escapes", ""), rows, width)
        for line, each in zip(lines[1:], blocks, strict=True):
            line.stylize(clickable(block=each.id))
            line.stylize(f"bold {self.colour('active')}" if each == selected else "")
        return lines + details


class ThreadPane(Pane):
    heading = "Threads, frames and registers"

    def lines(self, width: int, height: int) -> list[Text]:
        lines, folded = [], 0
        for thread in sorted(self.shown.code.threads(), key=lambda each: not each.is_current):
            state = f"waits for {thread.waiting_for}" if thread.waiting_for else "ready"
            state = "runs next" if thread.is_current and not thread.waiting_for else state
            state = state if thread.frames else "finished"
            lines.append(Text(f"thread {thread.id} of process {thread.process}: {state}", "bold"))
            for frame in thread.frames:
                if frame.is_library and frame is not thread.frames[0]:
                    if folded:
                        lines.pop()
                    folded += 1
                    lines.append(self.quiet(f"  ({count(folded, 'library frame')})"))
                    continue
                where = f", line {frame.location.line}" if frame.location else ""
                folded = 0
                lines.append(Text(f"  {frame.function}{where}", self.colour("guard")))
                lines += (
                    Text(f"    {each.name} = ").append(self.named(each.value, each.target))
                    for each in frame.registers
                )
            if more := thread.depth - len(thread.frames):
                lines.append(self.quiet(f"  and {count(more, 'outer frame')}"))
        return self.window(lines, height)


class LogPane(Pane):
    heading = "Events"

    def label(self) -> tuple[str, str]:
        return self.heading, "e next  E previous"

    def follow(self) -> None:
        self.scrolled = 0

    def lines(self, width: int, height: int) -> list[Text]:
        log = self.shown.session.log
        first = self.first_shown(len(log), height - 1, len(log))
        rows = [
            (
                f"{event.instruction:,}",
                self.named(self._told(event), event.data.get("allocation", 0)),
            )
            for event in log[first : first + height - 1]
        ]
        return self.table(("instruction", "event"), rows, width)

    def _told(self, event: Event) -> str:
        memory, data = self.shown.memory, event.data
        block = memory.block(data.get("allocation"))
        name = block.name if block else f"block #{data.get('allocation')}"
        match event.kind:
            case "allocate":
                return f"allocate {name}: {count(data['size'], 'byte')} at {data['address']:#x}"
            case "free":
                return f"free {name}"
            case "escape":
                identity, from_end = data.get("holder", (0, 0))
                holder = memory.block(identity)
                slot = memory.name_at(identity, holder.size + from_end) if holder else "a dead slot"
                return f"escape: {slot} now points to {name}"
            case "pin":
                return f"pin {name}: {data['reason']}"
            case "move" if data.get("cause") == "fork":
                return f"move {data['move']} begins: a fork"
            case "move" if data["phase"] == "request":
                return "move {move} begins: {unit} at {address:#x} ({cause})".format(**data)
            case "move":
                return f"move {data['move']} {'is vetoed' if data.get('veto') else 'is done'}"
            case "protect":
                return f"protect {data['start']:#x}..{data['end']:#x}: {data['permission']}"
            case "fault":
                return f"fault: {data['message']}"
            case "finding":
                return "finding: {type} at line {line}".format(**data)
            case "syscall":
                return str(data["line"])
            case "gap":
                return "… at full speed, allocations, escapes and system calls are not logged"
        facts = (f"{key.replace('_', ' ')} {value}" for key, value in data.items())
        return f"{event.kind}: {', '.join(facts)}"


def _rows(output: bytes, width: int) -> list[str]:
    lines = output.decode(errors="replace").split("\n")
    plain = [harmless(line.removesuffix("\r").expandtabs()) for line in lines]
    return [line[at : at + width] for line in plain for at in range(0, len(line) or 1, width)]


class OutputPane(Pane):
    heading = "Output"

    def label(self) -> tuple[str, str]:
        return "Output and input", "underlined: still in a buffer" * bool(
            self.shown.session.buffered
        )

    def follow(self) -> None:
        self.scrolled = 0

    def lines(self, width: int, height: int) -> list[Text]:
        session = self.shown.session
        data = session.transcript[-_MOST_OUTPUT:]
        rows = _rows(data, width)
        written = _rows(data[: -len(session.buffered)], width) if session.buffered else rows
        first = self.first_shown(len(rows), height, len(rows))
        lines = [Text(row) for row in rows[first : first + height]]
        for number, line in enumerate(lines, first):
            line.stylize("underline", len(written[number]) if number < len(written) else 0)
        return lines
