"""The statistics of a run. Counts are exact; cycles are modelled, as counts times costs."""

from __future__ import annotations

from collections import Counter
from typing import Any

from carat_sim.compiler.guards import Fate
from carat_sim.kernel.process.faults import Fault
from carat_sim.kernel.process.kernel import Kernel
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import PAGE
from carat_sim.protection.paging.mmu import ACCELERATOR
from carat_sim.toast.runtime import Runtime

FORMAT = 1
MOVE_PARTS = ("page_expand", "patch_escapes", "patch_registers", "allocate_and_copy")
# What the paper's structures would take in C++: a tree node with a set, and a hash-set node.
_ALLOCATION_ENTRY_BYTES = 104
_ESCAPE_ENTRY_BYTES = 24


def statistics(kernel: Kernel, toast: Runtime) -> dict[str, Any]:
    system = kernel.system
    tally, counts, table = system.tally, system.counts_now(), system.table
    protection = system.bus.counters()
    fragmentation = system.last_fragmentation or (None, None)

    def per_million(count: int) -> float:
        return round(count * 1e6 / counts.instructions, 3) if counts.instructions else 0.0

    return {
        "format": FORMAT,
        "backend": system.bus.backend.name,
        "seed": system.seed,
        "exit_status": kernel.status,
        "instructions": counts.instructions,
        "loads": counts.loads,
        "stores": counts.stores,
        "calls": counts.calls,
        "library_words": system.library_words,
        "allocations": {
            "total": table.total,
            "pinned": system.provenance.pinned,
            "peak": table.peak,
        },
        "moves": {
            "done": tally["moves_done"],
            "vetoed": tally["moves_vetoed"],
            "bytes": tally["moved_bytes"],
            "escapes_patched": tally["escapes_patched"],
            "registers_patched": tally["registers_patched"],
            "modelled_cycles": {part: tally[part] for part in MOVE_PARTS},
        },
        "guards": _guards(system),
        "tracking": {
            "calls": counts.tracking,
            "peak_escapes": system.escapes.peak,
            "bytes": _ALLOCATION_ENTRY_BYTES * table.peak
            + _ESCAPE_ENTRY_BYTES * system.escapes.peak,
            "escapes_per_allocation": {str(escapes): n for escapes, n in table.histogram().items()},
            "stale_pointers": len(system.stale),
        },
        "rates_per_million_instructions": {
            "allocations": per_million(table.total),
            "page_allocations": per_million(tally["pages_allocated"]),
            "moves": per_million(tally["moves_done"]),
        },
        "swap": {
            "outs": tally["swap-out"],
            "ins": tally["swap-in"],
            "bytes": tally["swap_bytes"],
            "size": system.swap.capacity,
        },
        "compaction": {
            "runs": tally["compactions"],
            "fragmentation_before": fragmentation[0],
            "fragmentation_after": fragmentation[1],
        },
        "threads": {
            "total": tally["threads"],
            "switches": tally["thread_switches"],
            "stack_growths": tally["stack_growths"],
            "stack_blocks_chained": tally["stack_blocks_chained"],
        },
        "processes": [
            {"name": p.image.code.program.name, "exit_status": p.status}
            for p in system.processes.values()
        ],
        "protection": protection,
        "paging": {
            name: tally[name]
            for name in (
                "page_faults",
                "copies_on_write",
                "reserved_bytes",
                "identity_bytes",
                "pages_allocated",
            )
        },
        "caches": dict(sorted(system.cache.counts.items())) if system.cache else None,
        "cycles": _cycles(system, protection, toast),
        "memory_types": toast.counters(),
        "protection_cycles": _priced(system, protection, "cost"),
        "energy": _with_total(_priced(system, protection, "energy")),
        "fault": _fault(kernel.fault) if kernel.fault else None,
    }


def _guards(system: System) -> dict[str, int]:
    pipelines = dict.fromkeys(process.image.code.pipeline for process in system.processes.values())
    fates = Counter(guard.fate for pipeline in pipelines for guard in pipeline.guards())
    static = {fate.value: fates[fate] for fate in Fate}
    return {"injected": fates.total(), **static, "executed": system.guards_executed()}


def _priced(system: System, counters: dict[str, int], measure: str) -> dict[str, int]:
    """Each counter times its price. The accelerator's cost what the CPU's do."""
    keys = {setting.key for setting in system.bus.backend.settings}
    return {
        name: amount
        for name, count in sorted(counters.items())
        if (key := f"{measure}.{name.removeprefix(ACCELERATOR)}") in keys
        and (amount := count * system.settings.number(key))
    }


def _with_total(causes: dict[str, int]) -> dict[str, int]:
    return {"total": sum(causes.values()), **causes}


def _cycles(system: System, protection: dict[str, int], toast: Runtime) -> dict[str, int]:
    cost, tally, counts = system.settings.number, system.tally, system.counts_now()
    misses = system.cache.counts if system.cache else Counter()
    return _with_total(
        {
            "instructions": counts.instructions * cost("cost.instruction"),
            "library": system.library_words * cost("cost.library_word"),
            "protection": sum(_priced(system, protection, "cost").values()),
            # Remapping needs no tracking; the simulator keeps it only to describe pointers.
            "tracking": 0 if system.pager else counts.tracking * cost("cost.tracking_call"),
            "page_faults": tally["page_faults"] * cost("cost.page_fault"),
            "moves": sum(tally[part] for part in MOVE_PARTS),
            "swap": tally["swap_cycles"] + tally["swap_bytes"] * cost("cost.swap_page") // PAGE,
            "devices": toast.cycles(),
            "split_stacks": system.splits_stacks * counts.calls * cost("cost.stack_check")
            + tally["stack_blocks_chained"] * cost("cost.stack_block"),
            "cache_misses": sum(
                misses[each] * cost(f"cost.{each}") for each in ("l1_misses", "l2_misses")
            ),
        }
    )


def _fault(fault: Fault) -> dict[str, Any]:
    place = fault.location
    return {
        "kind": "protection" if fault.kind == "stack" else fault.kind,
        "address": fault.address,
        "file": place.file if place and place.line else None,
        "line": place.line if place and place.line else None,
        "message": fault.message,
        "process": fault.process,
    }
