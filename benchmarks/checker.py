"""The memory checker beside Memcheck and AddressSanitizer: what each finds, and how fast.

    python -m benchmarks.checker [finds] [speed]

It needs `valgrind`, and native `cc` and `c++`. Everything is built at -O0 for them, and -Og for us.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import geometric_mean

import carat_sim
from benchmarks.speed import NATIVE_CALLS, RUN, WORKLOAD_SIZES, timed
from carat_sim import programs
from carat_sim.experiments.jobs import Failure, run_jobs

ERRORS = Path(__file__).parent.parent / "tests" / "programs" / "errors"
MEMCHECK = ["valgrind", "-q", "--leak-check=full", "--errors-for-leak-kinds=definite,indirect"]
TOOLS = ("programs", "carat-sim", "Memcheck", "AddressSanitizer")
_PART = 16  # of the sizes that `benchmarks.speed` uses


def build(source: Path, native: Path, *flags: str) -> None:
    compiler = "cc" if source.suffix == ".c" else "c++"
    command = [compiler, "-O0", "-g", "-w", *flags, str(source), "-o", str(native), "-lm"]
    subprocess.run(command, check=True)


def complains(command: list[str], pattern: bytes) -> bool:
    try:
        done = subprocess.run(command, input=b"", capture_output=True, timeout=20, check=False)
    except subprocess.TimeoutExpired as late:
        return bool(re.search(pattern, late.stderr or b""))
    return bool(re.search(pattern, done.stderr))


def finders_of(source: Path) -> tuple[str, list[bool]]:
    """Its kind of bug, and who finds it. Any report will do for theirs, but ours must be right."""
    kind, line = re.findall(r"expect: (\S+) at line (\d+)", source.read_text())[0]
    simulator = carat_sim.Simulator(carat_sim.load(source), carat_sim.Config(max_steps=200_000))
    simulator.run()
    ours = (kind, int(line)) in [(each.kind, each.line) for each in simulator.findings]
    with tempfile.TemporaryDirectory() as folder:
        build(source, native := Path(folder, "native"))
        memcheck = complains([*MEMCHECK, str(native)], rb"(?m)^==\d+== (?!Process|Stack| )\S")
        build(source, native, "-fsanitize=address")
        with_returns = ["env", "ASAN_OPTIONS=detect_stack_use_after_return=1", str(native)]
        return kind, [True, ours, memcheck, complains(with_returns, rb"ERROR: \w+Sanitizer")]


def finds() -> None:
    totals: dict[str, Counter[str]] = {}
    for result in run_jobs(finders_of, sorted(ERRORS.iterdir())):
        if isinstance(result, Failure):
            sys.exit(result.reason)
        for kind in (result[0], "~all"):
            totals.setdefault(kind, Counter()).update(dict(zip(TOOLS, result[1], strict=True)))
    print(" " * 16, *(f"{each:>17}" for each in TOOLS))
    for kind, counts in sorted(totals.items()):
        print(f"{kind.lstrip('~'):<16}", *(f"{counts[each]:17d}" for each in TOOLS))


def speed() -> None:
    ratios = []
    print(f"{'ours':>18}{'Memcheck':>10}{'times as fast':>15}")
    with tempfile.TemporaryDirectory() as folder:
        for name, size in WORKLOAD_SIZES.items():
            source, argument = programs.workloads()[name], str(size // _PART)
            build(source, native := Path(folder, "native"), str(NATIVE_CALLS))
            theirs, expected = timed([*MEMCHECK, str(native), argument])
            command = [*RUN, str(source), "--set=check.memory=warn", "--", argument]
            timed(command)
            ours, output = timed(command)
            if output != expected:
                sys.exit(f"wrong output from {name}")
            ratios.append(theirs / ours)
            print(f"{name:<10}{ours:6.2f} s{theirs:8.2f} s{ratios[-1]:15.2f}", flush=True)
    print(f"{'geometric mean':<28}{geometric_mean(ratios):15.2f}")


if __name__ == "__main__":
    for each in sys.argv[1:] or ("finds", "speed"):
        {"finds": finds, "speed": speed}[each]()
