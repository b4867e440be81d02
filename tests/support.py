"""Helpers that several test files share."""

import hashlib
import tempfile
from functools import cache, lru_cache
from pathlib import Path

import carat_sim
from carat_sim import Config, Simulator
from carat_sim.kernel.memory import allocator
from carat_sim.kernel.process.process import ENTRY_SIZE
from carat_sim.kernel.system import storage
from carat_sim.machine.pointers import FIRST_ADDRESS, PAGE, WORD
from carat_sim.runtime import registers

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


def system_of(simulator):
    return simulator._kernel.system


def layout(simulator):
    """Memory and everything that describes it, but no counters."""
    system = system_of(simulator)
    return {
        "memory": hashlib.sha256(system.memory.data[: system.memory.used].rstrip(b"\0")).digest(),
        "frames": {
            number: list(map(repr, map(_frame, t.frames))) for number, t in system.threads.items()
        },
        "slots": dict(system.escapes.slots),
        "allocations": simulator.allocations(),
        "regions": simulator.describe(),
        "free": list(system.frames),
    }


def _frame(frame):
    values = {name: int(v) if isinstance(v, bool) else v for name, v in frame.registers.items()}
    return frame.function, frame.pc, values


def state(simulator):
    return layout(simulator) | {"output": simulator.output, "stats": simulator.stats()}


def pointer_offsets(simulator):
    """For each pointer anywhere: its place, its allocation and its offset, none of them addresses."""
    system, found = system_of(simulator), {}

    def relative(pointer):
        target = system.table.live.get(registers.target_of(pointer))
        return target and (target.identity, registers.moved(pointer, -target.end) & WORD)

    for holder in system.table.live.values():
        for slot in system.escapes.overlapping(storage(holder.address), holder.size):
            pointer = system.escapes.slots[slot]
            assert system.memory.data[slot : slot + 8] == (pointer & WORD).to_bytes(8, "little")
            found[holder.identity, slot - storage(holder.end)] = relative(pointer)
    for thread in system.threads.values():
        for depth, frame in enumerate(thread.frames):
            for register, path, pointer in registers.pointers_in(thread.process.image.code, frame):
                found[thread.number, depth, register, path] = relative(pointer)
    return found


def _assert_tiles(pieces, start, end):
    for low, high in sorted(pieces):
        assert low == start, "a gap or an overlap"
        start = high
    assert start == end


def assert_invariants(simulator):
    system = system_of(simulator)
    frames = list(system.frames)
    for image in {id(p.image): p.image for p in system.processes.values()}.values():
        frames.append(
            (image.start, image.start - (-ENTRY_SIZE * len(image.entries) // PAGE) * PAGE)
        )
    housed = 0
    for process in system.processes.values():
        for pool in process.pools.values():
            for arena in pool.arenas.items():
                blocks = list(system.table.starting_in(*arena))
                assert all(each.address % each.align == 0 for each in blocks)
                _assert_tiles([*map(allocator.extent, blocks), *pool.free.within(*arena)], *arena)
                frames.append(arena)
                housed += len(blocks)
        listed = [
            row[1:]
            for table in simulator.describe()
            for row in table.rows
            if table.title == "Regions" and row[0] == str(process.number)
        ]
        if simulator.config.backend == "carat":
            assert listed == [
                (hex(low), hex(high), level.label) for low, high, level in process.regions.runs()
            ]
    _assert_tiles(frames, FIRST_ADDRESS, system.memory.size)  # so frames are conserved
    swapped = [allocator.extent(each) for each in system.table.live.values() if each.is_swapped]
    assert housed + len(swapped) == len(system.table.live)
    assert system.swap.used == sum(end - start for start, end in swapped)
    assert system.swap.used + system.swap.free.total == system.memory.swap_size
    expected = {identity: set() for identity in system.table.live}
    for slot, pointer in system.escapes.slots.items():
        assert system.memory.shadow[slot : slot + 8] == bytes(range(1, 9))
        expected.get(registers.target_of(pointer), set()).add(slot)
    assert expected == {identity: each.escapes for identity, each in system.table.live.items()}
