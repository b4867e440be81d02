"""One move as a page to step through, for lecture notes."""

from __future__ import annotations

from carat_sim import UsageError
from carat_sim.debugger import Mark, Session
from visualize import narration, pages


def as_html(session: Session) -> str:
    """The move that is under way, or else the last one. It is replayed, to tell each step."""
    now = session.moment
    current = session.move.number if session.move else None
    earlier = (
        m for m in session.marks if m.move and m.instruction < now.instruction + bool(now.tick)
    )
    mark = Mark(now.instruction, current) if current else max(earlier, default=None)
    if mark is None:
        raise UsageError("there has been no move yet; press m to make one")
    session.go_to(mark)
    move, steps = session.move, []
    assert move
    place = session.code.location
    while True:
        facts = {"phases": narration.progress(move), "sentence": narration.sentence(move)}
        steps.append(
            facts | {"patched": move.patched, "phase": move.phases.index(move.phase or "")}
        )
        if move.finished:
            break
        session.step()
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
        span=narration.span,
    )
