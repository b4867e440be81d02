"""How quickly the UI answers, and what going back costs: `python -m benchmarks.ui`."""

from __future__ import annotations

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from textual.events import Key

import carat_sim
from benchmarks.speed import KERNEL_SIZES, KERNELS
from carat_sim.debugger import Moment, Session
from visualize.tui.app import CaratSim

LARGE_HEAP = """
#include <stdio.h>
#include <stdlib.h>
struct node { struct node *next; long value; } *head;
int main(void) {
    for (int i = 0; i < 100000; i++) {
        struct node *node = malloc(sizeof *node);
        node->next = head, node->value = i, head = node;
    }
    for (long sum = 0;; sum++)
        for (struct node *node = head; node; node = node->next)
            node->value += sum;
}
"""


KEYS = [*"sssSSnnNe4k56789v3khr2", "plus", "minus", "minus", *"3mssssssSnnnnsc", "space"]


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - started)


async def key_presses(session: Session) -> dict[str, float]:
    """From the key's event until the screen has been drawn again."""
    app = CaratSim(session)
    times = dict[str, float]()
    drawn = asyncio.Event()
    app.post_display_hook = drawn.set  # type: ignore[method-assign]
    async with app.run_test(size=(160, 50)):
        for key in KEYS:
            await asyncio.sleep(0.3)
            drawn.clear()
            started = time.perf_counter()
            app.post_message(Key(key, None))
            await drawn.wait()
            times[key] = max(times.get(key, 0), 1000 * (time.perf_counter() - started))
    return times


def continuing(program: carat_sim.Program, instructions: int) -> tuple[float, Session]:
    """Milliseconds, with a watch and a breakpoint that never stop it."""
    session = Session(program, stdin=b"")
    session.breakpoints.add(("nowhere.c", 1))
    session.watchpoints.add((1, -8, 8))
    started = time.perf_counter()
    for _ in session.stepping("breakpoint"):
        if session.moment.instruction >= instructions:
            break
    return 1000 * (time.perf_counter() - started) * instructions / session.moment[0], session


def long_run(source: Path) -> float:
    """Each is timed the second time, when its hot functions have been compiled."""
    program = carat_sim.load(source)
    for _ in range(2):
        plain = carat_sim.Simulator(program)
        running = milliseconds(partial(plain.run, 300_000_000))
        stepping, session = continuing(program, plain.instructions)
    back = max(milliseconds(lambda: session.step(backwards=True)) for _ in range(40))
    print(
        f"{source.stem:<8} {running / stepping:.2f} of run's speed, "
        f"slowest step back {back:.0f} ms, snapshots {session.snapshot_bytes >> 20} MB"
    )
    return running / stepping


def first_screen(word: bytes, *arguments: str) -> float:
    """Milliseconds from starting `tui` in a terminal until a word of its first screen is drawn."""
    if sys.platform == "win32":
        return float("nan")  # it has no such terminals
    ours, its = os.openpty()
    command = [sys.executable, "-m", "frontends.cli", "tui", *arguments]
    environment = os.environ | {"COLUMNS": "160", "LINES": "50"}
    started, shown = time.perf_counter(), b""
    with subprocess.Popen(command, stdin=its, stdout=its, stderr=its, env=environment) as process:
        os.close(its)
        while word not in shown:
            shown += os.read(ours, 1 << 16)
        elapsed = time.perf_counter() - started
        process.kill()
    os.close(ours)
    return 1000 * elapsed


def first_screens() -> None:
    menu = median(first_screen(b"tour") for _ in range(5))
    program = median(first_screen(b"Source", "example:tree") for _ in range(5))
    print(f"the first screen: {menu:.0f} ms for the menu, {program:.0f} ms for a program")


def main() -> None:
    first_screens()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "heap.c").write_text(LARGE_HEAP)
        large = Session(carat_sim.load(Path(folder, "heap.c")))
    large.go_to(Moment(1_500_000))
    times = asyncio.run(key_presses(large))
    print(f"a key, with {large.memory.count:,} allocations:", end=" ")
    print(f"median {median(times.values()):.0f} ms,", end=" ")
    print(f"slowest {max(times.values()):.0f} ms ({max(times, key=times.__getitem__)})")
    print(f"a step back there: {milliseconds(lambda: large.step(backwards=True)):.0f} ms")
    with tempfile.TemporaryDirectory() as folder:
        ratios = []
        for name, sizes in KERNEL_SIZES.items():
            enlarged = (KERNELS / f"{name}.c").read_text().replace(*sizes)
            Path(folder, f"{name}.c").write_text(enlarged)
            ratios.append(long_run(Path(folder, f"{name}.c")))
    print(f"continuing: {geometric_mean(ratios):.2f} of run's speed (geometric mean)")


if __name__ == "__main__":
    main()
