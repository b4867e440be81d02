"""The one timing model, for every scheme: counts times prices. `docs/timing.md` has its rules."""

from __future__ import annotations

from collections import Counter
from functools import cache

from carat_sim.config import Setting
from carat_sim.hardware.backend import ACCELERATOR, TABLE_PRICES, Backend
from carat_sim.kernel.kernel import Kernel
from carat_sim.libc.devices import Devices
from carat_sim.machine.pointers import PAGE

SETTINGS = (
    *TABLE_PRICES,
    Setting("accelerator.engines", "8", "pipelines that share its work", "count", minimum=1),
    Setting("accelerator.walkers", "8", "walks that it can overlap", "count", minimum=1),
    Setting("accelerator.clock", "3", "CPU cycles in each of its own", "count", minimum=1),
)
MOVE_PARTS = ("page_expand", "patch_escapes", "patch_registers", "allocate_and_copy", "stop_world")
# The parts of `cycles` that a machine with no protection and no moves would have too.
IDEAL = ("instructions", "library", "cache_misses", "chained_loads", "accelerator", "devices")
_LINE = 64


@cache
def _prices_in(backend: type[Backend]) -> set[str]:
    return {each.key for each in (*backend.all_settings(), *SETTINGS)} | {"cost.world_stops"}


def _price(kernel: Kernel, measure: str, counter: str) -> int:
    """The accelerator's counters have the CPU's prices, unless they have their own."""
    known = _prices_in(type(kernel.bus.backend))
    for name in (counter, counter.removeprefix(ACCELERATOR)):
        if f"{measure}.{name}" in known:
            return kernel.settings.number(f"{measure}.{name}")
    return 0


def _to_memory(kernel: Kernel, measure: str) -> int:
    """What has no caches passes through the last two levels on its way."""
    return sum(kernel.settings.number(f"{measure}.{level}_misses") for level in ("l2", "l3"))


def _on_accelerator(kernel: Kernel, own_cycles: int, references: int, units: str) -> int:
    """It has no caches, so each reference goes to memory. Its `units` work side by side."""
    number = kernel.settings.number
    in_all = own_cycles * number("accelerator.clock") + references * _to_memory(kernel, "cost")
    return in_all // number(f"accelerator.{units}")


def protection_cycles(kernel: Kernel, counters: dict[str, int]) -> dict[str, int]:
    priced = {}
    for name, count in sorted(counters.items()):
        priced[name] = count * _price(kernel, "cost", name)
        if name == f"{ACCELERATOR}walk_refs":
            priced[name] = _on_accelerator(kernel, priced[name], count, "walkers")
        elif name.startswith(ACCELERATOR):
            priced[name] = _on_accelerator(kernel, priced[name], 0, "engines")
    priced["table_misses"] = kernel.bus.caches.table_cycles() if kernel.bus.caches else 0
    return {name: amount for name, amount in priced.items() if amount}


def energy(kernel: Kernel, counters: dict[str, int]) -> dict[str, int]:
    priced = {name: n * _price(kernel, "energy", name) for name, n in sorted(counters.items())}
    uncached = counters.get(f"{ACCELERATOR}walk_refs", 0) * _to_memory(kernel, "energy")
    priced["table_misses"] = uncached + (
        kernel.bus.caches.table_energy() if kernel.bus.caches else 0
    )
    return _with_total({name: amount for name, amount in priced.items() if amount})


def pays_for_tracking(kernel: Kernel) -> bool:
    """Tracking always runs, to describe pointers. A scheme pays for it only if it needs it."""
    tally = kernel.tally
    has_patched = bool(tally["moves_done"] or tally["swap-out"] or tally["forks"])
    return not kernel.space.is_virtual and (kernel.bus.raw.uses_guards or has_patched)


def copied_after_forks(tally: Counter[str]) -> int:
    return tally["copies_on_write"] if tally["forks"] else 0


def cycles(kernel: Kernel, counters: dict[str, int], devices: Devices) -> dict[str, int]:
    return _with_total(_causes(kernel, counters, devices.cycles()))


def bill(kernel: Kernel) -> dict[str, int]:
    """What the kernel reads before and after a move. No move uses a device."""
    return _causes(kernel, kernel.bus.counters(), device_cycles=0)


def _causes(kernel: Kernel, counters: dict[str, int], device_cycles: int) -> dict[str, int]:
    cost = kernel.settings.number
    tally = kernel.tally
    counts = kernel.machine.counts()
    accelerated = kernel.bus.accelerated()
    references = accelerated.accesses + accelerated.library_words
    cpu = kernel.machine.cpu
    library_words = cpu.library_words - cpu.bulk_words - accelerated.library_words
    tracked = counts.tracking if pays_for_tracking(kernel) else 0
    stack_checks = counts.calls if kernel.stacks.are_split else 0
    late_copies = copied_after_forks(tally)
    late_faults = tally["copy_faults"] if late_copies else 0
    return {
        "instructions": (counts.instructions - accelerated.instructions) * cost("cost.instruction"),
        "library": library_words * cost("cost.library_word")
        + cpu.bulk_lines * cost("cost.library_line"),
        "protection": sum(protection_cycles(kernel, counters).values()),
        "tracking": tracked * (cost("cost.tracking_call") + cost("cost.tracking_drain")),
        "page_faults": (tally["page_faults"] - late_faults) * cost("cost.page_fault"),
        "moves": sum(tally[part] for part in MOVE_PARTS),
        "swap": tally["swap_cycles"] + tally["swap_bytes"] * cost("cost.swap_page") // PAGE,
        "forks": tally["fork_cycles"]
        + late_faults * cost("cost.page_fault")
        + late_copies * cost("cost.copy_line") * kernel.machine.page // _LINE,
        "devices": device_cycles,
        "split_stacks": stack_checks * cost("cost.stack_check")
        + tally["stack_blocks_chained"] * cost("cost.stack_block"),
        "cache_misses": kernel.bus.caches.program_cycles() if kernel.bus.caches else 0,
        "chained_loads": kernel.bus.caches.chain_cycles() if kernel.bus.caches else 0,
        # A pipeline does its arithmetic while it waits for memory.
        "accelerator": _on_accelerator(
            kernel, references * cost("cost.instruction"), references, "engines"
        ),
    }


def _with_total(causes: dict[str, int]) -> dict[str, int]:
    return {"total": sum(causes.values()), **causes}
