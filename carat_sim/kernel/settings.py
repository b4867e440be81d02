"""The settings that apply under every back end."""

from __future__ import annotations

from carat_sim.config import Setting
from carat_sim.kernel.checker import findings
from carat_sim.kernel.memory.extents import FITS
from carat_sim.kernel.memory.replacement import POLICIES
from carat_sim.kernel.process import clock
from carat_sim.machine.pointers import PAGE
from carat_sim.machine.processor import ENGINE

SETTINGS = (
    ENGINE,
    findings.SETTING,
    *clock.SETTINGS,
    Setting(
        "carat.tracking",
        "exact",
        "track provenance, or only pointer-typed stores as the paper does",
        choices=("exact", "paper"),
    ),
    Setting(
        "carat.histogram",
        "peak",
        "count the most escapes that an allocation had at once, or all that it ever had",
        choices=("peak", "total"),
    ),
    Setting("kernel.stack", "contiguous", "or a chain of blocks", choices=("contiguous", "split")),
    Setting("kernel.blocks", "off", "hand out only fixed-size blocks", choices=("off", "on")),
    Setting("kernel.block_size", "32K", "the size of a block", "size", minimum=PAGE),
    Setting("kernel.stack_size", "16K", "a thread's stack at its start", "size", minimum=PAGE),
    Setting("kernel.stack_limit", "8M", "how far a stack may grow", "size", minimum=PAGE),
    Setting(
        "kernel.realloc",
        "roomy",
        "leave room for a large block that grows little by little, or not",
        choices=("roomy", "exact"),
    ),
    Setting("kernel.swap", "auto", "size of the swap area; auto is twice the memory", "text"),
    Setting(
        "kernel.quantum", "1000", "mean instructions between thread switches", "count", minimum=1
    ),
    Setting(
        "kernel.processes", "64", "how many there may be before fork fails", "count", minimum=1
    ),
    Setting(
        "kernel.busy_waits",
        "skip",
        "whether the clock skips ahead when threads only spin or poll",
        choices=("skip", "run"),
    ),
    Setting(
        "kernel.main_stack",
        "kept",
        "what becomes of main's stack when it calls pthread_exit",
        choices=("kept", "freed"),
    ),
    Setting(
        "kernel.compaction",
        "slide",
        "compaction policy: slide, fill, none or file.py:function",
        "text",
    ),
    Setting(
        "kernel.replacement",
        "sweep",
        "what goes to swap when memory is full; or file.py:Class",
        "policy",
        ("sweep", *POLICIES, "opt"),
    ),
    Setting(
        "kernel.placement",
        "best-fit",
        "which hole a heap block or an arena goes in; or file.py:function",
        "policy",
        FITS,
    ),
    Setting(
        "kernel.fragmentation",
        "0",
        "the percentage of runs of 2 MB in which someone else holds a frame",
        "count",
    ),
    Setting("kernel.negotiator", "", "file.py:function, to choose the pages of a move", "text"),
    Setting("kernel.patcher", "", "file.py:function, to give pointers their new values", "text"),
    Setting("kernel.fork_patcher", "", "file.py:function, to patch a child's pointers", "text"),
    Setting("kernel.copy_on_write", "", "file.py:function, to copy a shared page", "text"),
    Setting("kernel.grower", "", "file.py:function, to make room for a segment to grow", "text"),
    Setting("kernel.collector", "", "file.py:function, to say where live blocks go", "text"),
    Setting("cost.instruction", "1", "cycles for one IR instruction", "count"),
    Setting(
        "cost.library_word", "1", "cycles for each 8 bytes that the C library touches", "count"
    ),
    Setting("cost.library_line", "2", "cycles for each 64 bytes that it copies or fills", "count"),
    Setting("cost.tracking_call", "10", "cycles for one call to the tracking runtime", "count"),
    Setting("cost.tracking_drain", "30", "cycles to enter a batched call in the tables", "count"),
    Setting("cost.world_stops", "1000", "cycles to stop every thread, and restart it", "count"),
    Setting("cost.stack_check", "2", "cycles for a split stack's compare and branch", "count"),
    Setting("cost.stack_block", "200", "cycles to chain a stack block and release it", "count"),
    Setting("cost.expand", "100", "cycles for each allocation that negotiation looks at", "count"),
    Setting("cost.patch_escape", "30", "cycles to find and patch one escape", "count"),
    Setting("cost.patch_register", "5", "cycles to patch one saved register", "count"),
    Setting("cost.allocate", "2000", "cycles for the kernel to find room for a move", "count"),
    Setting("cost.copy_line", "16", "cycles to copy 64 bytes", "count"),
    Setting("cost.page_fault", "1000", "cycles for the kernel to handle a page fault", "count"),
    Setting("cost.swap_page", "25000", "cycles to read or write 4 KB of swap", "count"),
)
