"""Whole-process speed against LLVM's own interpreter, on the same IR.

    python -m benchmarks.speed [--lli PATH] [--repeats N] [--backends A,B]

It needs `lli` from LLVM 22 (Debian's llvm-22-runtime).
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

from carat_sim.compiler.clang import compile_c
from carat_sim.protection.registry import BACKENDS

KERNELS = Path(__file__).parent.parent / "tests" / "programs" / "speed"
RUN = [sys.executable, "-m", "frontends.cli", "run"]


def seconds(command: list[str], expected: bytes, repeats: int) -> float:
    """The fastest of several runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        output = subprocess.run(command, capture_output=True, check=True).stdout
        times.append(time.perf_counter() - started)
        if output != expected:
            sys.exit(f"wrong output from {' '.join(command)}")
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--lli", default=shutil.which("lli-22") or shutil.which("lli"))
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--backends", default=",".join(BACKENDS))
    options = parser.parse_args()
    if not options.lli:
        sys.exit("lli was not found; install llvm-22-runtime, or give --lli")
    ratios: dict[str, list[float]] = {backend: [] for backend in options.backends.split(",")}
    print(f"{'program':<8}{'lli':>8}", *(f"{backend:>15}" for backend in ratios))
    with tempfile.TemporaryDirectory() as folder:
        for source in sorted(KERNELS.glob("*.c")):
            bitcode, expected = (
                Path(folder, f"{source.stem}.bc"),
                source.with_suffix(".expected").read_bytes(),
            )
            bitcode.write_bytes(compile_c(source, "1", ()).bitcode)
            subprocess.run(
                [*RUN, str(bitcode), "--max-steps", "1"], capture_output=True, check=False
            )
            baseline = seconds(
                [options.lli, "-force-interpreter", str(bitcode)], expected, options.repeats
            )
            print(f"{source.stem:<8}{baseline:7.2f}s", end="")
            for backend, found in ratios.items():
                ours = seconds(
                    [*RUN, str(bitcode), "--backend", backend], expected, options.repeats
                )
                found.append(baseline / ours)
                print(f"{ours:8.2f}s {found[-1]:5.2f}x", end="", flush=True)
            print()
        print(
            f"{'geometric mean':<16}",
            *(f"{geometric_mean(found):14.2f}x" for found in ratios.values()),
        )
        hello = Path(folder, "hello.c")
        hello.write_text('#include <stdio.h>\nint main(void) { puts("hello"); }\n')
        startup = seconds([*RUN, str(hello)], b"hello\n", 4)
        print(f"hello world, once compiled: {startup:.2f}s")


if __name__ == "__main__":
    main()
