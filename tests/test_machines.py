"""Other pages, tables and cores, segments, and optimal replacement, against textbooks' examples."""

import io
import json
from pathlib import Path

import pytest

from carat_sim import Config, Simulator, UsageError
from carat_sim.backends import Access, Denied
from carat_sim.backends.contract import check_contract
from carat_sim.debugger import Session
from carat_sim.testing.invariants import check_invariants
from tests.support import PROGRAMS, assert_native_output, bus_for, load_file, load_text, run, start
from visualize import move_page

READ, WRITE = Access.READ, Access.WRITE
NO_CACHES = {f"paging.{name}_entries": 0 for name in ("tlb", "tlb2", "pwc", "nested_tlb")}
MACHINES = {
    "segments": ("segments", {}),
    "segments, 3 cores": ("segments", {"machine.cores": 3, "kernel.replacement": "opt"}),
    "64 bytes": ("paging", {"machine.page": 64}),
    "2 levels": ("paging", {"machine.page": 256, "paging.levels": 2}),
    "16K": ("paging", {"machine.page": "16K", "paging.page": "auto"}),
    "hashed": ("paging", {"paging.table": "hashed", "paging.buckets": 64, "machine.cores": 2}),
    "nested": ("paging", {"paging.nested": "on", "paging.page": "2M", "machine.cores": 3}),
    "no caches": ("paging", {"paging.nested": "on", **NO_CACHES}),
    "opt": ("paging", {"kernel.replacement": "opt"}),
    "dvm": ("dvm", {"machine.cores": 3, "dvm.variant": "bitmap", "dvm.bitmap_entries": 0}),
    "mmp": ("mmp", {"machine.cores": 3, "machine.page": 64}),
    "no PLB": ("mmp", {"mmp.plb_entries": 0}),
    "carat": ("carat", {"machine.cores": 2, "machine.page": "64K", "cache.model": "on"}),
}
SHARING = """
static long *data; static pthread_barrier_t all;
static void *work(void *n) { pthread_barrier_wait(&all); for (int i = 0; i < 3000; i++) data[(long)n]++;
    pthread_barrier_wait(&all); pthread_barrier_wait(&all); return 0; }
int main(void) { pthread_t t[3]; pthread_barrier_init(&all, 0, 4);
    data = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); data[0] = 0;
    for (long i = 0; i < 3; i++) pthread_create(t + i, 0, work, (void *)i);
    pthread_barrier_wait(&all); pthread_barrier_wait(&all);
    sim_phase("move"); sim_move(data); sim_phase("protect"); mprotect(data, 4096, PROT_READ); sim_phase("end");
    pthread_barrier_wait(&all); for (int i = 0; i < 3; i++) pthread_join(t[i], 0); }"""


@pytest.mark.parametrize("backend, settings", MACHINES.values(), ids=MACHINES)
@pytest.mark.one_in(3)
def test_each_keeps_the_contract(backend, settings):
    check_contract(backend, settings)


@pytest.mark.parametrize("backend, settings", MACHINES.values(), ids=MACHINES)
@pytest.mark.parametrize("name", ["system/fork_private_copies", "system/pipe_between_threads"])
def test_each_runs_threads_and_forks_alike_in_both_tiers(backend, settings, name):
    path, options = PROGRAMS / f"{name}.c", {"backend": backend, "move_every": 211}
    tiers = (settings | {"machine.engine": each} for each in ("interpreter", "native"))
    first, second = (
        run(load_file(path), each, max_steps=4000, **options).stats() for each in tiers
    )
    assert first == second
    assert_native_output(path, "g", settings, **options)


def test_ostep_s_segments():
    """Operating Systems: Three Easy Pieces, figure 16.3: code at 32K and a heap at 34K."""
    bus = bus_for("segments")
    bus.permit(1, 0, 2 << 10, READ, 32 << 10)
    bus.permit(1, 4 << 10, 7 << 10, WRITE, 30 << 10)
    assert [bus.consult(each, READ) for each in (100, 4200)] == [32868, 34920]
    for address, access in ((7 << 10, READ), (100, WRITE)):
        with pytest.raises(Denied):
            bus.consult(address, access)


def test_a_segment_moves_by_its_base_alone():
    simulator = start(load_file("example:list"), backend="segments")
    simulator.run(60)
    block = next(each for each in simulator.allocations() if each.kind == "heap")
    before = [each.address for each in simulator.allocations()]
    move = simulator.move(block.address)
    assert (move.veto, move.escapes, move.registers) == (None, [], [])
    assert [each.address for each in simulator.allocations()] == before
    assert move.source != move.target and len(move.source) == len(move.segment) == 16 << 10
    assert f"{move.target.start:#x}" in [row[3] for row in simulator.describe()[0].rows]
    check_invariants(simulator)


def test_holes_between_segments_call_for_compaction():
    simulator = run(load_file("example:holes"), backend="segments", memory="1M")
    stats = simulator.stats()
    assert (simulator.output, stats["swap"]["outs"], stats["compaction"]["runs"]) == (
        b"b h z\n",
        0,
        1,
    )
    assert (
        stats["compaction"]["fragmentation_after"]
        == 0
        < stats["compaction"]["fragmentation_before"]
    )
    never = run(
        load_file("example:holes"),
        {"kernel.compaction": "none", "kernel.swap": 0},
        backend="segments",
        memory="1M",
    )
    assert never.output == b"b h ?\n"


def test_segments_grow_and_swap():
    source = """int deep(int n) { volatile char room[1000]; room[0] = 1; return n ? deep(n - 1) + room[0] : 0; }
        int main(void) { int *blocks[40], sum = 0;
        for (int i = 0; i < 40; i++) blocks[i] = malloc(10000), *blocks[i] = i;
        sum = deep(90); for (int i = 0; i < 40; i++) sum += *blocks[i], free(blocks[i]); printf("%d", sum); }"""
    simulator = start(source, backend="segments", memory="384K")
    while simulator.run(150) is None:
        check_invariants(simulator)
    stats = simulator.stats()
    assert simulator.output == b"870" and stats["swap"]["ins"] and stats["threads"]["stack_growths"]


def test_a_segment_s_move_can_be_shown():
    session = Session(load_file("example:ring"), Config(backend="segments", move_every=40))
    session.step("move")
    assert "base register is set to the new place" in move_page.as_html(session)


@pytest.mark.parametrize(
    "settings, reads",
    [
        ({}, 4), ({"paging.levels": 5}, 5), ({"paging.levels": 1}, 1), ({"machine.page": "16K"}, 3),
        ({"machine.page": 64, "paging.levels": 2}, 2), ({"paging.table": "hashed"}, 2),
        ({"paging.nested": "on"}, 24), ({"paging.nested": "on", "paging.levels": 5}, 35),
        ({"paging.nested": "on", "paging.page": "2M"}, 15),
    ],
)  # fmt: skip
def test_a_walk_with_no_caches(settings, reads):
    """Nested, n levels under m read (n + 1)(m + 1) - 1: Bhargava and others, ASPLOS 2008."""
    bus = bus_for("paging", NO_CACHES | settings, memory="256M")
    first = bus.backend.addresses.start
    bus.permit(1, first, first + (2 << 20), WRITE, (4 << 20) - first)
    assert bus.consult(first + 70, READ) == (4 << 20) + 70
    assert bus.counters()["walk_refs"] == reads == len(bus.describe()[1].rows)


def test_the_textbook_s_linear_table():
    """Thirty-two bits of address and 4 KB pages make a million entries."""
    bus = bus_for("paging", {"paging.levels": 1}, memory="512M")
    bus.permit(1, 0, 4096, READ, 1 << 20)
    assert bus.counters()["table_bytes"] == 8 << 20


def test_a_hashed_walk_follows_its_chain():
    bus = bus_for("paging", NO_CACHES | {"paging.table": "hashed", "paging.buckets": 1})
    bus.permit(1, 0, 3 * 4096, READ, 1 << 20)
    for page, reads in ((0, 2), (1, 3), (2, 4)):
        before = bus.counters().get("walk_refs", 0)
        assert bus.consult(page * 4096, READ) == (1 << 20) + page * 4096
        assert bus.counters()["walk_refs"] - before == reads


def test_the_walk_cache_keeps_no_large_leaf():
    bus = bus_for(
        "paging", {"paging.page": "2M", "paging.tlb_entries": 0, "paging.tlb2_entries": 0}
    )
    bus.permit(1, 0, 2 << 20, READ, 2 << 20)
    for _ in range(10):
        bus.consult(5, READ)
    assert bus.counters()["walk_refs"] == 2 + 10


@pytest.mark.parametrize("page", [64, 16384])
def test_the_program_sees_its_page_and_its_cores(page):
    source = """#include <unistd.h>
        int main(void) { long page = sysconf(_SC_PAGESIZE); char *p = mmap(0, 2 * page, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        printf("%ld %ld %d", page, sysconf(_SC_NPROCESSORS_ONLN), mprotect(p + page, page, 0)); p[page - 1] = 1; p[page] = 1; }"""
    simulator = run(source, {"machine.page": page, "machine.cores": 5}, backend="paging")
    assert (simulator.output, simulator.faults[0].address % page) == (b"%d 5 0" % page, 0)


@pytest.mark.parametrize(
    "backend, settings, words",
    [
        ("dvm", {"machine.page": "16K"}, "dvm cannot have"), ("toast", {"machine.page": 64}, "toast cannot have"),
        ("paging", {"machine.page": 3000}, "power of two"), ("none", {"machine.page": "128K"}, "power of two"),
        ("paging", {"machine.page": "16K", "paging.page": "2M"}, "those of 32M"),
        ("paging", {"paging.table": "hashed", "paging.page": "2M"}, "radix"),
        ("paging", {"paging.levels": 9}, "from 1 to 6"), ("carat", {"machine.cores": 65}, "1 to 64"),
        ("carat", {"kernel.fragmentation": 101}, "percentage"),
    ],
)  # fmt: skip
def test_a_machine_that_cannot_be_says_so(backend, settings, words):
    with pytest.raises(UsageError, match=words):
        start("int main(void) {}", settings, backend=backend)


@pytest.mark.parametrize("fragmentation, large", [(0, range(3, 5)), (100, range(1))])
def test_transparent_large_pages_need_contiguous_frames(fragmentation, large):
    source = "int main(void) { for (int i = 0; i < 9000; i++) *(char *)malloc(1000) = 1; }"
    settings = {"paging.page": "auto", "kernel.fragmentation": fragmentation, "check.memory": "off"}
    paging = run(source, settings, backend="paging").stats()["paging"]
    assert paging["large_pages"] in large and bool(paging["large_pages_refused"]) == bool(
        fragmentation
    )


def test_a_page_size_that_no_page_had_says_so(cli):
    text = cli("compare", "example:ring", "--backend", "paging")[1]
    assert (
        "paging 1G*" in text
        and "No page had that size" in text
        and "dearest, paging 1G" not in text
    )


@pytest.mark.parametrize("cores, others", [(1, 0), (2, 1), (4, 3), (64, 3)])
def test_a_shootdown_or_a_stop_costs_by_the_cores_that_it_reaches(cores, others):
    paging, carat, mmp = (
        run(SHARING, {"machine.cores": cores}, backend=e) for e in ("paging", "carat", "mmp")
    )
    assert paging.stats("move")["protection_cycles"].get("interrupts", 0) == 1000 * others
    assert carat.stats("move")["moves"]["modelled_cycles"]["stop_world"] == 1000 + 1000 * others
    assert carat.stats("protect")["protection"].get("interrupts", 0) == others
    counters = mmp.stats("protect")["protection"]
    assert counters.get("plb_flushes", 0) == counters.get("interrupts", 0) == others


def test_each_core_has_its_own_tlb_and_first_cache():
    one, four = (
        run(
            SHARING,
            {"machine.cores": n, "cache.model": "on", "kernel.quantum": 50},
            backend="paging",
        ).stats()
        for n in (1, 4)
    )
    assert four["protection"]["tlb_misses"] >= one["protection"]["tlb_misses"] + 6
    assert (
        four["caches"]["l1_misses"] > one["caches"]["l1_misses"] + 100
    )  # the counters share a line


def faults_of(example, policy, memory):
    simulator = run(
        load_file(f"example:{example}"),
        {"kernel.replacement": policy},
        backend="paging",
        memory=memory,
    )
    assert simulator.status == 0
    return simulator.stats()["paging"]["page_faults"]


def test_belady_s_anomaly():
    """The textbook's string takes 9 faults in three frames and 10 in four, and at best 7 and 6."""
    found = {
        p: [faults_of("belady", p, m) // 8 for m in ("160K", "192K")]
        for p in ("fifo", "lru", "opt")
    }
    assert found == {"fifo": [9, 10], "lru": [10, 8], "opt": [7, 6]}


def test_opt_is_belady_s_rule_on_the_run_s_own_accesses():
    config = Config(backend="paging", memory="224K", settings={"kernel.replacement": "opt"})
    source = """char pages[90][4096]; int main(void) { unsigned r = 1; for (int i = 0; i < 1500; i++)
        r = r * 1103515245 + 12345, pages[(r >> 16) % (i % 3 ? 30 : 90)][0]++; }"""
    simulator = Simulator(load_text(source), config, accesses=(trace := io.BytesIO()))
    before = simulator.stats()["paging"]["pages_allocated"]
    simulator.run()
    pages = [int(line[3:].partition(b",")[0], 16) >> 12 for line in trace.getvalue().splitlines()]
    held, faults = set(), 0
    for at, page in enumerate(pages):
        if page not in held:
            faults, rest = faults + 1, pages[at:]
            if len(held) == 40:
                held.remove(max(held, key=lambda e: rest.index(e) if e in rest else len(pages)))
            held.add(page)
    assert before < 5 and simulator.stats()["paging"]["page_faults"] == faults


def test_the_policies_differ_and_too_little_memory_thrashes():
    opt, lru, clock, fifo = (
        faults_of("popular", e, "256K") for e in ("opt", "lru", "clock", "fifo")
    )
    assert opt < 0.9 * lru and lru < 0.97 * clock and clock < 0.9 * fifo
    assert faults_of("thrash", "lru", "400K") > 50 * faults_of("thrash", "lru", "512K")


@pytest.mark.parametrize("backend", ["carat", "segments"])
def test_opt_reads_its_input_once_and_swaps_no_more_than_lru(backend):
    source = """int main(void) { int n; scanf("%d", &n); char *b[12];
        for (int i = 0; i < 12; i++) b[i] = mmap(0, 24576, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int i = 0; i < n; i++) b[i % 12][0]++; printf("%d", b[0][0]); }"""
    lru, opt = (
        run(source, {"kernel.replacement": e}, io.BytesIO(b"120"), backend=backend, memory="320K")
        for e in ("lru", "opt")
    )
    assert opt.output == b"10" and opt.stats()["swap"]["ins"] < 0.7 * lru.stats()["swap"]["ins"]


def test_faults_are_plotted_against_memory_for_each_policy(cli):
    sweeps = "--sweep", "memory=160K,192K", "--sweep", "kernel.replacement=fifo,opt"
    assert (
        cli(
            "compare",
            "example:belady",
            "--backend",
            "paging",
            "--set",
            "paging.page=4K",
            *sweeps,
            "-o",
            "p.html",
        )[0]
        == 0
    )
    page = Path("p.html").read_text(encoding="utf-8")
    assert (
        page.index("page faults against memory")
        < page.index("overhead against")
        < page.index("<table")
    )


def test_the_working_set_over_time(cli):
    assert cli("run", "example:thrash", "--working-set", "w.csv", "--window", "5000")[0] == 0
    pages = [int(line.split(",")[1]) for line in Path("w.csv").read_text().split()[1:]]
    assert {24, 48, 72, 96} <= set(pages) and max(pages) < 100
    assert cli("run", "example:thrash", "--working-set", "w.png")[0] == 0
    assert Path("w.png").read_bytes().startswith(b"\x89PNG")


def test_a_phase_leaves_out_the_warm_up(cli):
    Path("p.c").write_text(
        '#include <carat_sim.h>\nvolatile int a[9]; int main(void) { a[0] = a[1]; sim_phase("hot");'
        ' a[2] = a[3] + a[4]; sim_phase("end"); a[5] = 1; }'
    )
    assert cli("run", "p.c", "--stats", "s.json", "--phase", "hot", "--seed", "7")[0] == 0
    stats = json.loads(Path("s.json").read_text())
    assert [stats[k] for k in ("format", "seed", "loads", "stores", "phase")] == [1, 7, 2, 1, "hot"]
    status, _, error = cli("run", "p.c", "--stats", "t.json", "--phase", "cold")
    assert status == 2 and "its phases are hot, end" in error


@pytest.mark.parametrize(
    "change", ["munmap(p, SIZE)", "mprotect(p, SIZE, PROT_READ)", "if (!fork()) _exit(0); wait(0)"]
)
def test_a_change_to_many_pages_takes_no_more_shootdowns_than_one_to_few(change):
    def shootdowns(pages):
        source = f"""enum {{ SIZE = {pages} * 4096 }}; int main(void) {{
            char *p = mmap(0, SIZE, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            for (int at = SIZE - 1; at > 0; at -= 4096) p[at] = 1; {change}; }}"""
        return run(source, backend="paging").stats()["protection"]["shootdowns"]

    assert 0 < shootdowns(2) == shootdowns(200)


@pytest.mark.parametrize("backend", ["carat", "paging", "segments"])
def test_an_allocation_s_escapes_are_addresses_that_the_program_would_use(backend):
    source = "int *holder; int main(void) { holder = malloc(4); abort(); }"
    simulator = run(source, backend=backend)
    (block,) = (each for each in simulator.allocations() if each.kind == "heap")
    (holder,) = (each for each in simulator.allocations() if "holder" in each.name)
    assert block.escapes == (holder.address,)
