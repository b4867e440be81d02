"""`explore` finds what is there and nothing else, and each invariant can fail."""

import re
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test
from hypothesis.strategies import just

from carat_sim import Config
from carat_sim.debugger import open_recording
from carat_sim.kernel.moves.phases import Request
from carat_sim.machine.pointers import Access
from carat_sim.testing import SimulatorMachine, check_invariants, explore
from carat_sim.testing.invariants import INVARIANTS
from tests.support import corpus, kernel_of, load_file, load_text, start

LOST_UPDATE = """int total;
static void *work(void *a) { for (volatile long i = 0; i < 300 + 900 * (long)a; i++);
  total++;
  return 0; }
int main(void) { pthread_t t[2]; for (long i = 0; i < 2; i++) pthread_create(t + i, 0, work, (void *)i);
  for (int i = 0; i < 2; i++) pthread_join(t[i], 0);
  printf("%d %p\\n", total, malloc(1)); }"""
DEADLOCK = """pthread_mutex_t a, b;
static void *one(void *x) { pthread_mutex_lock(&a);
  pthread_mutex_lock(&b); pthread_mutex_unlock(&b); pthread_mutex_unlock(&a); return 0; }
int main(void) { pthread_t t; pthread_create(&t, 0, one, 0); for (volatile int i = 0; i < 2000; i++);
  pthread_mutex_lock(&b); pthread_mutex_lock(&a); pthread_mutex_unlock(&a); pthread_mutex_unlock(&b);
  pthread_join(t, 0); }"""
COPIED = """struct box { int *p; long more[4]; } first, second;
int main(void) { first.p = malloc(4); *first.p = 100;
  second = first;
  printf("%d\\n", *second.p); }"""
PAPER = Config(settings={"carat.tracking": "paper"})


@pytest.mark.parametrize(
    "source, config, event, status, output",
    [
        (LOST_UPDATE, None, r"switch away from thread \d after the load at .*:3", 0, b"1 "),
        (DEADLOCK, None, r"switch away from thread \d after .*:[25]", 134, b""),
        (COPIED, PAPER, r"move heap block \d+ after .*:3", 0, b"-"),
    ],
    ids=["lost update", "deadlock", "stale"],
)
def test_it_finds_the_one_event_and_records_it(source, config, event, status, output):
    found = explore(load_text(source), config)
    assert len(found.schedule) == 1 and re.fullmatch(event, found.schedule[0])
    session = open_recording(found.recording)
    assert session.status is None and session.moment in session._replay.requests
    session.step("breakpoint")
    assert session.status == status and session.transcript.startswith(output)


@pytest.mark.parametrize(
    "body, rounds, events",
    [
        ("for (int i = 0; i < 200; i++) { if (i < 199) L(0);\n n[0]++;\n if (i < 199) U(0); }", 1, 1),
        ("for (int i = 0; i < 50; i++) { L(0); add(); U(0); }\n add();", 1, 1),
        ("n[turn == 5 ? 0 : me]++;", 6, 1),
        ("L(me);\n L((me + 1) % 3); U(me); U((me + 1) % 3);", 1, 2),
    ],
    ids=["last iteration", "another caller", "last round", "philosophers"],
)  # fmt: skip
@pytest.mark.one_in(2)
def test_it_finds_a_race_on_a_line_that_has_run_safely(body, rounds, events):
    source = """pthread_mutex_t m[3]; int n[3], turn;
    static void L(int i) { pthread_mutex_lock(m + i); }
    static void U(int i) { pthread_mutex_unlock(m + i); }
    __attribute__((noinline)) static void add(void) { n[0]++; }
    static void *work(void *a) { long me = (long)a;\n BODY\n return 0; }
    int main(void) { pthread_t t[3]; for (turn = 0; turn < ROUNDS; turn++) {
      for (long i = 0; i < 3; i++) pthread_create(t + i, 0, work, (void *)i);
      for (int i = 0; i < 3; i++) pthread_join(t[i], 0); }
      printf("%d", n[0]); }"""
    found = explore(load_text(source.replace("BODY", body).replace("ROUNDS", str(rounds))))
    assert 1 <= len(found.schedule) <= events


def test_a_plug_in_may_hold_a_file_but_not_a_generator(cli):
    for kept, status, said in (("open('log', 'w')", 0, ""), ("(n for n in [])", 2, "generator")):
        Path(f"p{status}.py").write_text(
            f"class P:\n def __init__(self, random): self.kept = {kept}\n"
            " loaded = used = removed = victim = lambda *_: None"
        )
        policy = f"kernel.replacement=p{status}.py:P"
        found, _, errors = cli("explore", "example:hello", "--set", policy, "--runs", "2")
        assert found == status and said in errors


def test_addresses_are_no_difference_and_a_seed_fixes_the_search():
    source = """int main(void) { for (int i = 0; i < 3; i++) { char *p = malloc(9000);
      printf("%p %lx %lu\\n", p, (long)p, (long)p + 8); } }"""
    first, second = (explore(load_text(source), runs=40) for _ in range(2))
    assert (first.difference, first.runs, first.events) == ("", second.runs, second.events)
    assert first.events > 40


def test_the_command(cli):
    status, out, _ = cli("explore", "example:stale", "--set", "carat.tracking=paper")
    assert status == 1 and "left 'copy.balance' stale" in out
    assert open_recording(Path("stale.caratrec").read_bytes()).move.cause == "sim_move"
    Path("copied.c").write_text(f"#include <stdio.h>\n#include <stdlib.h>\n{COPIED}")
    arguments = "copied.c", "--set", "carat.tracking=paper", "--backend", "none", "--runs", "30"
    status, out, _ = cli("explore", *arguments, "--check", "status")
    assert status == 0 and re.match(r"No run differs .* Tried \d+ schedules", out)
    Path("loop.c").write_text("int main(void) { for (;;); }")
    assert "did not end" in cli("explore", "loop.c", "--seconds", "0.2")[2]
    assert sorted(each.name for each in Path().iterdir() if each.suffix != ".c") == [
        "stale.caratrec"
    ]


@pytest.mark.sweep
@pytest.mark.parametrize("path", corpus("movable"), ids=lambda path: path.stem)
def test_it_finds_nothing_in_movable_programs(path):
    found = explore(load_file(path))
    assert (found.difference, found.runs > 100) == ("", True)


def test_the_state_machine_finds_a_stale_pointer():
    class Stale(SimulatorMachine):
        program, configs = (
            load_text(COPIED.replace("printf", "for (volatile int i = 0; i < 999; i++); printf")),
            just(PAPER),
        )

    with pytest.raises(AssertionError, match=r"stale|prints|faults"):
        run_state_machine_as_test(
            Stale,
            settings=settings(max_examples=50, phases=["generate"], report_multiple_bugs=False),
        )


def _pin_and_shift(kernel, block):
    kernel.table.observe(block.pointer)
    block.raw.address += 4096


def _swap_too_much(kernel, block):
    start, _ = next(iter(kernel.space.swap))
    kernel.space.swap.claim(start, start + 16)


BREAKAGES = {
    "blocks_are_aligned": lambda kernel, block: setattr(block.raw, "address", block.address + 4),
    "pins_hold": _pin_and_shift,
    "arenas_add_up": lambda kernel, block: setattr(block.raw, "size", block.size + 64),
    "frames_are_conserved": lambda kernel, block: kernel.space.reserve(4096, 4096, True),
    "swap_adds_up": _swap_too_much,
    "escapes_are_known": lambda kernel, block: setattr(block.raw, "escapes", 9),
    "no_pointer_is_stale": lambda kernel, block: kernel.moves.move(_request(block)),
    "back_end_agrees": lambda kernel, block: kernel.bus.backend.permit(
        1, 0, 1 << 27, Access.WRITE, 0
    ),
}


def _request(block):
    return Request("allocation", block.address, "user")


@pytest.mark.parametrize("name", [each.__name__ for each in INVARIANTS])
def test_each_invariant_can_fail(name):
    simulator = start(COPIED, {"carat.tracking": "paper"} if "stale" in name else {})
    simulator.run(5)
    before = simulator.stats()
    check_invariants(simulator)
    assert simulator.stats() == before
    kernel = kernel_of(simulator)
    BREAKAGES[name](kernel, kernel.table.newest("heap"))
    with pytest.raises(AssertionError, match=name):
        check_invariants(simulator)


def test_a_frame_that_paging_loses_is_noticed():
    simulator = start(COPIED, backend="paging")
    kernel_of(simulator).space.frames.allocate(4096)
    with pytest.raises(AssertionError, match=r"frames_are_conserved: .* is lost"):
        check_invariants(simulator)
