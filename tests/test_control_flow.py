"""Any control-flow graph runs, whatever Python's own limits on nesting and recursion."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import load_text, run, start, state

graphs = st.integers(2, 9).flatmap(
    lambda n: st.lists(
        st.lists(st.integers(0, n - 1), min_size=1, max_size=3), min_size=n, max_size=n
    )
)


@given(graphs, st.sampled_from("g1"), st.integers(1, 300))
def test_any_graph_of_gotos(graph, level, stretch):
    """Many of these are irreducible: a loop can be entered in more than one place."""
    blocks = [
        f"b{at}: x = x * 31 + {at}; if (!--left) goto out; "
        + "".join(
            f"if (x / 7 % {len(targets)} == {way}) goto b{t}; "
            for way, t in enumerate(targets[1:], 1)
        )
        + f"goto b{targets[0]};"
        for at, targets in enumerate(graph)
    ]
    source = f'int main(int n) {{ unsigned x = n, left = 200 * n; {" ".join(blocks)} out: printf("%u", x); }}'
    x, at = 1, 0
    for _ in range(200):
        x = (x * 31 + at) % 2**32
        at = graph[at][x // 7 % len(graph[at])]
    program = load_text(source.replace("int n", "int n, char **v"), level)
    running, stepping = start(program), start(program)
    while running.status is None:
        running.run(stretch)
        stepping.step(stretch)
        assert state(running) == state(stepping)
    assert running.output == run(program).output == str(x).encode()


def test_loops_nested_forty_deep():
    loops = "".join(f"for (int i{d} = 0; i{d} < n + {int(d % 8 == 7)}; i{d}++) " for d in range(40))
    source = f"int main(int n, char **v) {{ int total = 0; {loops} total++; return total; }}"
    assert run(source).status == run(source, move_every=50).status == 32


def test_a_switch_of_two_thousand_cases():
    cases = "".join(f"case {3 * k}: sink += {k}; break;" for k in range(2000))
    source = f'volatile int sink; int main(void) {{ for (int i = 0; i < 6000; i++) switch (i) {{ {cases} }} printf("%d", sink); }}'
    assert run(source, backend="none").output == str(sum(range(2000))).encode()


def test_a_long_chain_of_branches():
    chain = " else ".join(f"if (sink == {k}) sink = {k % 200};" for k in range(150))
    source = f"volatile int sink = 149; int main(void) {{ {chain} {'if (sink > 3) sink++;' * 400} return sink % 256; }}"
    assert run(source).status == 549 % 256


@pytest.mark.parametrize("callee", ["down", "pointer"])
def test_recursion_fifty_thousand_deep(callee):
    source = f"""int down(int), (*volatile pointer)(int) = down;
    int down(int n) {{ return n ? {callee}(n - 1) + 1 : 0; }}
    int main(void) {{ printf("%d", down(50000)); }}"""
    simulator = run(source, move_every=5000)
    assert simulator.output == b"50000"
    assert simulator.stats()["threads"]["stack_growths"] > 0


def test_instructions_are_counted_exactly():
    ir = """@g = global i32 0
    define i32 @main() {
    entry:
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %old = load i32, ptr @g
      %new = add i32 %old, %i
      store i32 %new, ptr @g
      %next = add i32 %i, 1
      %more = icmp ult i32 %next, 10
      br i1 %more, label %loop, label %done
    done:
      ret i32 %new
    }"""
    stats = run(load_text(ir, suffix=".ll"), {"carat.opts": "none"}).stats()
    assert (stats["exit_status"], stats["instructions"]) == (45, 1 + 7 * 10 + 1)
    assert (stats["loads"], stats["stores"], stats["guards"]["executed"]) == (10, 10, 20)


def test_old_style_calls():
    source = """int twice(); long later();
    int main(void) { return twice(20, "ignored") + later(1L); }
    int twice(int n) { return 2 * n; }
    long later(long n) { return n + 1; }"""
    assert run(source).status == 42
