"""Split stacks and tree arrays do the work of contiguous memory."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carat_sim.testing import check_invariants
from tests.support import (
    assert_native_output,
    corpus,
    load_file,
    load_text,
    run,
    start,
    state,
)

SPLIT = {"kernel.stack": "split", "kernel.block_size": "4K"}


@pytest.mark.parametrize(
    "path", corpus("movable", "exposed", "language", "threads", "libc"), ids=lambda p: p.stem
)
@pytest.mark.one_in(3)
def test_programs_do_not_notice_a_split_stack(path):
    assert_native_output(path, "g", SPLIT, move_every=211)


DEEP = """#include <setjmp.h>
#include <stdarg.h>
struct wide { long a[40]; int *p; };
static long sum(int n, ...) {
    char room[n * 900];
    memset(room, 1, sizeof room);
    va_list list;
    va_start(list, n);
    long total = room[5];
    while (n--) total += *va_arg(list, int *);
    return total;
}
static long down(int depth, struct wide w, jmp_buf *out) {
    int here = depth;
    if (!depth && out) longjmp(*out, 1);
    long total = 0;
    for (int i = 1; i < 3; i++) {
        _Alignas(64) int vla[i * 700];
        vla[i] = *w.p;
        total += sum(2, &here, vla + i);
    }
    w.p = &here;
    return total + (depth ? down(depth - 1, w, out) : 0) + here;
}
static void *work(void *unused) {
    jmp_buf out;
    int one = 1;
    if (!setjmp(out)) down(25, (struct wide){{0}, &one}, &out);
    return (void *)down(25, (struct wide){{0}, &one}, 0);
}
int main(void) {
    pthread_t other;
    void *result;
    pthread_create(&other, 0, work, 0);
    printf("%ld", (long)work(0));
    pthread_join(other, &result);
    printf(" %ld", (long)result);
}"""


@pytest.mark.parametrize(
    "backend, level", [("carat", "g"), ("carat", "2"), ("none", "0"), ("paging", "g"), ("mmp", "g")]
)
def test_varargs_vlas_longjmp_and_threads_across_blocks(backend, level):
    simulator = run(load_text(DEEP, level), SPLIT, backend=backend, move_every=43)
    assert simulator.output == run(DEEP).output == b"1679 1679"
    assert simulator.stats()["threads"]["stack_blocks_chained"] > 100
    assert sum(each.kind == "stack" for each in simulator.allocations()) == 1


def test_stepping_and_running_chain_the_same_blocks():
    running, stepping = start(DEEP, SPLIT), start(DEEP, SPLIT)
    running.run(5000), stepping.step(5000)
    assert state(running) == state(stepping)
    check_invariants(running)


ARRAY = """#include <tree_array.h>
int main(int argc, char **argv) {
    size_t count = atol(argv[1]), size = atol(argv[2]), stride = atol(argv[3]);
    tree_array *array = tree_new(count, size);
    for (int at = 4; at < argc; at++) {
        char *element = tree_at(array, atol(argv[at]) % count);
        sim_move(element);
        element[0]++, element[size - 1] += 2;
    }
    tree_iterator it = tree_iterate(array, 0, stride);
    for (char *element; (element = tree_next(&it));) printf("%d ", element[0] + element[size - 1]);
    tree_free(array);
}"""


@given(
    count=st.integers(1, 700),
    size=st.sampled_from([1, 12, 1000, 4096]),
    stride=st.sampled_from([1, 3, 600]),
    touched=st.lists(st.integers(0, 700), max_size=8),
)
def test_a_tree_array_equals_a_flat_one(count, size, stride, touched):
    flat = [
        3 * [each % count for each in touched].count(at) * (1 + (size == 1)) for at in range(count)
    ]
    settings = {"kernel.blocks": "on", "kernel.block_size": "4K"}
    simulator = run(
        ARRAY, settings, args=list(map(str, (count, size, stride, *touched))), move_every=499
    )
    assert list(map(int, simulator.output.split())) == flat[::stride]
    assert simulator.stats()["allocations"]["pinned"] == 0
    assert not any(each.kind == "block" for each in simulator.allocations())


FRAGMENTED = """#include <tree_array.h>
void *blocks[1400];
static int deep(int n) { volatile char frame[1000]; frame[0] = 1; return n ? deep(n - 1) + frame[0] : 0; }
int main(int argc, char **argv) {
    int count = 0;
    while ((blocks[count] = sim_block())) count++;
    for (int i = 1; i < count - 1; i += 2) free(blocks[i]);
    if (argv[1][0] == 'r') return deep(2000) != 2000;
    return !(argv[1][0] == 't' ? (void *)tree_new(4 << 20, 4) : malloc(16 << 20));
}"""


@pytest.mark.parametrize(
    "what, settings, status",
    [
        ("recurse", {"kernel.stack": "split"}, 0),
        ("recurse", {}, 139),
        ("tree", {}, 0),
        ("tree", {"kernel.blocks": "on"}, 0),
        ("flat", {}, 1),
        ("flat", {"kernel.compaction": "slide"}, 0),
    ],
)
def test_when_no_two_free_blocks_touch(what, settings, status):
    rigid = {"kernel.swap": "0", "kernel.compaction": "none"}
    assert run(FRAGMENTED, rigid | settings, args=[what], memory="40M").status == status


def test_only_blocks_are_handed_out():
    assert (
        run(
            "int main(void) { free(realloc(malloc(32768), 32760)); }", {"kernel.blocks": "on"}
        ).status
        == 0
    )
    (fault,) = run(load_file("example:scan"), {"kernel.blocks": "on"}, args=["flat", "8193"]).faults
    assert "tree array" in fault.message
