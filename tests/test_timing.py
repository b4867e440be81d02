"""The rules of the timing model, each on a program that is small enough to work out."""

import pytest

from carat_sim.reports.timing import IDEAL
from tests.support import load_file, load_text, run, start

VARIANTS = [
    ("carat", {}),
    ("paging", {}),
    ("mmp", {"mmp.grain": "fine"}),
    ("dvm", {}),
    ("toast", {}),
]


def beyond_ideal(stats):
    return stats["cycles"]["total"] - sum(stats["cycles"][each] for each in IDEAL)


@pytest.mark.parametrize("caches", ["off", "on"])
def test_none_is_the_ideal_machine_until_something_moves(caches):
    settings, program = {"cache.model": caches}, load_file("example:tree")
    assert beyond_ideal(run(program, settings, backend="none").stats()) == 0
    moved = run(program, settings, backend="none", move_every=5000).stats()
    assert moved["cycles"]["tracking"] == 40 * moved["tracking"]["calls"] > 0


@pytest.mark.parametrize("backend, settings", VARIANTS)
def test_every_table_reference_costs_a_load_and_its_own_misses(backend, settings):
    one_at_a_time = {
        "cache.model": "on",
        "cache.overlap": 1,
        "cache.walkers": 1,
        "cache.stream_entries": 0,
    }
    stats = run(load_file("example:tree"), settings | one_at_a_time, backend=backend).stats()
    priced, caches = stats["protection_cycles"], stats["caches"]
    references = ("walk_refs", "update_refs", "region_probes", "capability_refs")
    assert sum(priced.get(each, 0) for each in references) == stats["protection"]["table_refs"]
    assert (
        sum(stats["energy"].get(each, 0) for each in references)
        == 20 * stats["protection"]["table_refs"]
    )
    waits = {"l1": 8, "l2": 30, "l3": 204}
    by_tables = sum(wait * caches[f"{level}_misses_by_tables"] for level, wait in waits.items())
    by_all = sum(wait * caches[f"{level}_misses"] for level, wait in waits.items())
    assert priced["table_misses"] == by_tables > 0
    assert priced["table_misses"] + stats["cycles"]["cache_misses"] == by_all


def test_taking_a_permission_away_stops_the_world_as_it_shoots_down_a_tlb():
    source = "int main(void) { char *p = aligned_alloc(4096, 4096); *(volatile char *)p = 1; sim_protect(p, 4096, SIM_READ); }"
    assert run(source).stats()["protection_cycles"]["world_stops"] == 1000
    assert run(source, backend="paging").stats()["protection_cycles"]["shootdowns"] == 1000


def test_a_compaction_stops_the_world_once():
    simulator = start("int main(void) { void *p[9]; for (int i = 0; i < 9; i++) p[i] = malloc(99); for (int i = 0; i < 9; i += 2) free(p[i]); sim_compact(); }")  # fmt: skip
    simulator.run()
    stats = simulator.stats()
    assert stats["moves"]["done"] > 1 and stats["moves"]["modelled_cycles"]["stop_world"] == 1000
    assert "world_stops" not in stats["protection"]


def test_an_if_tree_learns_a_pattern_of_regions():
    blocks = "".join(f"%p{n} = call ptr @malloc(i64 8)\n" for n in range(3))
    stores = "".join(f"store volatile i8 1, ptr %p{n}\n" for n in range(3)) * 10
    source = f"declare ptr @malloc(i64)\ndefine i32 @main() {{\n{blocks}{stores}ret i32 0\n}}\n"
    settings = {"carat.opts": "none", "carat.guard": "if-tree", "carat.regions": "allocation"}
    counters = run(load_text(source, "0", ".ll"), settings).stats()["protection"]
    assert counters["mispredictions"] <= 1 + 3 + 3  # the calls' guards, and one round


def test_the_accelerator_waits_for_memory_and_passes_the_caches_by():
    program, settings = load_file("example:accelerator"), {"cache.model": "on"}
    stats = run(program, settings, backend="dvm").stats()
    accesses = stats["accelerator"]["accesses"]
    assert accesses == stats["protection"]["accelerator_validations"] == 4000
    assert stats["cycles"]["accelerator"] == accesses * (3 + 30 + 204) // 8
    assert stats["protection_cycles"]["accelerator_avc_waits"] == 3 * accesses * 3 // 8
    alone = run(program, settings, backend="none").stats()
    assert (
        alone["caches"]["l1_lookups"]
        < alone["loads"] + alone["stores"] + alone["library_words"] - 3999
    )


def test_mpk_pays_for_its_system_calls():
    source = "int main(void) { *TOAST_NEW(HOST, int, 1) = 1; }"
    keyed, checked = (
        run(source, {"toast.protection": each}, backend="toast").stats()["protection_cycles"]
        for each in ("mpk", "capability")
    )
    assert keyed["pkey_calls"] == 1000 and "pkey_calls" not in checked


def test_a_fine_grained_malloc_reads_no_neighbour_that_it_does_not_change():
    """The root, the middle, and a leaf or two to read and write."""
    source = "void *volatile p; int main(void) { for (int i = 0; i < 1000; i++) p = malloc(24); }"
    counters = run(source, {"mmp.grain": "fine"}, backend="mmp").stats()["protection"]
    assert 4 * 1000 <= counters["update_refs"] <= 7 * 1000


@pytest.mark.parametrize("page, tables", [("4K", 8), ("2M", 0)])
def test_eager_mapping_takes_no_faults(page, tables):
    source = "int main(void) { volatile char *p = malloc(15 << 20); for (int i = 0; i < 15 << 20; i += 1 << 18) p[i] = 1; }"
    stats = run(source, {"paging.mapping": "eager", "paging.page": page}, backend="paging").stats()
    assert stats["paging"]["page_faults"] <= 1  # of the stack
    assert tables + 3 <= stats["protection"]["table_bytes"] // 4096 <= tables + 6


def test_escapes_can_be_counted_over_the_whole_run():
    source = "void *volatile slot; int main(void) { void *p = malloc(1); for (int i = 0; i < 7; i++) slot = p, slot = 0; }"
    peak, total = (
        run(source, {"carat.histogram": each}).stats()["tracking"]["escapes_per_allocation"]
        for each in ("peak", "total")
    )
    assert "7" not in peak and total["7"] == 1


def test_one_region_covers_a_whole_process():
    stats = run(load_file("example:tree"), {"carat.regions": "single"}, move_every=999).stats()
    assert (stats["exit_status"], stats["protection"]["regions"]) == (0, 1)
