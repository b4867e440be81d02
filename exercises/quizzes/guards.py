"""Problems on where guards go, by the rules of labs 5 and 6.

The compiler's own passes do more, because they keep a fall-back. A student's have none.
"""

from __future__ import annotations

from random import Random

from exercises.quizzes.problem import Blank, Problem

Access = tuple[str, str]  # its kind and its address
# Each statement, and the accesses that it makes, in order.
_RELEASED: dict[str, list[Access]] = {
    "a[i] = i;": [("store", "a[i]")],
    "sum += *p;": [("load", "p[0]")],
    "sum += a[b[i]];": [("load", "b[i]"), ("load", "a[b[i]]")],
    "*p = sum;": [("store", "p[0]")],
    "sum += b[2 * i];": [("load", "b[2 * i]")],
    "sum += p[1];": [("load", "p[1]")],
    "if (i & 1) b[i] = 0;": [("store", "b[i]")],
}
STATEMENTS = _RELEASED | {
    "p[0] = 1;": [("store", "p[0]")],
    "sum = 1;": [],
    "p[1] = sum;": [("store", "p[1]")],
    "sum += a[i];": [("load", "a[i]")],
    "b[i] = sum;": [("store", "b[i]")],
    "if (sum > 9) *p = 0;": [("store", "p[0]")],
    "if (i & 2) sum += p[1];": [("load", "p[1]")],
}
_START = (
    "int main(int n, char **argv) {",
    "    int *a = malloc(99), *b = malloc(99), *p = malloc(8), sum = 0;",
)


def _fate(
    access: Access, statement: str, in_loop: bool, sure: dict[Access, int]
) -> tuple[str, str]:
    """`sure` has the line of each guard that must have run before this one."""
    kind, address = access
    if line := sure.get(("store", address)) or sure.get((kind, address)):
        return "removed", f"the guard on line {line} covers it"
    if not in_loop:
        return "untouched", "no other guard covers it"
    if statement.startswith("if"):
        return "untouched", "it may not run, so checking it early could stop a correct program"
    if "b[i]]" in address:
        return "untouched", "its address depends on a load inside the loop"
    if "i" in address:
        return "merged", "its address steps through a known range, checked once before the loop"
    return "hoisted", "its address does not change, and it is sure to run on the first trip"


def _placement(before: str, body: list[str], loop: tuple[str, str]) -> Problem:
    lines = [*_START, f"    {before}", f"    {loop[0]}", *(f"        {each}" for each in body)]
    lines += [f"    {loop[1]}", "    return sum;", "}"]
    question = [f"{number:>3}  {line}" for number, line in enumerate(lines, 1)]
    question += ["Is the guard of each load and store untouched, hoisted, merged or removed?"]
    answer, fates = ["The loop runs at least once. By the rules of labs 5 and 6:"], []
    blanks = []
    sure: dict[Access, int] = {}
    for line, statement in [(3, before), *enumerate(body, 5)]:
        for access in STATEMENTS[statement]:
            fate, reason = _fate(access, statement, line > 3, sure)
            answer.append(f"  line {line}  {access[0]:<5} {access[1]:<9} {fate:<9}  {reason}")
            fates.append(fate)
            blanks.append(Blank(f"Line {line}, the {access[0]} of {access[1]}", fate))
            if not statement.startswith("if"):
                sure.setdefault(access, line)
    return Problem(question, answer, ", ".join(fates), blanks)


def guard_placement(random: Random) -> Problem:
    before = random.choice(["p[0] = 1;", "sum = 1;"])
    loop = ("for (int i = 0; i < n; i++) {", "}")
    return _placement(before, random.sample(list(_RELEASED), 3), loop)


def longer_guard_placement(random: Random) -> Problem:
    before = random.choice(["p[0] = 1;", "sum += *p;", "p[1] = sum;", "sum += p[1];"])
    body = random.sample([each for each in STATEMENTS if STATEMENTS[each]], 5)
    problem = _placement(before, body, ("int i = 0; do {", "} while (++i < n);"))
    problem.question.append(
        "Follow labs 5 and 6: first remove what is covered, and keep no fall-back."
    )
    return problem
