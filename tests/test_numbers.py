"""A pointer may become a number and come back, in any way, and the program prints the same."""

import ctypes
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carat_sim.machine import jit
from carat_sim.schemes.registry import BACKENDS
from tests.support import assert_native_output, corpus, load_text, run
from tests.test_engines import assert_tiers_agree

PRELUDE = """
#define KEEP __attribute__((noinline)) static
typedef uintptr_t U;
static long global[8];
static char text[40];
static volatile U box, salt = 0x5DEECE66D;
KEEP U through(U n) { return n; }
KEEP U by_halves(U n) { volatile unsigned low = n, high = n >> 32; return (U)high << 32 | low; }
KEEP U by_bytes(void *p) { U n = 0; for (int i = 8; i--;) n = n << 8 | ((unsigned char *)&p)[i]; return n; }
KEEP U by_hex(U n) { snprintf(text, 40, "%lx", n); return strtoul(text, 0, 16); }
KEEP void *by_text(void *p) { snprintf(text, 40, "%p", p); sscanf(text, "%p", &p); return p; }
KEEP void *half_rewritten(void *p, void *q) {
    union { void *p; unsigned half[2]; } u = {p}, v = {q};
    ((volatile unsigned *)u.half)[0] = v.half[0], ((volatile unsigned *)u.half)[1] = v.half[1];
    return u.p;
}
"""
# Each gives `p` back. `q` points into another allocation, or perhaps into the same one.
TRIPS = [
    "(long *)through((U)p)",
    "(long *)(through((U)p + 24) - 24)",
    "(long *)(through((U)p | 1) & ~(U)7)",
    "(long *)(through((U)p + 3) & ~(U)7)",
    "(long *)(through((U)p | (U)0x7F << 56) << 8 >> 8)",
    "(long *)(through((U)p + ((U)1 << 60)) & ((U)-1 >> 16))",
    "(long *)(through((U)p ^ salt) ^ salt)",
    "(long *)(through((U)p ^ (U)q) ^ (U)q)",
    "(long *)((U)q + through((U)p - (U)q))",
    "(long *)((U)q - through((U)q - (U)p))",
    "(long *)((char *)q + (box = (char *)p - (char *)q, box))",
    "(long *)~through(~(U)p)",
    "(long *)-(box = -(U)p, box)",
    "(long *)(through((U)p / 8) * 8)",
    "(long *)((through((U)p) + 7) / 8 * 8)",
    "(long *)(U)(double)through((U)p)",
    "(long *)by_halves((U)p)",
    "(long *)by_bytes(p)",
    "(long *)by_hex((U)p)",
    "(long *)by_text(p)",
    "(long *)half_rewritten(q, p)",
]
# What a program may learn of a pointer `p` that has been on a trip, without knowing any address.
FACTS = [
    "*p += 3",
    "p == original",
    "p - base",
    "(U)p - (U)base",
    "(char *)p + 8 > (char *)original",
    "p >= base && p < base + 8",
    "(U)p % 8",
    "(U)p > 4096",
    "(((U)p + 15) & ~(U)15) - (U)base",
    "(p == q) + 2 * (p != NULL)",
]
BASES = ["heap", "other", "local", "global"]
places = st.tuples(st.sampled_from(BASES), st.integers(0, 7))
steps = st.tuples(
    places, places, st.lists(st.sampled_from(TRIPS), max_size=3), st.sampled_from(FACTS)
)


def program_of(chosen, last_trip):
    lines = []
    for (base, index), (far, at), trips, fact in chosen:
        lines.append(f"base = {base}, original = p = base + {index}, q = {far} + {at};")
        lines += (f"p = {trip};" for trip in trips)
        lines.append(f"sum = sum * 31 + ({fact}), sum = sum * 31 + *p;")
    return f"""{PRELUDE.replace("global[8]", "global[8] __attribute__((aligned(16)))")}
    U work(void) {{
        long *heap = calloc(9, 8), *other = calloc(9, 8), *base, *original, *p, *q;
        _Alignas(16) long local[9] = {{0}};
        U sum = 0;
        {"".join(lines)}
        p = heap, q = other, free({last_trip});
        return sum;
    }}
    int main(void) {{ printf("%lu", work()); }}"""


def native_result(program):
    """LLVM compiles the same IR for this host, with the host's own malloc and addresses."""
    llvm = jit.llvm()
    module = llvm.parse_assembly(program.ir.replace("define internal", "define"))
    module.triple = llvm.get_process_triple()
    engine = llvm.create_mcjit_compiler(module, jit.new_target_machine(0))
    return ctypes.CFUNCTYPE(ctypes.c_uint64)(engine.get_function_address("work"))()


@given(
    st.lists(steps, min_size=2, max_size=6),
    st.sampled_from(TRIPS),
    st.randoms(use_true_random=True),
)
def test_round_trips_print_what_they_do_natively(chosen, last_trip, choose):
    source = program_of(chosen, last_trip)
    expected = str(native_result(load_text(source, "0"))).encode()
    program = load_text(source, choose.choice("g2"))
    for backend in choose.sample(sorted(BACKENDS), 2):
        options = {"move_every": choose.choice([None, 3, 11]), "seed": choose.randrange(9)}
        simulator = run(program, backend=backend, move_unit="allocation", **options)
        assert ([simulator.report(f) for f in simulator.faults], simulator.output) == ([], expected)
    if choose.random() < 0.3:
        assert_tiers_agree(program, choose)


@pytest.mark.parametrize("level", "g2")
@pytest.mark.parametrize("path", corpus("numbers"), ids=lambda path: path.stem)
@pytest.mark.one_in(3)
def test_on_every_back_end(path, level):
    choose = random.Random(path.stem)
    for backend in BACKENDS:
        for every in (None, 997 if "threads" in path.stem else choose.randrange(1, 9)):
            if "threads" not in path.stem or choose.random() < 0.4:
                assert_native_output(path, level, backend=backend, move_every=every)


@pytest.mark.parametrize(
    "use", ["(uintptr_t)p % 16 == 0", "((uintptr_t)p & 7) == 0", "((int)(uintptr_t)p & 3) == 0"]
)
@pytest.mark.parametrize("level", "g2")
def test_the_bits_below_an_alignment_pin_nothing(use, level):
    source = (
        f"char *volatile p; int main(void) {{ p = malloc(9); return ({use}) + 2 * !sim_move(p); }}"
    )
    assert run(load_text(source, level)).status == 3


def test_what_is_left_of_an_overwritten_pointer_follows_a_move():
    source = """union { char *p; volatile char bytes[8]; } u; char *volatile p;
    int main(void) {
        u.p = p = aligned_alloc(256, 9), u.bytes[0] = 5;
        int has_moved = !sim_move(p);
        return has_moved + 2 * (*(char *volatile *)&u.p == p + 5) + 4 * (sim_move(p) == -1);
    }"""
    assert run(source).status == 7


def test_percent_p_pins_only_where_it_can_be_read_back():
    for call, pinned in (
        ('printf("%p", p)', 0),
        ('fprintf(stderr, "%p", p)', 0),
        ('fprintf(tmpfile(), "%p", p)', 1),
    ):
        simulator = run(f"int main(void) {{ void *p = malloc(1); {call}; }}")
        assert simulator.stats()["allocations"]["pinned"] == pinned


def test_a_stack_that_is_pinned_late_can_still_grow():
    source = """int usleep(unsigned); pthread_barrier_t all; volatile unsigned seed;
    int down(int n) { volatile char pad[1000]; pad[0] = n; return n ? down(n - 1) + pad[0] % 1 : 0; }
    void *work(void *last) {
        seed = (uintptr_t)&last * 3;
        down(last ? 200 : 0), pthread_barrier_wait(&all);
        return 0;
    }
    int main(void) {
        pthread_t t; pthread_barrier_init(&all, 0, 61);
        for (long i = 0; i < 60; i++) pthread_create(&t, 0, work, (void *)(long)(i == 59)), usleep(99);
        pthread_barrier_wait(&all);
    }"""
    assert run(source).faults == []


def test_cpp_allocators_and_alignment():
    source = """#include <cstdint>
    #include <cstdio>
    #include <cstdlib>
    #include <new>
    struct alignas(8192) Wide { int n = 7; };
    __attribute__((noinline)) void *take(std::size_t size, std::size_t align) {
        char *raw = static_cast<char *>(std::malloc(size + align + 8));
        auto at = (reinterpret_cast<std::uintptr_t>(raw) + 8 + align - 1) & ~(align - 1);
        reinterpret_cast<std::uintptr_t *>(at)[-1] = at - reinterpret_cast<std::uintptr_t>(raw);
        return reinterpret_cast<void *>(at);
    }
    int main() {
        Wide local, *made = new (take(sizeof(Wide), alignof(Wide))) Wide;
        volatile auto first = reinterpret_cast<std::uintptr_t>(&local), second = reinterpret_cast<std::uintptr_t>(made);
        std::printf("%lu %lu %d", first % 8192, second % 8192, local.n + made->n);
        std::free(reinterpret_cast<char *>(made) - reinterpret_cast<std::uintptr_t *>(made)[-1]);
    }"""
    simulator = run(load_text(source, "2", ".cpp"), move_every=3)
    assert (simulator.status, simulator.output) == (0, b"0 0 14")


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_a_pointer_that_is_rebuilt_from_text_knows_its_allocation(engine):
    source = """char text[40], *volatile rebuilt;
    int main(void) {
        char *block = malloc(64);
        sprintf(text, "%lu", (unsigned long)block);
        rebuilt = (char *)strtoul(text, 0, 10);
        for (;;) {}
    }"""
    simulator = run(source, {"machine.engine": engine}, max_steps=100)
    (block,) = [each for each in simulator.allocations() if each.size == 64]
    assert len(block.escapes) == 1
