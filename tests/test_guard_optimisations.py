"""An optimised program is refused exactly when the unoptimised one is."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import carat_sim
from carat_sim import programs
from carat_sim.compiler import hooks
from carat_sim.ir.types import I64
from carat_sim.machine.hooks import Hook
from carat_sim.machine.mechanisms import c
from tests.support import PROGRAMS, load_file, load_text, run, start

NAMES = ("hoist", "merge", "redundant")
SUBSETS = [",".join(subset) for size in (1, 2, 3) for subset in combinations(NAMES, size)]

LOOPS = [
    "for (int i = from; i < to; i += step)",
    "for (long i = from; i <= to; i++)",
    "for (unsigned i = from; i < to; i++)",
    "for (int i = to; i > from; i -= step)",
    "for (long i = from; i != to && i < 40; i++)",
    "for (signed char i = from + 120; i != (signed char)(to + 125); i++)",
    "for (int k = 0; k < 2; k++) for (int i = from + k; i < to; i++)",
    "for (int k = 0; k < step; k++) for (int i = from; i < to; i++)",
    "int i = from; for (int *p = a + from; p < a + to; p++, i++) if (*p >= 0)",
]
INDICES = ["i", "i + 1", "2 * i", "15 - i", "to", "0", "i & 15", "(unsigned char)i", "step * i"]
STATEMENTS = [
    "sum += a[{0}];",
    "a[{0}] = i & 7;",
    "b[{0}]++;",
    "if (i % 3 == 1) sum += b[{0}];",
    "if (i & 1) a[{0}] = 1; else sum += a[{0}]; sum += a[({0}) + 1];",
    "sum += pair->first; if (i > when) pair->second = i;",
    "sum += peek(a, {0});",
    "{{ volatile int scratch[step]; scratch[0] = i; sum += peek(b, 0); }}",
    "if (i == when) break;",
    "if (i == when) exit(3);",
    "if (i == when) sim_protect(a + 8, 8, SIM_READ);",
    "if (i == when) revoke(b);",
    "if (i == when) sim_protect(a, 64, SIM_READ | SIM_WRITE);",
    "if (i == when) sim_move(a), sim_swap_out(b);",
]
TEMPLATE = """
struct pair {{ int first, second; }};
__attribute__((noinline)) int peek(volatile int *p, int i) {{ return p[i]; }}
__attribute__((noinline)) void revoke(int *p) {{ sim_protect(p, 64, SIM_NONE); }}
__attribute__((noinline)) int kernel(int *a, int *b, struct pair *pair, int from, int to, int step, int when) {{
    int sum = 0;
    {loop} {{
        putchar('a' + (i & 15));
        {body}
    }}
    return sum;
}}
int main(int argc, char **argv) {{
    int *a = calloc(16, 4), *b = calloc(16, 4);
    if (atoi(argv[4]) == 2) sim_protect(a + 12, 4, SIM_NONE);
    printf("%d", kernel(a, b, calloc(1, 4 + 4 * (argv[3][0] & 1)), atoi(argv[1]), atoi(argv[2]), atoi(argv[3]), atoi(argv[4])));
}}
"""
statements = st.builds(str.format, st.sampled_from(STATEMENTS), st.sampled_from(INDICES))
sources = st.builds(
    lambda loop, body: TEMPLATE.format(loop=loop, body="\n".join(body)),
    st.sampled_from(LOOPS),
    st.lists(statements, min_size=2, max_size=5),
)
inputs = st.tuples(
    st.sampled_from([0, 0, 1, -1, 8]),
    st.sampled_from([7, 8, 14, 15, 16, 17, 0]),
    st.integers(1, 3),
    st.sampled_from([2, 5, 15, 16, 99]),
    st.none() | st.integers(20, 200),
)


def outcome(program, optimisations, arguments, revoke_at):
    chosen = {"carat.opts": optimisations, "carat.regions": "allocation"}
    simulator = start(program, chosen, args=list(map(str, arguments)))
    if revoke_at and simulator.run(revoke_at) is None:
        for block in simulator.allocations():
            if block.kind == "heap":
                simulator.protect(block.address, block.size, "read")
    simulator.run()
    stats = simulator.stats()
    return simulator.output, simulator.status, stats["fault"], stats["instructions"]


@given(sources, st.sampled_from("g12"), st.lists(inputs, min_size=3, max_size=3))
def test_no_subset_changes_what_happens(source, level, runs):
    program = load_text(source, level)
    for *arguments, revoke_at in runs:
        expected = outcome(program, "none", arguments, revoke_at)
        for subset in SUBSETS:
            assert outcome(program, subset, arguments, revoke_at) == expected, subset


@given(
    st.sampled_from(["slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge", "ne"]),
    st.integers(-5, 5),
)
def test_trip_counts_match_running_the_loop(predicate, step):
    def view(value):
        return value % 32 if predicate[0] == "u" else (value + 16) % 32 - 16

    def holds(x, y):
        return {"lt": x < y, "le": x <= y, "gt": x > y, "ge": x >= y, "ne": x != y}[predicate[-2:]]

    call = hooks.call(f"{hooks.SPAN}trips.{predicate}.i5", result=I64)
    call.name = "trips"
    (operation,) = Hook(hooks.SPAN, call, 0).operations
    _, *constants = operation.operands
    for first in range(-16, 16):
        for bound in range(-16, 16):
            span, *given = (c.ffi.new("Span *", (each, each)) for each in (0, first, step, bound))
            c.span_trips(span, *constants, *given)
            if span.low <= span.high:
                trips = next(n for n in range(99) if not holds(view(first + n * step), view(bound)))
                assert (span.low, span.high) == (0, trips)


def test_another_threads_protection_change_is_seen_at_once():
    source = """static int *a;
    void *lock_down(void *unused) { sim_protect(a, 4000, SIM_READ); return 0; }
    int main(void) {
        int *mine = a = malloc(4000); pthread_t t; pthread_create(&t, 0, lock_down, 0);
        for (int i = 0; i < 1000; i++) mine[i] = i;
    }"""
    for seed in range(4):
        plain, optimised = (
            run(source, {"carat.opts": o, "kernel.quantum": 200}, seed=seed).stats()
            for o in ("none", "all")
        )
        assert plain["fault"] and optimised["fault"] == plain["fault"]


@pytest.mark.parametrize(
    "name, fate", [("hoist", "hoisted"), ("merge", "merged"), ("redundant", "removed")]
)
def test_each_optimisation_can_be_switched_on_alone(name, fate):
    guards = run(load_file("example:guards"), {"carat.opts": name}).stats()["guards"]
    assert guards[fate] > 0
    assert guards["injected"] == guards["untouched"] + guards[fate]


def test_explain_gives_each_guard_a_line_and_a_fate():
    program = load_file("example:guards")
    *lines, _, _, row = carat_sim.explain(program).splitlines()[1:]
    assert len(lines) == int(row.split()[1]) == start(program).stats()["guards"]["injected"]
    assert [line.split()[:4] for line in lines[:3]] == [
        ["guards.c:9", "load", "4", "merged"],
        ["guards.c:10", "load", "8", "hoisted"],
        ["guards.c:10", "store", "8", "removed"],
    ]


def test_fewer_guards_remain_than_in_the_paper():
    counts = [
        start(load_file(path, "1")).stats()["guards"] for path in programs.examples().values()
    ]
    assert sum(1 - each["removed"] / each["injected"] for each in counts) / len(counts) <= 0.587


@pytest.mark.parametrize("level", "g1")
def test_dense_loops_lose_nearly_all_their_guards(level):
    program = load_text((PROGRAMS / "speed" / "matmul.c").read_text().replace("160", "20"), level)
    plain, optimised = (run(program, {"carat.opts": o}).stats() for o in ("none", "all"))
    assert plain["guards"]["executed"] > plain["loads"] + plain["stores"]
    assert optimised["guards"]["executed"] < 0.05 * plain["guards"]["executed"]


def test_guard_forms_differ_only_in_cost():
    def stats(form, regions):
        chosen = {"carat.guard": form, "carat.regions": regions, "carat.opts": "none"}
        return run(load_file("example:list"), chosen).stats()

    search, tree, mpx = (stats(form, "coarse") for form in ("search", "if-tree", "mpx"))
    executed = search["guards"]["executed"]
    assert executed == tree["protection"]["guard_compares"] == mpx["protection"]["mpx_checks"]
    assert search["protection"]["table_refs"] == tree["protection"]["tree_branches"]
    assert tree["protection"]["table_refs"] == 0
    assert stats("search", "allocation")["cycles"]["protection"] > search["cycles"]["protection"]


LOADED = """struct counts { long hits; } *counts, other;
    int main(int n, char **v) { counts = calloc(1, sizeof *counts); double *data = calloc(1000, 8);
    for (int i = 0; i < 1000; i++) { counts->hits++; data[i] = 1; %s } }"""


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_a_loaded_address_is_hoisted_unless_the_loop_can_change_it(engine):
    def guards(more, **settings):
        simulator = run(
            LOADED % more, {"machine.engine": engine, "check.memory": "off", **settings}
        )
        return simulator.stats()["guards"]["executed"], simulator.status

    assert guards("")[0] < 20 < 1000 < guards("", **{"carat.aliases": "off"})[0]
    assert guards("if (i == n) counts = &other;")[0] > 1000
    # C forbids this store to change a pointer, and the guard catches it all the same.
    assert guards("*(volatile long *)(i == 500 ? (void *)&counts : &other) = 8;")[1] == 139
