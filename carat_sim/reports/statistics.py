"""The statistics of a run. Counts are exact; cycles are modelled, as counts times costs."""

from __future__ import annotations

from collections import Counter
from typing import Any

from carat_sim.compiler.guards import Fate
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.process.faults import Fault
from carat_sim.libc.devices import Devices
from carat_sim.reports import timing

FORMAT = 1
# What the paper's structures would take in C++: a tree node with a set, and a hash-set node.
_ALLOCATION_ENTRY_BYTES = 104
_ESCAPE_ENTRY_BYTES = 24


def statistics(kernel: Kernel, devices: Devices) -> dict[str, Any]:
    tally = kernel.tally
    counts = kernel.machine.counts()
    table = kernel.table
    protection = kernel.bus.counters()
    cycles = timing.cycles(kernel, protection, devices)
    compaction = kernel.moves.last_compaction

    def per_million(count: int) -> float:
        return round(count * 1e6 / counts.instructions, 3) if counts.instructions else 0.0

    return {
        "format": FORMAT,
        "backend": kernel.bus.backend.name,
        "seed": kernel.machine.seed,
        "exit_status": kernel.loop.status,
        "instructions": counts.instructions,
        "loads": counts.loads,
        "stores": counts.stores,
        "calls": counts.calls,
        "library_words": kernel.machine.cpu.library_words,
        "library_instructions": kernel.machine.cpu.library_instructions,
        "library_cycles": kernel.clock.library_cycles(),
        "allocations": {
            "total": table.raw.total,
            "pinned": table.pinned,
            "peak": table.raw.peak,
        },
        "moves": {
            "done": tally["moves_done"],
            "vetoed": tally["moves_vetoed"],
            "bytes": tally["moved_bytes"],
            "escapes_patched": tally["escapes_patched"],
            "registers_patched": tally["registers_patched"],
            "modelled_cycles": {part: tally[part] for part in timing.MOVE_PARTS},
        },
        "guards": _guards(kernel),
        "tracking": {
            "calls": counts.tracking,
            "is_charged": timing.pays_for_tracking(kernel),
            "peak_escapes": kernel.escapes.peak,
            "bytes": _ALLOCATION_ENTRY_BYTES * table.raw.peak
            + _ESCAPE_ENTRY_BYTES * kernel.escapes.peak,
            "escapes_per_allocation": {str(escapes): n for escapes, n in table.histogram().items()},
            "stale_pointers": len(kernel.moves.stale),
        },
        "rates_per_million_instructions": {
            "allocations": per_million(table.raw.total),
            "page_allocations": per_million(tally["pages_allocated"]),
            "moves": per_million(tally["moves_done"]),
        },
        "swap": {
            "outs": tally["swap-out"],
            "ins": tally["swap-in"],
            "bytes": tally["swap_bytes"],
            "size": kernel.space.swap_size,
        },
        "compaction": {
            "runs": tally["compactions"],
            "fragmentation_before": compaction.fragmentation_before if compaction else None,
            "fragmentation_after": compaction.fragmentation_after if compaction else None,
        },
        "threads": {
            "total": kernel.scheduler.started,
            "switches": kernel.scheduler.switches,
            "stack_growths": tally["stack_growths"],
            "stack_blocks_chained": tally["stack_blocks_chained"],
        },
        "processes": [
            {"name": p.image.code.program.name, "exit_status": p.status}
            for p in kernel.scheduler.processes.values()
        ],
        "forks": {
            "done": tally["forks"],
            "bytes_copied": tally["fork_bytes_copied"]
            + kernel.machine.page * timing.copied_after_forks(tally),
            "pointers_patched": tally["fork_pointers_patched"],
            "pages_shared": tally["fork_pages_shared"],
        },
        "protection": protection,
        "paging": {
            name: tally[name]
            for name in (
                "page_faults",
                "copies_on_write",
                "reserved_bytes",
                "identity_bytes",
                "identity_pages_lost",
                "pages_allocated",
                "large_pages",
                "large_pages_refused",
            )
        },
        "caches": kernel.bus.caches.counters() if kernel.bus.caches else None,
        "accelerator": kernel.bus.accelerated()._asdict(),
        "cycles": cycles,
        "ideal_cycles_per_instruction": ideal_cycles_per_instruction(cycles, counts.instructions),
        "memory_types": devices.counters(),
        "protection_cycles": timing.protection_cycles(kernel, protection),
        "energy": timing.energy(kernel, protection),
        "fault": _fault(kernel.loop.fault) if kernel.loop.fault else None,
        "findings": list(map(dict, kernel.checker.findings())),
    }


def ideal_cycles_per_instruction(cycles: dict[str, int], instructions: int) -> float:
    return round(sum(cycles[each] for each in timing.IDEAL) / max(instructions, 1), 3)


def _guards(kernel: Kernel) -> dict[str, int]:
    pipelines = dict.fromkeys(
        process.image.code.pipeline for process in kernel.scheduler.processes.values()
    )
    fates = sum((pipeline.fates() for pipeline in pipelines), Counter[str]())
    static = {fate.value: fates[fate] for fate in Fate}
    return {"injected": fates.total(), **static, "executed": kernel.machine.counts().guards}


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
