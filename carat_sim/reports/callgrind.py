"""A profile in Callgrind's format, for `callgrind_annotate` and KCachegrind."""

from __future__ import annotations

import re
from collections import Counter, defaultdict

from carat_sim.reports.profile import Function, Line, Profile, share_out
from carat_sim.reports.text import printable

Call = tuple[Line, Function]


def _inclusive_costs(profile: Profile) -> dict[str, Counter[Call]]:
    """As gprof does: callers share a function's cost, and its callees', by their numbers of calls.

    Functions that call each other in a circle count as one.
    """
    import networkx  # slow to import

    graph = networkx.DiGraph((line.function, callee) for line, callee in profile.calls)
    graph.add_nodes_from(line.function for lines in profile.events.values() for line in lines)
    groups = networkx.condensation(graph)
    group_of = groups.graph["mapping"]
    entries: dict[int, dict[Call, int]] = defaultdict(dict)
    for (line, callee), calls in profile.calls.items():
        if group_of[line.function] != group_of[callee]:
            entries[group_of[callee]][line, callee] = calls
    callees_first = list(networkx.topological_sort(groups))[::-1]

    inclusive: dict[str, Counter[Call]] = defaultdict(Counter)
    for event, lines in profile.events.items():
        totals: Counter[int] = Counter()
        for line, cost in lines.items():
            totals[group_of[line.function]] += cost
        for group in callees_first:
            for (line, callee), cost in share_out(totals[group], entries[group]).items():
                inclusive[event][line, callee] = cost
                totals[group_of[line.function]] += cost
    return inclusive


def _name(text: str) -> str:
    """It must stay on its line, and not look like the number that abbreviates a name."""
    text = printable(text).replace("\n", " ")
    return f"./{text}" if re.match(r"\(\d", text) else text


def as_callgrind(profile: Profile, command: str) -> str:
    events = profile.events
    inclusive = _inclusive_costs(profile)
    callees = defaultdict(list)
    for line, callee in profile.calls:
        callees[line].append(callee)
    totals = " ".join(str(sum(lines.values())) for lines in events.values())
    names = " ".join(re.sub(r"\W", "_", each) for each in events)
    text = ["# callgrind format", "version: 1", "creator: carat-sim", f"cmd: {_name(command)}"]
    text += ["positions: line", f"events: {names}", f"summary: {totals}"]

    function, file = None, ""
    for line in sorted({each for lines in events.values() for each in lines}):
        if line.function != function:
            function, file = line.function, line.function.file
            text += ["", f"fl={_name(file)}", f"fn={_name(function.name)}"]
        if line.file != file:
            file = line.file
            text.append(f"{'fe' if file == function.file else 'fi'}={_name(file)}")
        text.append(" ".join(map(str, [line.line, *(e.get(line, 0) for e in events.values())])))
        for callee in callees[line]:
            costs = (inclusive[event][line, callee] for event in events)
            text += [f"cfi={_name(callee.file)}", f"cfn={_name(callee.name)}"]
            text.append(f"calls={profile.calls[line, callee]} {callee.line}")
            text.append(" ".join(map(str, [line.line, *costs])))
    return "\n".join([*text, "", f"totals: {totals}", ""])
