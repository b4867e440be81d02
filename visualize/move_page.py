"""One move as a page to step through, for lecture notes."""

from __future__ import annotations

from carat_sim import UsageError
from carat_sim.debugger import Mark, Session
from visualize import narration, pages
from visualize.picture import svg
from visualize.picture.layout import Layout
from visualize.picture.scene import Scene

_MOST_PICTURES, _MOST_COPIES = 100, 40
_WIDTH = 100  # in cells: it fits a laptop's page at its natural size


def as_html(session: Session) -> str:
    """The move that is under way, or else the last one. It is replayed, to tell each step."""
    now = session.moment
    current = session.move.number if session.move else None
    end = now.instruction + 1 if now.tick else now.instruction
    earlier = (each for each in session.marks if each.move and each.instruction < end)
    mark = Mark(now.instruction, current) if current else max(earlier, default=None)
    if mark is None:
        raise UsageError("there has been no move yet; press m to make one")
    session.go_to(mark)
    move = session.move
    steps = list[dict[str, object]]()
    assert move
    place = session.code.location
    layout = Layout(_WIDTH)
    chosen = move.subject_id
    while True:
        facts = {"phases": narration.progress(move), "sentence": narration.sentence(move)}
        is_drawn = len(steps) < _MOST_PICTURES or move.phase in ("copy", "resume")
        scene = Scene(session.diagram(chosen), layout) if is_drawn else None
        progress = {"patched": move.patched, "phase": move.phases.index(move.phase or "")}
        steps.append(facts | progress | {"picture": scene and svg.as_svg(scene)})
        if move.finished:
            break
        session.step()
    copies = move.copies(0, _MOST_COPIES)  # while the child is still there
    session.go_to(now)
    return pages.render(
        "move_page.html",
        title=narration.title(move),
        program=session.program.name,
        backend=session.backend,
        place=place,
        line=place and session.program.source_line(place),
        move=move,
        steps=steps,
        copies=copies,
        span=narration.span,
    )
