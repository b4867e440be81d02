"""The command palette: the kernel's rarer requests, jumps, and saving."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path

from textual.app import SystemCommand

from carat_sim import CaratSimError
from carat_sim.debugger import Mark, Moment, Session, record
from carat_sim.files import unused_path, write_atomically
from visualize import move_page
from visualize.picture import dot, svg
from visualize.picture.layout import Layout
from visualize.tui.dialogs import Question
from visualize.tui.inspector import Inspector
from visualize.tui.machine import Machine
from visualize.tui.pointer_pane import PointerPane

_MOST_JUMPS = 50


def kernel_commands(screen: Machine) -> Iterator[SystemCommand]:
    session, shown = screen.session, screen.shown
    name = shown.block.name if shown.block else "nothing"
    name = re.sub(r"[^\w#* ]", "?", name)  # the palette reads markup
    yield SystemCommand(
        "Move allocation", f"Just {name}", partial(screen.action_move, "allocation")
    )
    yield SystemCommand("Move page", f"The page of {name}", partial(screen.action_move, "page"))
    yield SystemCommand("Swap out", f"Send {name} to the swap area", screen.action_swap_out)
    compact = partial(screen.request, session.compact)
    yield SystemCommand("Compact", "Gather the free memory into one run", compact)
    compact = partial(screen.request, session.begin_compaction)
    yield SystemCommand("Compact, step by step", "Stop at each of its moves", compact)
    crash = partial(screen.request, session.crash)
    yield SystemCommand("Crash", "Lose power, and perhaps the lines not flushed", crash)
    for permission in ("none", "read", "read-write"):
        change = partial(_protect, screen, permission)
        yield SystemCommand(f"Protect: {permission}", f"Set the permission of {name}", change)
    if session.saved:
        yield SystemCommand("Show what was saved", "With this recording", screen.show_saved)


def commands_of(screen: Inspector) -> Iterator[SystemCommand]:
    session, shown = screen.session, screen.shown
    yield SystemCommand("Breakpoints and watches", "List or remove them", screen.action_list_stops)
    yield SystemCommand("Clear watches", "All of them", session.clear_watches)
    for finding in session.findings[:_MOST_JUMPS]:
        jump = partial(screen.action_cause, finding)
        yield SystemCommand("Go to cause", f"Of the {finding.kind} at line {finding.line}", jump)
    for file in shown.code.sources:
        title = re.sub(r"[^\w. -]", "?", Path(file).name)
        yield SystemCommand(f"Source: {title}", "Show this file", partial(screen.show_file, file))
    profile = session.profile()
    for event in profile.events if profile else ("cycles", "instructions"):
        show = partial(screen.action_heat, event)
        title = re.sub(r"\W", "?", event)
        yield SystemCommand(f"Heat: {title}", "Its share at each line of the source", show)
    yield SystemCommand("Go to instruction", "In the past or the future", partial(_ask, screen))
    yield SystemCommand("Go to move", "By its number", partial(_ask, screen, "move"))
    for mark in sorted(each for each in session.marks if each.kind == "fault")[:_MOST_JUMPS]:
        jump = partial(screen.work, partial(screen.going_to, mark))
        yield SystemCommand("Go to fault", f"At instruction {mark.instruction - 1:,}", jump)
    if departure := session.departure:
        jump = partial(screen.work, partial(screen.going_to, departure.agreed))
        yield SystemCommand(
            "Go to departure", "The last point that agrees with the recording", jump
        )
    savers: tuple[tuple[str, str, str, Callable[[], str | bytes]], ...] = (
        (
            "Save recording",
            "Open it anywhere, at this point",
            "caratrec",
            partial(_record, screen, session),
        ),
        ("Export screen", "As SVG", "svg", screen.app.export_screenshot),
        ("Export picture", "The boxes and arrows, as SVG", "svg", partial(_picture, screen)),
        (
            "Export pointer graph",
            "As DOT, for Graphviz",
            "dot",
            lambda: dot.as_dot(shown.memory, shown.selected),
        ),
        (
            "Export move",
            "As one HTML page to step through",
            "html",
            partial(move_page.as_html, session),
        ),
    )
    for other in screen.sessions[1:]:
        savers += (
            ("Save recording: right", "Of that side", "caratrec", partial(_record, screen, other)),
        )
    for title, summary, suffix, make in savers:
        yield SystemCommand(title, summary, partial(_save, screen, suffix, make))


def _record(screen: Inspector, session: Session) -> bytes:
    block = screen.shown.block
    session.selection = (block.id, screen.shown.offset) if block else (0, 0)
    return record(session)


def _picture(screen: Inspector) -> str:
    return svg.as_svg(screen.query(PointerPane).first().scene(Layout(svg.WIDTH)))


def _protect(screen: Machine, permission: str) -> None:
    def protect() -> None:
        if block := screen.shown.block:
            unit = screen.session.granule
            start, end = block.address & -unit, -(-(block.address + block.size) & -unit)
            screen.session.protect(start, end - start, permission, screen.selected_process())
            pages = ", like all that shares its pages," if unit >= 4096 else ""
            screen.say(f"{block.name}{pages} now has the permission {permission}.")

    screen.request(protect)


def _ask(screen: Inspector, what: str = "instruction") -> None:
    def go(answer: str | None) -> None:
        if answer is None:
            return None
        if not re.fullmatch(r"[0-9]{1,18}", digits := re.sub(r"[,_\s]", "", answer)):
            return screen.say(f"'{answer}' is not a whole number.", is_refusal=True)
        place: Mark | Moment | None = Moment(int(digits))
        if what == "move":
            place = next((m for m in screen.session.marks if m.move == int(digits) > 0), None)
        if place is None:
            return screen.say(f"Move {digits} is not on the timeline.", is_refusal=True)
        return screen.work(partial(screen.going_to, place))

    screen.app.push_screen(Question(f"Go to which {what}?"), go)


def _save(screen: Inspector, suffix: str, make: Callable[[], str | bytes]) -> None:
    """As a download, or into the working folder under a name that is not taken."""
    screen.action_pause()
    stem = re.sub(r"[^\w-]", "_", screen.session.program.name)[:60]
    path = unused_path(stem, suffix)
    try:
        made = make()
        data = made.encode(errors="replace") if isinstance(made, str) else made
        if screen.app.is_web:
            screen.app.deliver_binary(BytesIO(data), save_filename=f"{stem}.{suffix}")
        else:
            write_atomically(path, data)
            screen.say(f"Saved {path}")
        for each in screen.sessions if suffix == "caratrec" else ():
            each.note_saved()
    except (CaratSimError, OSError) as error:
        screen.say(f"Could not save {path}: {getattr(error, 'strerror', error)}", is_refusal=True)
    screen.redraw()
