"""Whole-process speed against Cachegrind, on the same -O1 IR, with our cache warm.

    python -m benchmarks.speed [--settings A,B] [--programs A,B]

It needs `valgrind`, and a native `cc` to link with. Each run is at least a billion instructions.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

from carat_sim import programs
from carat_sim.compiler.clang import ZIG, compile_c

KERNELS = Path(__file__).parent.parent / "tests" / "programs" / "speed"
THREADS = Path(__file__).parent / "four_threads.c"
NATIVE_CALLS = Path(__file__).parent / "native_calls.c"
RUN = [sys.executable, "-m", "frontends.cli", "run", "--memory", "4G"]
LEAST_INSTRUCTIONS = 10**9

# A kernel's size is a constant in its source, and a workload's is its argument.
KERNEL_SIZES = {
    "fib": ("fib(32)", "fib(39)"),
    "matmul": ("n = 160", "n = 440"),
    "sieve": ("n = 1500000", "n = 50000000"),
    "tree": ("i < 30;", "i < 1100;"),
}
WORKLOAD_SIZES = {
    "hospital": 13_000, "field": 490_000, "rbtree": 1_100_000, "hashtable": 16_600_000,
    "churn": 3_400_000, "bfs": 306_000, "pagerank": 286_000, "paths": 299_000,
    "filtering": 251_000, "gradient": 847_000, "fft": 4_194_304, "options": 14_200_000,
    "stencil": 4_540_000, "compress": 16_600_000,
}  # fmt: skip
SETTINGS = {
    **{
        name: ["--backend", name]
        for name in ("none", "carat", "paging", "mmp", "dvm", "toast", "bounds", "segments")
    },
    "caches": ["--set", "cache.model=on"],
    "fine": ["--backend", "mmp", "--set", "mmp.grain=fine"],
    "allocation": ["--set", "carat.regions=allocation"],
}


def timed(command: list[str], check: bool = True, given: bytes = b"") -> tuple[float, bytes]:
    started = time.perf_counter()
    output = subprocess.run(command, input=given, capture_output=True, check=check).stdout
    return time.perf_counter() - started, output


def warm_the_cache(run: list[str], args: list[str]) -> None:
    """A short run reaches the same functions, and optimises each at once, as a long one would."""
    smaller = [str(int(each) // 32) for each in args]
    subprocess.run(
        [*run, "--max-steps=100000000", "--set=machine.engine=native", "--", *smaller],
        capture_output=True,
        check=False,
    )


def source_of(name: str, folder: Path) -> tuple[Path, list[str]]:
    if name in WORKLOAD_SIZES:
        return programs.workloads()[name], [str(WORKLOAD_SIZES[name])]
    if name == "threads":
        return THREADS, []
    source = folder / f"{name}.c"
    source.write_text((KERNELS / source.name).read_text().replace(*KERNEL_SIZES[name]))
    return source, []


def measure(name: str, settings: list[str], folder: Path) -> dict[str, float]:
    """How many times as fast as Cachegrind each setting is."""
    source, args = source_of(name, folder)
    bitcode = folder / f"{name}.bc"
    machine_code, native, stats = folder / "native.o", folder / "native", folder / "stats.json"
    bitcode.write_bytes(compile_c(source, "1", ()).bitcode)
    only_codegen = "-O1", "-Xclang", "-disable-llvm-passes", "-g0", "-Wno-override-module"
    subprocess.run([ZIG, "clang", *only_codegen, "-c", bitcode, "-o", machine_code], check=True)
    subprocess.run(
        ["cc", "-no-pie", "-s", NATIVE_CALLS, machine_code, "-o", native, "-lm"], check=True
    )
    cachegrind = ["--tool=cachegrind", "--cache-sim=yes", f"--cachegrind-out-file={folder}/out"]
    baseline, expected = timed(["valgrind", *cachegrind, str(native), *args])
    print(f"{name:<10}{baseline:6.1f}s", end="", flush=True)
    ratios = {}
    for setting in settings:
        run = [*RUN, str(bitcode), *SETTINGS[setting]]
        warm_the_cache(run, args)
        command = [*run, "--stats", str(stats), "--", *args]
        seconds, output = timed(command)
        if output != expected:
            sys.exit(f"wrong output from {' '.join(command)}")
        if (count := json.loads(stats.read_text())["instructions"]) < LEAST_INSTRUCTIONS:
            sys.exit(f"{name} ran only {count} instructions")
        ratios[setting] = baseline / seconds
        print(f"{ratios[setting]:11.2f}", end="", flush=True)
    print()
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--settings", default=",".join(SETTINGS))
    parser.add_argument("--programs", default=",".join([*KERNEL_SIZES, *WORKLOAD_SIZES]))
    options = parser.parse_args()
    if not shutil.which("valgrind"):
        sys.exit("valgrind was not found")
    settings = options.settings.split(",")
    print(f"{'Cachegrind':>17}", *(f"{each:>10}" for each in settings))
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(name, settings, Path(folder)) for name in options.programs.split(",")]
        means = (geometric_mean(row[setting] for row in rows) for setting in settings)
        print(f"{'geometric mean':<17}", *(f"{each:10.2f}" for each in means))
        measure("threads", settings[:2], Path(folder))


if __name__ == "__main__":
    main()
