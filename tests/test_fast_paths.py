"""Each speed device gives the answers and the counts of the plain code that it stands in for."""

import random
from contextlib import suppress

import pytest

from carat_sim.machine.mechanisms import c
from carat_sim.machine.native import tiering
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.machine.traps import Denied
from tests.support import bus_for, kernel_of, load_text, run, start, state
from tests.test_mechanisms import access

UNALIGNED = """
struct __attribute__((packed)) odd { char c; long n; short s; double d; char *p; };
int main(void) {
    char *area = aligned_alloc(4096, 8192);
    long sum = 0;
    for (int at = 4050; at < 4110; at++) {
        volatile struct odd *odd = (struct odd *)(area + at);
        *(char *volatile *)(area + 4072) = area; // which some of the stores cut into
        odd->n = at * 0x0101010101L, odd->s = at, odd->d = at, odd->p = area + at;
        sum += odd->n + odd->s + odd->d + (odd->p - area);
    }
    printf("%ld", sum);
}"""
POINTERS = """
struct node { struct node *next, *other; long n; };
struct node *volatile kept[4];
__attribute__((noinline)) long touch(struct node *a, struct node *b) {
    struct node local[2] = {*a, *b};
    *a = local[b->n & 1], b->other = a, kept[a->n & 3] = b + 1, kept[a->n & 3] = b;
    return *(volatile long *)&local[1].n;
}
int main(void) {
    struct node *nodes[5];
    for (int i = 0; i < 5; i++) nodes[i] = calloc(2, sizeof **nodes), nodes[i]->n = i;
    for (int i = 0; i < 60; i++) nodes[i % 5]->next = nodes[i % 3], nodes[i % 4]->n += touch(nodes[i % 5], nodes[i % 2]);
    free(nodes[0]), kept[0] = kept[1] = 0;
}"""


def states_of(source, settings, **options):
    program = load_text(source, "1")
    engines = ("interpreter", "native")
    return [state(run(program, settings | {"machine.engine": e}, **options)) for e in engines]


@pytest.mark.parametrize("backend", ["carat", "paging", "mmp", "bounds", "none"])
def test_an_unaligned_access_may_cross_a_page_or_a_pointer(backend):
    plain, fast = states_of(UNALIGNED, {}, backend=backend)
    expected = sum(at * (0x0101010101 + 3) for at in range(4050, 4110))
    assert plain == fast and fast["output"] == str(expected).encode()


@pytest.mark.parametrize(
    "settings", [{}, {"carat.histogram": "total"}, {"carat.tracking": "paper"}]
)
def test_stores_of_pointers_count_the_same_escapes(settings):
    plain, fast = states_of(POINTERS, settings)
    assert plain == fast


def test_copies_count_the_same_escapes_when_the_table_is_indexed():
    """An index turns off all of quick_escapes.c."""
    plain, fast = (start(load_text(POINTERS, "1"), {"machine.engine": "native"}) for _ in range(2))
    kernel_of(plain).machine.call(c.escapes_index)
    assert (plain.run(), fast.run()) == (0, 0)
    assert plain.stats() == fast.stats() and fast.stats()["tracking"]["peak_escapes"] > 10


def test_a_move_finds_every_escape_after_the_index_has_been_dropped():
    source = """char *volatile slots[64];
    int main(void) {
        char *a = strdup("a"), *b = strdup("b");
        sim_move(a);
        for (int i = 0; i < 90000; i++) slots[i % 64] = i % 3 ? a : b;
        sim_phase("late"), sim_move(a), sim_move(b);
        for (int i = 0; i < 64; i++) putchar(*slots[i]);
    }"""
    simulator = start(source)
    simulator.run(500_000)
    table = kernel_of(simulator).table.raw
    assert simulator.stats()["moves"]["done"] == 1 and not table.is_indexed
    assert simulator.run() == 0 and simulator.stats()["moves"]["done"] == 3
    last = {i % 64: "a" if i % 3 else "b" for i in range(90000)}
    assert simulator.output.decode() == "".join(last[i] for i in range(64))


@pytest.mark.parametrize("protect", ["PROT_READ", "PROT_NONE"])
def test_optimised_code_sees_a_page_lose_its_permission(protect):
    source = f"""int main(void) {{
        volatile int *page = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        volatile int at = 1024;
        for (int i = 0; i < 9; i++) {{
            page[at] = i, putchar('0' + i);
            if (i == 4) mprotect((void *)(page + 1024), 4096, {protect});
        }}
    }}"""
    simulator = run(source, {"machine.engine": "native"})
    assert (simulator.output, len(simulator.faults)) == (b"01234", 1)


@pytest.mark.parametrize(
    "backend, settings",
    [
        ("carat", {"carat.guard": "mpx"}), ("carat", {"carat.guard": "if-tree"}), ("toast", {}),
        ("paging", {}), ("paging", {"paging.tlb_policy": "fifo"}), ("paging", {"cache.model": "on"}),
        ("dvm", {}), ("dvm", {"dvm.variant": "bitmap"}), ("bounds", {}),
        ("mmp", {}), ("mmp", {"mmp.plb_policy": "lru"}), ("mmp", {"mmp.sidecars": 0}),
    ],
)  # fmt: skip
def test_a_fast_path_counts_what_the_plain_check_does(backend, settings):
    outcomes = []
    for is_plain in (True, False):
        bus, choose, answers = bus_for(backend, settings), random.Random(backend), []
        for step in range(4000):
            page = 256 + int(1500 * choose.random() ** 4)
            if step < 300 or choose.random() < 0.01:
                level = choose.choice([Access.WRITE, *Access])
                bus.backend.permit(1, page * PAGE, (page + choose.randrange(1, 9)) * PAGE, level, 0)
            address, register = page * PAGE + 40, choose.randrange(5)
            kind = choose.choice([Access.READ, Access.WRITE])
            with suppress(Denied):
                if is_plain:
                    bus.backend.check(address, 1, kind, register)
                else:
                    access(bus, address, register, kind)
                answers.append(step)
        outcomes.append((answers, bus.counters()))
    assert outcomes[0] == outcomes[1] and 1000 < len(answers) < 4000


def test_a_long_draft_is_sampled_though_it_stops_at_each_call(monkeypatch):
    lines = "".join(f"x = x * 3 + {n};" for n in range(400))
    source = f"""volatile unsigned x; void leaf(void) {{ x++; }}
    void long_one(void) {{ leaf(); {lines} }}
    int main(void) {{ for (int i = 0; i < 2000; i++) long_one(), long_one(); }}"""
    sampled = []
    monkeypatch.setattr(
        tiering.Tiering, "sampled", lambda self, n: sampled.append(self._code.entries[n])
    )
    run(source)
    assert sampled.count("long_one") > len(sampled) / 2
