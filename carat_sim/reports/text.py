"""Fault reports."""

from __future__ import annotations

from itertools import groupby

from carat_sim.compiler.program import Program, is_users_file
from carat_sim.ir.debug import Location
from carat_sim.kernel import naming
from carat_sim.kernel.checker.findings import Finding
from carat_sim.kernel.process.faults import Fault

_MOST_LEAKS = 10
_TITLES = {
    "protection": "protection fault: ",
    "unsupported": "cannot go on: ",
    "trap": "trap: ",
}


def printable(text: str) -> str:
    """Guest text must not be able to drive the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def _excerpt(programs: list[Program], place: Location | None) -> list[str]:
    """
     --> list.c:12:9
    12 |     node->next = NULL;
       |                ^
    """
    if place is None:
        return []
    column = f":{place.column}" if place.column else ""
    lines = [f"  --> {place}{column}"]
    source = next(filter(None, (program.source_line(place) for program in programs)), None)
    if source:
        lines.append(f"{place.line:>5} | {source.expandtabs(4)}")
        if place.column:  # which counts bytes
            before = source.encode()[: place.column - 1].decode(errors="ignore").expandtabs(4)
            lines.append(f"      | {' ' * len(before)}^")
    return lines


def _frames(stack: tuple[Location, ...]) -> list[str]:
    lines = []
    for place, repeats in groupby(stack, lambda each: each if is_users_file(each.file) else None):
        count = len(frames := list(repeats))
        if place is None:  # only the function that the user called is of interest
            more = f" (and {count - 1} more in the library)" if count > 1 else ""
            lines.append(f"    {frames[-1].function}{more}")
            continue
        where = f" at {place}" if place.line else ""
        times = f" ({count} times)" if count > 1 else ""
        lines.append(f"    {place.function}{where}{times}")
    return lines


def _who(fault: Fault, name_thread: bool) -> str:
    return f" in thread {fault.thread} of process {fault.process}" * name_thread


def fault_report(fault: Fault, programs: list[Program], name_thread: bool) -> str:
    title = f"error{_who(fault, name_thread)}: {_TITLES.get(fault.kind, '')}{fault.message}"
    return printable("\n".join([title, *_details(fault, programs)]))


def verdict(finding: Finding, backend: str) -> str:
    return f"`{backend}` stopped it." if finding.was_stopped else finding.lesson


def finding_report(
    finding: Finding, programs: list[Program], name_thread: bool, backend: str
) -> str:
    if finding.kind == "leak":
        return leak_summary([finding], programs)
    times = f" ({finding.count:,} times; this is the first)" if finding.count > 1 else ""
    title = f"warning{_who(finding.first, name_thread)}: {finding.kind}: {finding.message}{times}"
    lines = [title, *_details(finding.first, programs), f"note: {verdict(finding, backend)}"]
    return printable("\n".join(lines))


def leak_summary(leaks: list[Finding], programs: list[Program]) -> str:
    lines = ["warning: leak: at exit, nothing could reach the blocks that were allocated here"]
    for each in leaks[:_MOST_LEAKS]:
        place = each.first.location
        assert place
        source = next(filter(None, (program.source_line(place) for program in programs)), "")
        lines.append(f"  --> {place}: {each.message.partition(' that ')[0]}")
        lines += [f"{place.line:>5} | {source.expandtabs(4)}"] if source else []
    if leaks[_MOST_LEAKS:]:
        lines.append(f"  and at {len(leaks) - _MOST_LEAKS} more lines; --stats lists all")
    return printable("\n".join(lines))


def _details(fault: Fault, programs: list[Program]) -> list[str]:
    lines = []
    if fault.kind != "deadlock":
        lines += _excerpt(programs, fault.location)
        lines += (f"      = {each}" for each in fault.variables)
    for note in fault.notes:
        lines.append(f"note: {note.text}")
        lines += _excerpt(programs, place := naming.users_place(list(note.stack)))
        callers = note.stack[note.stack.index(place) + 1 :] if place else ()
        lines += (f"    called from {line.strip()}" for line in _frames(callers))
    if fault.stack and fault.kind != "deadlock":
        lines += ["call stack:", *_frames(fault.stack)]
        if fault.frames_omitted:
            lines.append(f"    and {fault.frames_omitted} more frames in the middle")
    return lines
