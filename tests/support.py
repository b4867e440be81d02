"""Helpers that several test files share."""

import hashlib
import tempfile
from functools import cache, lru_cache
from pathlib import Path

import carat_sim
from carat_sim import Config, Simulator
from carat_sim.kernel.files.terminal import Host
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import Pointer, storage
from carat_sim.machine.slots import scalars_of
from carat_sim.simulator.setup import boot

PROGRAMS = Path(__file__).parent / "programs"
HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in ("carat_sim", "stdint", "stdio", "stdlib", "string", "pthread", "sys/mman")
)


def corpus(*folders):
    return [path for folder in folders for path in sorted((PROGRAMS / folder).glob("*.c"))]


@cache
def load_file(path, level="g"):
    return carat_sim.load(path, optimize=level)


@lru_cache(maxsize=32)
def load_text(text, level="g", suffix=".c"):
    """C gets the usual headers, and its own first line is line 1."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"test{suffix}")
        path.write_text(f"{HEADERS}#line 1\n{text}" if suffix == ".c" else text, encoding="utf-8")
        return carat_sim.load(path, optimize=level)


def start(program, settings=None, stdin=b"", args=(), **options):
    program = load_text(program) if isinstance(program, str) else program
    return Simulator(program, Config(settings=settings or {}, **options), stdin=stdin, args=args)


def run(*arguments, **options):
    simulator = start(*arguments, **options)
    simulator.run()
    return simulator


def assert_native_output(path, level, settings=None, **options):
    stdin = path.with_suffix(".stdin")
    simulator = run(
        load_file(path, level), settings, stdin.read_bytes() if stdin.exists() else b"", **options
    )
    assert [simulator.report(fault) for fault in simulator.faults] == []
    assert simulator.output == path.with_suffix(".expected").read_bytes()
    return simulator


def bus_for(backend, settings=None, memory="4G"):
    """A back end with nothing loaded, and no kernel to handle its page faults."""
    config = Config(backend=backend, memory=memory, settings={"kernel.swap": 0} | (settings or {}))
    bus = boot(config, Host(b"", None, None)).kernel.bus
    bus.raw.page_fault = c.ffi.NULL
    bus.switch(1)
    return bus


def kernel_of(simulator):
    return simulator._kernel


def _slots(kernel):
    memory = kernel.machine.memory
    found = kernel.escapes.overlapping(0, memory.size + memory.swap_size)
    return {slot: kernel.escapes.at(slot) for slot in found}


def layout(simulator):
    """Memory and everything that describes it, but no counters."""
    kernel = kernel_of(simulator)
    chunks = kernel.machine.memory.save()
    return {
        "memory": {
            n: hashlib.sha256(data).digest() for n, (data, _) in chunks.items() if data.strip(b"\0")
        },
        "frames": {
            number: [(f.routine.name, f.pc, f.sp, f.registers()) for f in context.frames()]
            for number, context in enumerate(kernel.contexts.all)
        },
        "slots": _slots(kernel),
        "allocations": simulator.allocations(),
        "regions": simulator.describe(),
        "arenas": [pool.spans() for pool in kernel.allocator.pools()],
    }


def state(simulator):
    return layout(simulator) | {"output": simulator.output, "stats": simulator.stats()}


def pointer_offsets(simulator):
    """For each pointer anywhere: its place, its allocation and its offset, none of them addresses."""
    kernel, found = kernel_of(simulator), {}

    def relative(pointer):
        target = kernel.table.live(pointer.target)
        return target and (target.identity, pointer.moved(-target.end).address)

    for holder in kernel.table.all():
        for slot in kernel.escapes.overlapping(storage(holder.address), holder.size):
            pointer = kernel.escapes.at(slot)
            assert kernel.machine.memory.data[slot : slot + 8] == pointer.address.to_bytes(
                8, "little"
            )
            found[holder.identity, slot - storage(holder.end)] = relative(pointer)
    for number, context in enumerate(kernel.contexts.all):
        for depth, frame in enumerate(context.frames()):
            for register, value in frame.registers().items():
                for at, scalar in enumerate(scalars_of(value)):
                    if isinstance(scalar, Pointer):
                        found[number, depth, register, at] = relative(scalar)
    return found
