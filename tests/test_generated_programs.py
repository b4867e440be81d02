"""Generated pointer-heavy programs under generated schedules. A Python model says what they print."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from carat_sim.kernel.moves import mover
from carat_sim.runtime.escapes import EscapeMap
from carat_sim.testing import check_invariants
from tests.support import load_text, pointer_offsets, run, start, state

NODES = 4
PRELUDE = """
struct node { struct node *next[2]; unsigned value; struct __attribute__((packed)) { char pad; struct node *odd; } p; };
struct node global;
__attribute__((noinline)) struct node *through_integer(uintptr_t address) { return (struct node *)(address - 24); }
__attribute__((noinline)) struct node *by_value(struct node copy, int side) { return copy.next[side]; }
__attribute__((noinline)) unsigned walk(struct node *n, int depth) {
    return depth ? n->value + 3 * walk(n->next[depth % 2], depth - 1) + n->p.odd->value : 0;
}
int main(void) {
    struct node local, *n[4] = {&global, &local, malloc(sizeof local), malloc(5000)};
    for (int i = 0; i < 4; i++) n[i]->next[0] = n[i]->next[1] = n[i]->p.odd = n[i], n[i]->value = i;
"""


def walk(nodes, at, depth):
    *links, value, odd = nodes[at]
    return depth and (value + 3 * walk(nodes, links[depth % 2], depth - 1) + nodes[odd][2]) % 2**32


def translate(operations):
    """The C text, and its output."""
    nodes, lines, output = [[i, i, i, i] for i in range(NODES)], [], []
    for verb, a, b, side in operations:
        if verb == "link":
            lines.append(f"n[{a}]->next[{side}] = n[{b}];")
            nodes[a][side] = b
        elif verb == "unaligned":
            lines.append(f"n[{a}]->p.odd = n[{b}]->next[{side}];")
            nodes[a][3] = nodes[b][side]
        elif verb == "integer":
            lines.append(f"n[{a}]->next[{side}] = through_integer((uintptr_t)n[{b}] + 24);")
            nodes[a][side] = b
        elif verb == "byval":
            lines.append(f"n[{a}]->next[0] = by_value(*n[{b}], {side});")
            nodes[a][0] = nodes[b][side]
        elif verb == "memmove":
            lines.append(f"memmove(n[{a}], n[{b}], sizeof local);")
            nodes[a] = list(nodes[b])
        elif verb == "hide":
            lines.append(
                f"{{ volatile uintptr_t x = (uintptr_t)n[{b}] ^ 77; n[{a}]->next[{side}] = (void *)(x ^ 77); }}"
            )
            nodes[a][side] = b
        else:
            lines.append(f'printf("%d\\n", n[{a}]->next[{side}] == n[{b}]);')
            output.append(int(nodes[a][side] == b))
        lines.append(f'printf("%u\\n", n[{a}]->value = walk(n[{a}], 4));')
        nodes[a][2] = walk(nodes, a, 4)
        output.append(nodes[a][2])
    return PRELUDE + "\n".join(lines) + "\n}\n", "".join(f"{each}\n" for each in output).encode()


nodes = st.integers(0, NODES - 1)
verbs = st.sampled_from(
    ["link", "unaligned", "integer", "byval", "memmove", "compare", "link", "hide"]
)
programs = st.lists(st.tuples(verbs, nodes, nodes, st.integers(0, 1)), min_size=3, max_size=12).map(
    translate
)
levels = st.sampled_from("g02")
schedules = st.fixed_dictionaries(
    {
        "move_every": st.integers(1, 40),
        "move_unit": st.sampled_from(["page", "allocation"]),
        "move_policy": st.sampled_from(["random", "worst"]),
        "backend": st.sampled_from(["carat", "none"]),
        "seed": st.integers(0, 99),
    }
)


def output_ignores_moves(program, level, schedule):
    text, expected = program
    assert run(load_text(text, level), **schedule).output == expected


test_output_ignores_moves = given(programs, levels, schedules)(output_ignores_moves)


@pytest.mark.parametrize("owner, part", [(mover, "patch_register"), (EscapeMap, "patch")])
def test_the_test_can_fail(owner, part, monkeypatch):
    monkeypatch.setattr(owner, part, lambda *arguments: None)
    quick = settings(phases=[Phase.generate], report_multiple_bugs=False)
    with pytest.raises(AssertionError):
        quick(given(programs, levels, schedules)(output_ignores_moves))()


@given(programs, levels, schedules)
def test_each_move_keeps_every_pointer(program, level, schedule):
    simulator = start(
        load_text(program[0], level), **schedule | {"move_every": schedule["move_every"] + 10}
    )
    while move := simulator.run_to_move():
        before = pointer_offsets(simulator)
        move.finish()
        assert pointer_offsets(simulator) == before
        check_invariants(simulator)
    assert simulator.output == program[1]


@given(programs, levels, schedules, st.lists(st.integers(0, 150), min_size=2, max_size=5))
def test_running_stepping_and_replaying_agree(program, level, schedule, stretches):
    schedule["move_every"] *= 7
    running, stepping, straight = (
        start(load_text(program[0], level), **schedule) for _ in range(3)
    )
    visited = []
    for stretch in stretches:
        running.run(stretch)
        stepping.step(stretch)
        assert state(running) == state(stepping)
        visited.append((running.snapshot(), state(running)))
    straight.run(sum(stretches))
    assert state(straight) == state(running)
    assert straight.status is not None or straight.instructions == sum(stretches)
    straight.run()
    for snapshot, then in (visited[0], visited[-1], visited[1]):
        running.restore(snapshot)
        assert state(running) == then
        running.run()
        assert state(running) == state(straight)
