"""What a miss costs: prefetched, overlapped, or waited for."""

import pytest

from carat_sim.backends import Access
from carat_sim.machine.mechanisms import c
from tests.support import bus_for, load_text, run

MEMORY = 8 + 30 + 204
NODES = "struct node { struct node *next; long value, room[6]; } *all, *cursor; long *order;"
LOOPS = {
    "for (struct node *p = all; p; p = p->next) sum += p->value;": 2,
    "for (cursor = all; cursor; cursor = cursor->next) sum += cursor->value;": 2,
    "for (long i = 1; i; i = order[i]) sum++;": 1,
    "for (long i = 0; i < n; i++) sum += all[order[i]].value;": 0,
    "for (long i = 0; i < n; i++) sum += order[i];": 0,
    "return all->next ? f(n - 1) : 0;": 0,
}


def cycles_for(addresses, is_chained=False, **settings):
    caches = bus_for(
        "none", {"cache.model": "on"} | {f"cache.{k}": v for k, v in settings.items()}
    ).caches
    for address in addresses:
        caches.raw.is_chained = is_chained
        c.caches_touch(caches.raw, address, 8, Access.READ)
    return caches.program_cycles()


SCATTERED = [(7 * n * n + n) * 4096 for n in range(1, 101)]


def test_chained_misses_each_wait_and_others_go_ten_at_a_time():
    assert (
        cycles_for(SCATTERED, is_chained=True) == 100 * MEMORY == cycles_for(SCATTERED, overlap=1)
    )
    assert cycles_for(SCATTERED) == 10 * MEMORY


def test_misses_that_are_far_apart_do_not_overlap():
    spaced = [each for address in SCATTERED for each in [address] * 72]
    assert cycles_for(spaced) == 100 * MEMORY
    assert cycles_for(spaced[:-72], window=73) == 50 * MEMORY


def test_a_stream_is_prefetched_from_its_third_line():
    lines = range(1 << 20, (1 << 20) + 4096, 64)
    assert cycles_for(lines, is_chained=True) == 2 * MEMORY + 62 * MEMORY // 20
    assert cycles_for(lines, is_chained=True, stream_entries=0) == 64 * MEMORY


@pytest.mark.parametrize("level", "0g2")
@pytest.mark.parametrize("loop, chained", LOOPS.items())
def test_which_accesses_are_chained(loop, chained, level):
    program = load_text(
        f"{NODES} long f(long n) {{ long sum = 0; {loop} return sum; }} long (*volatile keep)(long) = f; int main(void) {{ keep = keep; }}",
        level,
    )
    code = run(program, max_steps=0)._kernel.scheduler.processes[1].image.code
    assert len(code.named("f").chained) == chained


def test_a_scan_a_scatter_and_a_chase_cost_more_in_turn_in_both_tiers():
    source = """enum { N = 1 << 17 }; long a[N]; int main(void) { long sum = 0, at = 0;
        for (long i = 0; i < 600; i++) a[i * i * 8 % N] = (i + 1) * (i + 1) * 8 % N;
        sim_phase("scan"); for (long i = 0; i < 600; i++) sum += a[i];
        sim_phase("scatter"); for (long i = 0; i < 600; i++) sum += a[i * i * 8 % N];
        sim_phase("chase"); for (long i = 0; i < 600; i++) sum += at = a[at]; return sum == 1; }"""
    small = {
        "cache.model": "on",
        "cache.l1_entries": 8,
        "cache.l2_entries": 16,
        "cache.l3_entries": 32,
    }
    first, second = (
        run(source, small | {"machine.engine": e}, backend="paging")
        for e in ("interpreter", "native")
    )
    assert first.stats() == second.stats()
    scan, scatter, chase = (
        first.stats(e)["cycles"]["cache_misses"] for e in ("scan", "scatter", "chase")
    )
    assert 4 * scan < scatter < chase / 2


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_a_chase_waits_for_l1_and_a_scan_does_not(engine):
    source = """long a[8]; int main(void) { long sum = 0, at = 0;
        sim_phase("scan"); for (long i = 0; i < 600; i++) sum += a[i % 8];
        sim_phase("chase"); for (long i = 0; i < 600; i++) at = a[at]; return sum + at; }"""
    simulator = run(source, {"cache.model": "on", "machine.engine": engine})
    assert simulator.stats("scan")["cycles"]["chained_loads"] == 0
    assert simulator.stats("chase")["cycles"]["chained_loads"] == 4 * 600


def test_a_bulk_copy_is_priced_by_the_line():
    source = "char a[6400], b[6400]; int main(int n, char **v) { memcpy(a, b, 6400 * n); memset(b, 1, 640 * n); }"
    assert run(source).stats()["cycles"]["library"] == 2 * (100 + 100 + 10)
    typed = """char b[6400]; int main(void) { TOAST(HOST) char *a = TOAST_NEW(HOST, char, 6400); sim_phase("copy");
        memcpy(a, b, 6400); memset(a, 1, 640); }"""
    assert run(typed).stats("copy")["cycles"]["library"] == 2 * (200 + 10)
    back = typed.replace("memcpy(a, b", "memcpy(b, a")
    assert run(back).stats("copy")["cycles"]["library"] == 2 * (200 + 10)
