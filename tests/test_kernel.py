"""Moves, swap, compaction, stacks, threads and processes, one behaviour at a time."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carat_sim import UsageError
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.moves.mover import PHASES
from carat_sim.machine.pointers import Access
from carat_sim.machine.state import State
from carat_sim.testing import check_invariants
from exercises.regions import RegionList
from tests.support import layout, load_file, run, start, state

NO_SWAP = {"kernel.swap": 0}
ranges = st.tuples(st.integers(1, 40), st.integers(1, 12))


def built_list():
    simulator = start(load_file("example:list"))
    while not simulator.output:
        simulator.step()
    return simulator, [each for each in simulator.allocations() if each.kind == "heap"]


def test_a_page_move_grows_patches_and_leaves_junk():
    simulator, stops = built_list()
    move = simulator.begin_move(stops[0].address)
    assert list(iter(move.advance, None)) == list(PHASES)
    assert (move.straddlers, move.allocations, len(move.source)) == ([stops[2]], stops, 8192)
    assert simulator.read(stops[1].address, 8) == b"\xa5" * 8
    first = next(patch for patch in move.escapes if patch.holder == "first")
    assert (first.old, first.new) == (move.source.start, move.target.start)
    assert len(move.escapes) == 8 and len(move.registers) == 1
    assert simulator.stats()["moves"]["modelled_cycles"].items() <= move.modelled_cycles.items()


def test_a_snapshot_can_be_taken_in_the_middle_of_a_move():
    simulator, stops = built_list()
    move = simulator.begin_move(stops[0].address)
    while move.advance() != "patch escapes":
        pass
    halfway = simulator.snapshot()
    simulator.run()
    finished = state(simulator)
    simulator.restore(halfway)
    simulator.run()
    assert state(simulator) == finished


def test_the_worst_policy_picks_the_most_escapes():
    source = """int *many[9]; int main(void) { int *few = malloc(4), *popular = malloc(4);
    for (int i = 0; i < 9; i++) many[i] = popular; for (;;) *few = *many[0]; }"""
    move = start(source, move_every=500, move_unit="allocation", move_policy="worst").run_to_move()
    assert len(move.finish().escapes) == 9


def test_a_pin_vetoes_with_its_source_line():
    simulator = run(load_file("example:pinned"))
    assert (
        simulator.output.split()
        == b"before hashing, the move is done after hashing, the move is vetoed the key is found".split()
    )
    (pin,) = (each.pin for each in simulator.allocations() if each.pin)
    assert pin.endswith("pinned.c:12")


def test_lack_of_room_vetoes():
    simulator = start("char big[600000]; int main(void) { return big[0]; }", memory="1M")
    before = layout(simulator)
    assert "no room" in simulator.move(simulator.allocations()[0].address).veto
    assert layout(simulator) == before


def test_printing_an_address_does_not_pin_it():
    simulator = run(load_file("example:watch"))
    assert len(set(simulator.output.splitlines())) > 1
    assert simulator.stats()["allocations"]["pinned"] == 0


@pytest.mark.parametrize(
    "use",
    [
        "n = (uintptr_t)p & 31", "n = (int)(uintptr_t)p", "n = p - q", "n = p < q", "n = ((char *)&p)[1]",
        "n = memcmp(&p, &q, 8)", "fwrite(&p, 8, 1, stderr)", 'printf("%lx", (long)p)', "memcpy(&n, &p, 4)",
        "n = (double)(uintptr_t)p", "switch ((uintptr_t)p) { case 1: case 99: n = 1; }",
        "n = q < p && p < (char *)&n",
    ],
)  # fmt: skip
def test_observing_an_address_pins_it_even_from_swap(use):
    source = f"""long n; char *p, *q;
    int main(void) {{ p = malloc(9), q = malloc(9); sim_swap_out(p); {use}; return sim_move(p) == -1; }}"""
    simulator = run(source)
    assert (simulator.status, simulator.stats()["swap"]["ins"] > 0) == (1, True)


def test_the_papers_tracking_names_what_it_left_stale():
    simulator = run(load_file("example:stale"), {"carat.tracking": "paper"})
    assert simulator.output == b"the original has 100\n"
    assert "left 'copy.balance' stale" in simulator.report(simulator.faults[0])
    assert (
        run(load_file("example:pinned"), {"carat.tracking": "paper"}).stats()["allocations"][
            "pinned"
        ]
        == 0
    )


def test_freed_memory_is_used_again():
    source = """int main(void) { for (int i = 0; i < 300; i++) { char *volatile p = malloc(i % 2 ? 100000 : 900);
        if (!p) return 1; free(p); } }"""
    assert run(source, NO_SWAP, memory="256K").status == 0


@pytest.mark.parametrize("swap, least, most", [(0, 27, 32), ("1M", 55, 64), ("auto", 84, 96)])
def test_malloc_fails_only_when_memory_and_swap_are_full(swap, least, most):
    source = """#include <errno.h>
    int main(void) { int n = 0; long **last = 0;
        for (long **p; (p = malloc(32000)); last = p, n++) *p = (long *)last;
        if (errno != ENOMEM || malloc(-1) || calloc(1L << 40, 1L << 40)) return 0;
        int count = 0; for (; last; last = (long **)*last) count++;
        return n == count ? n : 0; }"""
    simulator = run(source, {"kernel.swap": swap}, memory="1M")
    assert least <= simulator.status <= most
    check_invariants(simulator)


@pytest.mark.parametrize("size, count", [(200, 2500), (5000, 105), (140000, 4)])
def test_twice_as_much_data_as_memory(size, count):
    source = f"""struct node {{ struct node *next; char data[{size}]; }};
    int main(void) {{ struct node *head = 0; long sum = 0;
        for (int i = 0; i < {count}; i++) {{ struct node *n = malloc(sizeof *n);
            if (head) memcpy(n->data, head->data, {size}); else memset(n->data, 0, {size});
            n->data[{size} - 1] ^= 1; n->next = head; head = n; }}
        for (struct node *n = head; n; n = n->next) sum += n->data[{size} - 1];
        printf("%ld", sum); }}"""
    simulator = run(source, memory="256K", move_every=1009)
    assert simulator.output == str((count + 1) // 2).encode()
    check_invariants(simulator)


@pytest.mark.parametrize("policy, fits", [("slide", True), ("fill", True), ("none", False)])
def test_compaction_rescues_an_allocation(policy, fits):
    simulator, reports = (
        start(load_file("example:compact"), NO_SWAP | {"kernel.compaction": policy}, memory="1M"),
        [],
    )
    simulator.subscribe(lambda event: reports.append(event.data), "compact")
    simulator.run()
    assert simulator.output.splitlines() == [
        b"the large block " + (b"fits" if fits else b"does not fit"),
        b"the survivors add up to 40000",
    ]
    assert (reports[0]["fragmentation_after"] < reports[0]["fragmentation_before"] / 2) == fits


def test_compaction_works_around_pins():
    source = """char *b[40]; int main(void) { for (int i = 0; i < 40; i++) b[i] = malloc(5000);
        for (int i = 0; i < 40; i += 2) free(b[i]);
        uintptr_t seen = (uintptr_t)b[21] * 3; sim_compact(); return seen != (uintptr_t)b[21] * 3; }"""
    simulator = run(source)
    assert simulator.status == 0 and simulator.stats()["moves"]["done"] > 10
    check_invariants(simulator)


def test_a_users_compaction_policy_cannot_do_harm(tmp_path):
    path = tmp_path / "my policy.py"
    path.write_text(
        "def wild(pieces, spaces):\n    return [(p, p.start - 16 * k) for p in pieces for k in (300, 3, 0)]\ndef broken(*a): 1 / 0"
    )
    simulator = run(load_file("example:compact"), {"kernel.compaction": f"{path}:wild"})
    assert simulator.output.endswith(b"40000\n") and simulator.stats()["moves"]["done"] > 0
    check_invariants(simulator)
    with pytest.raises(UsageError, match="ZeroDivisionError"):
        run(load_file("example:compact"), {"kernel.compaction": f"{path}:broken"})


@pytest.mark.parametrize(
    "disturb", ["", "sim_move(p);", "sim_swap_out(p);", "free(hole); sim_compact();"]
)
@pytest.mark.parametrize("unit", ["page", "allocation"])
def test_protection_travels_with_the_bytes(disturb, unit):
    source = f"""int main(void) {{ char *hole = malloc(99), *p = calloc(1, 64); sim_protect(p + 16, 8, SIM_READ);
        {disturb} p[15] = p[24] = p[16];
        p[23] = 1; }}"""
    assert run(source, move_unit=unit).stats()["fault"]["line"] == 3


def test_mprotect():
    source = """int main(void) { char *p = mmap(0, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        printf("%d %d %d", mprotect(p, 1, PROT_READ | PROT_WRITE), mprotect(p + 1, 1, PROT_READ), sim_protect("text", 2, 3));
        p[4095] = 1;
        return p[4096]; }"""
    simulator = run(source, move_every=2)
    assert (simulator.output, simulator.stats()["fault"]["line"]) == (b"0 -1 -1", 4)


def test_separate_programs_share_a_block():
    writer = """int main(void) { char **box = sim_shared_block("box", 64); sim_move(box);
        strcpy((char *)(box + 1), "sent"); *box = (char *)(box + 1); }"""
    simulator = start(
        'int main(void) { char **box = sim_shared_block("box", 64); sim_wait(2); puts(*box); }',
        move_every=3,
    )
    simulator.spawn(start(writer)._kernel.names.codes[1].program)
    assert (simulator.run(), simulator.output) == (0, b"sent\n")


def test_a_trespasser_faults_alone_or_corrupts():
    guarded, open_ = (
        run(load_file("example:processes"), backend=each) for each in ("carat", "none")
    )
    assert guarded.output.endswith(b"status 139; the balance is 105\n")
    assert (guarded.status, [fault.process for fault in guarded.faults]) == (0, [3])
    assert open_.output.endswith(b"status 0; the balance is 0\n")


def test_the_seed_decides_the_schedule_and_nothing_else_does():
    source = """void *say(void *c) { for (int i = 0; i < 30; i++) putchar(*(char *)c); return 0; }
    int main(void) { pthread_t t; pthread_create(&t, 0, say, "a"); say("b"); pthread_join(t, 0); }"""

    def order(**options):
        return run(source, {"kernel.quantum": 20}, **options).output

    assert order(seed=1) == order(seed=1, move_every=5, backend="none") != order(seed=2)


def test_a_huge_machine_costs_only_what_is_touched():
    source = "int main(void) { char *p = calloc(1, 1L << 34); p[(1L << 34) - 1] = 7; return p[0] + p[(1L << 34) - 1]; }"
    assert run(source, memory="32G").status == 7


@given(st.lists(st.tuples(ranges, st.sampled_from(Access)), max_size=30))
def test_region_list_matches_a_byte_map(changes):
    regions, naive = RegionList(), [Access.NONE] * 60
    for (first, size), permission in changes:
        regions.set(first, first + size, permission)
        naive[first : first + size] = [permission] * size
        assert [regions.find(at)[2] for at in range(60)] == naive
        assert regions.count == sum(
            1 for at in range(1, 60) if naive[at] and naive[at] != naive[at - 1]
        )


@given(st.lists(ranges, max_size=40))
def test_extents_match_a_set(toggles):
    extents, naive = Extents(State()), set()
    for first, size in toggles:
        wanted = set(range(first, first + size))
        assert extents.is_free(first, first + size) == (wanted <= naive)
        if wanted <= naive or not wanted & naive:
            (extents.claim if wanted <= naive else extents.release)(first, first + size)
            naive ^= wanted
        assert {at for low, high in extents for at in range(low, high)} == naive
        places = [at for at in range(0, 60, 4) if set(range(at, at + size)) <= naive]
        assert extents.find(size, 4) in (places or [None])
