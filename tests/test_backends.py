"""Every back end keeps the contract, runs every program, and catches what it should."""

import random

import pytest

from carat_sim import UsageError
from carat_sim.backends.contract import check_contract
from carat_sim.kernel.memory.buddy import Buddy
from carat_sim.machine.pointers import FIRST_ADDRESS, PAGE, Access
from carat_sim.schemes.registry import BACKENDS
from tests.support import (
    PROGRAMS,
    assert_native_output,
    bus_for,
    corpus,
    kernel_of,
    load_file,
    run,
    start,
    state,
)

VARIANTS = [(name, variant) for name, backend in BACKENDS.items() for variant in backend.variants]
HARDWARE = [each for each in VARIANTS if each[0] not in ("none", "carat")]
TINY = {
    "paging.tlb_entries": 4,
    "paging.tlb_ways": 2,
    "paging.tlb2_entries": 4,
    "paging.pwc_entries": 32,
}
TINY |= {"mmp.plb_entries": 7, "mmp.sidecars": 2, "dvm.avc_entries": 32, "dvm.avc_policy": "lru"}
TINY |= {"dvm.bitmap_entries": 2, "dvm.tlb_entries": 2}
ALL_PROGRAMS = corpus("movable", "exposed", "numbers", "language", "libc", "threads")


def over(variants):
    ids = ["-".join((name, *variant.values())) for name, variant in variants]
    return pytest.mark.parametrize("backend, variant", variants, ids=ids)


remapping = pytest.mark.parametrize("backend", ["paging", "dvm"])


@over([each for each in VARIANTS if each[0] != "none" and "fine" not in each[1].values()])
@pytest.mark.parametrize(
    "sizes", [pytest.param({}, marks=pytest.mark.sweep), TINY], ids=["default", "tiny"]
)
@pytest.mark.one_in(3)
def test_contract(backend, variant, sizes):
    check_contract(backend, variant | sizes)


@pytest.mark.parametrize("path", ALL_PROGRAMS, ids=lambda path: path.stem)
@pytest.mark.one_in(3)
def test_programs_print_the_same(path):
    """Three variants a program, so that each variant meets several."""
    choose = random.Random(path.stem)
    for backend, variant in choose.sample(HARDWARE, 3):
        unit = choose.choice(["page", "allocation"])
        assert_native_output(path, "g", variant, backend=backend, move_every=151, move_unit=unit)


@pytest.mark.sweep
@over(VARIANTS)
@pytest.mark.parametrize("level, unit", [("g", "page"), ("2", "allocation")])
def test_every_program_on_every_variant(backend, variant, level, unit):
    for path in ALL_PROGRAMS:
        assert_native_output(path, level, variant, backend=backend, move_every=53, move_unit=unit)


@over(HARDWARE)
def test_faults_as_their_first_lines_say(backend, variant):
    for path in corpus("faults"):
        lines, simulator = (
            path.read_text().splitlines(),
            run(load_file(path), variant, backend=backend),
        )
        fault = simulator.stats()["fault"]
        if "pages miss it" in lines[0] and "fine" not in variant.values() and backend != "bounds":
            assert fault is None
        else:
            assert "FAULT" in lines[fault["line"] - 1] and simulator.status == 139


@over(HARDWARE)
def test_running_stepping_and_replaying_count_the_same(backend, variant):
    program, chosen = load_file("example:threads"), variant | TINY | {"cache.model": "on"}
    running, stepping = (start(program, chosen, backend=backend, move_every=301) for _ in range(2))
    running.run(1000)
    earlier = running.snapshot()
    running.run()
    stepping.step(10**6)
    finished = state(running)
    assert finished == state(stepping)
    running.restore(earlier)
    running.run()
    assert state(running) == finished
    assert finished["stats"]["caches"]["l1_misses_by_tables"] > 0 or backend == "segments"


@remapping
def test_a_move_changes_the_frame_and_no_pointer(backend):
    simulator = start(load_file("example:pinned"), backend=backend)
    while b"after" not in simulator.output:
        simulator.step()
    (key,) = (each for each in simulator.allocations() if each.pin)
    ((old, new),) = simulator.move(key.address).frames
    assert old != new and key in simulator.allocations()
    assert key.address > 1 << 40 if backend == "paging" else key.address < 256 << 20
    assert simulator.run() == 0 and simulator.output.endswith(b"found\n")
    assert simulator.stats()["protection"]["shootdowns"] >= 3


@remapping
def test_accesses_that_cross_pages(backend):
    source = """struct __attribute__((packed)) odd { char pad[4092]; long *p; char more[4086]; double d; };
    int main(void) { struct odd *o = aligned_alloc(4096, sizeof *o), *copy = malloc(sizeof *o); long n = 5;
        o->d = 1.5; o->p = &n; sim_move((char *)o + 4096); o->d += *o->p; *copy = *o;
        strcpy(o->more + 4080, "across the page"); printf("%g %ld %s", copy->d, *copy->p, o->more + 4080); }"""
    assert (
        run(source.replace("sizeof *o)", "sizeof *o + 9)"), backend=backend, move_every=2).output
        == b"6.5 5 across the page"
    )


@remapping
def test_swap_through_the_present_bit_conserves_frames(backend):
    simulator = run(load_file("example:swap"), backend=backend, memory="1M", move_every=50)
    assert simulator.output == b"sum of squares 11440\n" and simulator.stats()["swap"]["ins"] > 0
    space = kernel_of(simulator).space
    runs = [run for run in space.resident(0, 1 << 46) if run[2] < 1 << 20]
    frames = [at + i for low, high, at in runs for i in range(0, high - low, PAGE)]
    assert len(set(frames)) * PAGE + space.frames.total == (1 << 20) - FIRST_ADDRESS


@remapping
def test_malloc_returns_null_before_frames_run_out(backend):
    source = "int main(void) { int n = 0; for (char *p; (p = malloc(32000)); n++) memset(p, 1, 32000); return n; }"
    assert 25 <= run(source, {"kernel.swap": 0}, backend=backend, memory="1M").status <= 32


@remapping
def test_copy_on_write(backend):
    simulator = run(load_file("example:cow"), backend=backend, move_every=3)
    assert (
        simulator.output
        == b'the child reads "draft one" and makes it "final one"\nthe parent has "draft two"\n'
    )
    assert simulator.stats()["paging"]["copies_on_write"] == 1


def test_dvm_is_identity_mapped_until_a_move_and_then_squashes():
    source = "int main(int n, char **v) { volatile int *p = calloc(1, 4); if (n > 1) sim_move((void *)p); for (int i = 0; i < 50; i++) *p; }"
    still, moved = (
        run(source, {"dvm.variant": "pe-preload"}, args=a, backend="dvm").stats()["protection"]
        for a in ([], ["m"])
    )
    assert (still.get("squashes", 0), moved["squashes"]) == (0, 1)  # the TLB then has the page


def test_dvm_falls_back_to_demand_paging():
    stats = run(
        "int main(void) { char *p = malloc(200 << 20); return p[100 << 20] = 7; }", backend="dvm"
    ).stats()
    assert stats["exit_status"] == 7 and stats["paging"]["identity_bytes"] < 9 << 20  # the stack


def test_the_accelerator_is_counted_apart():
    small, large, dvm = (
        run(load_file("example:accelerator"), {"paging.page": page}, backend=backend).stats()[
            "protection"
        ]
        for backend, page in (("paging", "4K"), ("paging", "2M"), ("dvm", "4K"))
    )
    assert (
        small["accelerator_tlb_lookups"]
        >= dvm["accelerator_validations"]
        == 4000
        > small["tlb_lookups"]
    )
    assert small["accelerator_tlb_misses"] > 1000 > 10 > large["accelerator_tlb_misses"]
    assert "accelerator_tlb2_lookups" not in small


@pytest.mark.parametrize("backend, secret", [("mmp", 42), ("carat", 42), ("paging", 0), ("dvm", 0)])
def test_a_plug_in_is_confined_at_the_back_ends_granularity(backend, secret):
    simulator = run(load_file("example:plugin"), backend=backend, move_every=7)
    assert simulator.status == 0
    assert simulator.output.decode().splitlines() == [
        "the good call returned 0, and request[3] is 8",
        f"the bad call returned {-1 if secret else 0}, and the secret is {secret}",
        "after revoking, the good call returns -1",
    ]


def test_only_the_owner_may_export():
    source = """int pass_on(void *p) { return sim_export(p, 4, 1, SIM_READ) + 10 * puts("in the domain"); }
    int main(void) { int *p = malloc(4), d = sim_domain(); sim_export(p, 4, d, SIM_READ); return -sim_call(sim_gate(d, pass_on), p); }"""
    simulator = run(source, backend="mmp")
    assert (simulator.status, simulator.output, simulator.faults) == (1, b"in the domain\n", [])


@pytest.mark.parametrize("grain", ["coarse", "fine"])
def test_zero_copy_receive(grain):
    translated, copied = (
        run(load_file("example:zerocopy"), {"mmp.grain": grain}, backend=b, move_every=99)
        for b in ("mmp", "none")
    )
    assert translated.output == copied.output
    assert translated.stats()["protection"]["seamed_accesses"] > 0
    assert translated.stats()["library_words"] < copied.stats()["library_words"]


def test_mmp_refuses_more_than_four_gigabytes():
    assert run(load_file("example:hello"), backend="mmp", memory="4G").status == 0
    with pytest.raises(UsageError, match="32-bit"):
        start(load_file("example:hello"), backend="mmp", memory="5G")


@remapping
def test_a_huge_machine_touches_little(backend):
    source = "int main(void) { char *p = calloc(1, 1L << 33); p[1L << 32] = 7; return p[0] + p[1L << 32]; }"
    assert run(source, backend=backend, memory="32G").status == 7


def test_the_buddy_allocator_returns_the_excess_and_merges():
    buddy = Buddy(32 * PAGE, PAGE)
    buddy.release(16 * PAGE, 32 * PAGE)
    first = buddy.allocate(9 * PAGE)
    assert (first, buddy.total, buddy.allocate(5 * PAGE)) == (16 * PAGE, 7 * PAGE, None)
    buddy.release(first, first + 9 * PAGE)
    assert buddy.allocate(16 * PAGE) == first


def test_counts_agree_on_every_back_end():
    path = PROGRAMS / "movable" / "held_by_libc.c"
    runs = [run(load_file(path), backend=each).stats() for each in BACKENDS]
    assert len({(each["instructions"], each["loads"], each["stores"]) for each in runs}) == 1


@pytest.mark.parametrize("policy, survivor", [("fifo", 64), ("lru", 0)])
def test_the_plbs_replacement_policy(policy, survivor):
    settings = {"mmp.table": "vector", "mmp.plb_policy": policy, "mmp.sidecars": 0}
    backend = bus_for("mmp", settings | {"mmp.plb_entries": 2, "mmp.plb_wired": 0}).backend
    backend.permit(1, 4, 188, Access.READ, 0)
    for address in (4, 64, 4, 128):
        backend.check(address, 4, Access.READ, 0)
    tags = [row[1] for row in backend.describe()[1].rows]
    assert tags == [f"{survivor:#x}-{survivor + 63:#x}", "0x80-0xbf"]
