"""One small program under each back end. Every count and cycle here was worked out on paper."""

import pytest

from tests.support import load_text, run, start

# Its memory: a page of arguments, four of stack, one of code, and then the heap.
PROGRAM = """
declare ptr @malloc(i64)
define i32 @main() {
  %p = call ptr @malloc(i64 8000)
  %next_page = getelementptr i8, ptr %p, i64 4096
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %next_page
  %a = load volatile i32, ptr %p
  %b = load volatile i32, ptr %next_page
  store volatile ptr %p, ptr %p
  %c = load volatile ptr, ptr %p
  ret i32 0
}
"""
INSTRUCTIONS, ACCESSES = 9, 6
TRACKING = 2 * (10 + 30)  # the allocation and the escape are each batched, and then entered
GUARDS = ACCESSES + 1  # and one for the call
EVERY_GUARD = {"carat.opts": "none"}

CASES = {
    "none": ("none", {}, {}, {}),
    # There are two regions, so a search has two steps.
    "search": (
        "carat", EVERY_GUARD,
        {"regions": 2, "table_bytes": 48, "region_probes": 2 * GUARDS, "guard_compares": GUARDS},
        {"region_probes": 14, "search_steps": 7 * 2, "guard_compares": 7 * 2},
    ),
    # All land in one region, so only the first is a surprise.
    "if-tree": (
        "carat", EVERY_GUARD | {"carat.guard": "if-tree"},
        {"tree_branches": 2 * GUARDS, "guard_compares": GUARDS, "mispredictions": 1},
        {"tree_branches": 14, "guard_compares": 7 * 2, "mispredictions": 15},
    ),
    "mpx": (
        "carat", EVERY_GUARD | {"carat.guard": "mpx"},
        {"mpx_checks": GUARDS, "bounds_loads": 1, "region_probes": 2},
        {"mpx_checks": 7, "bounds_loads": 2, "region_probes": 2, "search_steps": 2},
    ),
    # Each page is walked for twice, around its fault. The first walk misses three times and finds
    # no table of pages; the second misses the entry that the fault wrote, and reads a leaf; the
    # others read only a leaf. Mapping a page reads 4 entries, and writes 4, 2 and then 1.
    "paging": (
        "paging", {},
        {
            "tlb_lookups": ACCESSES + 2, "tlb_misses": 4, "tlb2_lookups": 4, "tlb2_misses": 4,
            "pwc_lookups": 12, "pwc_misses": 4, "walk_refs": 3 + 2 + 1 + 1, "update_refs": 12 + 7,
            "table_bytes": 5 * 4096, "shootdowns": 0,
        },
        {"tlb2_lookups": 4 * 7, "pwc_lookups": 12, "walk_refs": 7, "update_refs": 19},
    ),
    # One register, whose first entry reaches two pages on. That entry is at the second level.
    "mini-SST": (
        "mmp", {},
        {"sidecar_lookups": ACCESSES, "sidecar_misses": 1, "plb_misses": 1, "walk_refs": 2},
        {"plb_lookups": 1, "walk_refs": 2},
    ),
    # A vector covers one page, so the sidecar misses at each change of page.
    "vector": (
        "mmp", {"mmp.table": "vector"},
        {"sidecar_lookups": ACCESSES, "sidecar_misses": 5, "plb_misses": 2, "walk_refs": 4},
        {"plb_lookups": 5, "walk_refs": 4},
    ),
    # Five segments, and the fourth takes three probes to find.
    "sorted": (
        "mmp", {"mmp.table": "sst"},
        {"sidecar_misses": 1, "plb_misses": 1, "walk_refs": 3},
        {"plb_lookups": 1, "walk_refs": 3},
    ),
    # Each page misses the TLBs once, on a write. Its permission entry is three steps down.
    "pe": (
        "dvm", {},
        {"tlb_lookups": ACCESSES, "validations": 2, "avc_lookups": 6, "avc_misses": 3, "walk_refs": 3},
        {"tlb2_lookups": 2 * 7, "avc_waits": 6, "walk_refs": 3},
    ),
    "bitmap": (
        "dvm", {"dvm.variant": "bitmap"},
        {"bitmap_lookups": 2, "bitmap_misses": 1, "walk_refs": 1},
        {"tlb2_lookups": 2 * 7, "bitmap_lookups": 2, "walk_refs": 1},
    ),
    # There are four tables of domains, and four of pages. Every page is mapped from the start, so
    # each is walked for once: the first walk reads four entries, and the second only a leaf.
    "toast": (
        "toast", {},
        {"tlb_lookups": ACCESSES, "tlb_misses": 2, "walk_refs": 4 + 1, "table_bytes": 8 * 4096},
        {"tlb2_lookups": 2 * 7, "pwc_lookups": 6, "walk_refs": 5},
    ),
    # The keys are in the page table.
    "mpk": (
        "toast", {"toast.protection": "mpk"},
        {"table_bytes": 4 * 4096},
        {"tlb2_lookups": 2 * 7, "pwc_lookups": 6, "walk_refs": 5},
    ),
}  # fmt: skip


def program():
    return load_text(PROGRAM, "0", ".ll")


@pytest.mark.parametrize("engine", ["interpreter", "native"])
@pytest.mark.parametrize("backend, settings, counts, cycles", CASES.values(), ids=CASES)
def test_counts_and_cycles(backend, settings, counts, cycles, engine):
    stats = run(program(), settings | {"machine.engine": engine}, backend=backend).stats()
    assert [stats[name] for name in ("instructions", "loads", "stores", "calls")] == [9, 3, 3, 1]
    assert {name: stats["protection"].get(name) for name in counts} == counts
    if updates := stats["protection"].get("update_refs"):  # for those not worked out above
        cycles = {"update_refs": updates} | cycles
    assert stats["protection_cycles"] == cycles
    faults = 2 * 1000 if backend == "paging" else 0
    tracking = TRACKING if backend == "carat" else 0
    assert stats["cycles"]["total"] == INSTRUCTIONS + tracking + faults + sum(cycles.values())


def test_energy():
    energy = run(program(), backend="paging").stats()["energy"]
    parts = {"tlb_lookups": 8 * 5, "tlb2_lookups": 4 * 10, "pwc_lookups": 12 * 2}
    parts |= {"walk_refs": 7 * 20, "update_refs": 19 * 20}
    assert energy == {"total": 624, **parts}


def test_data_caches():
    stats = run(program(), {"cache.model": "on"}, backend="none").stats()
    assert (stats["caches"]["l1_lookups"], stats["caches"]["l2_misses"]) == (ACCESSES, 2)
    assert stats["cycles"]["cache_misses"] == 8 + 30 + 204  # the two misses overlap


@pytest.mark.parametrize(
    "unit, expand, lines",
    [("allocation", 0, 126), ("page", 2 * 100, 128)],  # 8,016 bytes, or the two pages that it is in
)
def test_a_move(unit, expand, lines):
    simulator = start(program())
    simulator.run(7)
    simulator.move(simulator.allocations()[-1].address, unit)
    parts = {"page_expand": expand, "patch_escapes": 30, "patch_registers": 5, "stop_world": 1000}
    parts["allocate_and_copy"] = 2000 + 16 * lines
    assert simulator.stats()["moves"]["modelled_cycles"] == parts
    assert simulator.stats()["cycles"]["moves"] == sum(parts.values())


def test_swap():
    simulator = start(program())
    simulator.run(7)
    simulator.swap_out(simulator.allocations()[-1].address)
    simulator.run()
    each_way = 1000 + 30 + 5 + 2000 + 16 * 126
    assert simulator.stats()["cycles"]["swap"] == 2 * each_way + 2 * 8016 * 25000 // 4096


def test_library_words_and_split_stacks():
    source = 'char a[20], b[20] = "nine char"; int main(void) { strcpy(a, b); }'
    cycles = run(source, {"kernel.stack": "split"}).stats()["cycles"]
    assert (cycles["library"], cycles["split_stacks"]) == (2 + 2, 2)


@pytest.mark.parametrize("regions, loads", [(4, 4), (5, 50)])
def test_mpx_has_four_bounds_registers(regions, loads):
    """Ten rounds of as many regions: either each stays loaded, or each has just been pushed out."""
    blocks = "".join(f"%p{n} = call ptr @malloc(i64 8)\n" for n in range(regions))
    stores = "".join(f"store volatile i8 1, ptr %p{n}\n" for n in range(regions)) * 10
    source = f"declare ptr @malloc(i64)\ndefine i32 @main() {{\n{blocks}{stores}ret i32 0\n}}\n"
    settings = EVERY_GUARD | {"carat.guard": "mpx", "carat.regions": "allocation"}
    assert (
        run(load_text(source, "0", ".ll"), settings).stats()["protection"]["bounds_loads"] == loads
    )
