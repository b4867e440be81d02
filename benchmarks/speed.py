"""Whole-process speed against LLVM's own interpreter, on the same IR, and against native code.

    python -m benchmarks.speed [--lli PATH] [--repeats N] [--backends A,B]

It needs `lli` from LLVM 22 (Debian's llvm-22-runtime), and a native `cc`.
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

from carat_sim import programs
from carat_sim.compiler.clang import compile_c
from carat_sim.experiments.trials import SIZES

KERNELS = Path(__file__).parent.parent / "tests" / "programs" / "speed"
_LARGER = 16  # than the experiments' sizes, so that lli takes seconds, as on the kernels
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


def programs_to_time() -> list[tuple[Path, list[str]]]:
    workloads = [
        (path, [str(_LARGER * SIZES[name])]) for name, path in programs.workloads().items()
    ]
    return [*((path, []) for path in sorted(KERNELS.glob("*.c"))), *workloads]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--lli", default=shutil.which("lli-22") or shutil.which("lli"))
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--backends", default="none,carat,paging,mmp,dvm")
    options = parser.parse_args()
    if not options.lli:
        sys.exit("lli was not found; install llvm-22-runtime, or give --lli")
    ratios: dict[str, list[float]] = {backend: [] for backend in options.backends.split(",")}
    print(f"{'program':<10}{'native':>8}{'lli':>8}", *(f"{name:>15}" for name in ratios))
    with tempfile.TemporaryDirectory() as folder:
        bitcode, native = Path(folder, "program.bc"), Path(folder, "native")
        for source, args in programs_to_time():
            bitcode.write_bytes(compile_c(source, "1", ()).bitcode)
            subprocess.run(
                ["cc", "-O1", "-ffp-contract=off", source, "-o", native, "-lm"], check=True
            )
            expected = subprocess.run([native, *args], capture_output=True, check=True).stdout
            try:
                baseline = seconds(
                    [options.lli, "-force-interpreter", str(bitcode), *args],
                    expected,
                    options.repeats,
                )
            except subprocess.CalledProcessError:
                print(f"{source.stem:<10}lli cannot run it")
                continue
            direct = seconds([str(native), *args], expected, 3)
            subprocess.run([*RUN, bitcode, "--max-steps", "1"], capture_output=True, check=False)
            print(
                f"{source.stem:<10}{direct:7.3f}s{baseline:7.2f}s",
                end="",
            )
            for backend, found in ratios.items():
                command = [*RUN, str(bitcode), "--backend", backend, "--", *args]
                found.append(baseline / (ours := seconds(command, expected, options.repeats)))
                print(f"{ours:9.2f}s {found[-1]:4.2f}x", end="", flush=True)
            print()
        print(f"{'geometric mean':<26}", *(f"{geometric_mean(e):14.2f}x" for e in ratios.values()))
        hello = Path(folder, "hello.c")
        hello.write_text('#include <stdio.h>\nint main(void) { puts("hello"); }\n')
        startup = seconds([*RUN, str(hello)], b"hello\n", 4)
        print(f"hello world, once compiled: {startup:.2f}s")


if __name__ == "__main__":
    main()
