"""The timing model against this host: five ways of going through memory, at four sizes.

    python -m benchmarks.host_timing [KEY=VALUE ...]

It needs a native `cc`. The model is `paging` with the caches on, and any settings that are given.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from statistics import correlation, geometric_mean

import carat_sim
from carat_sim.config import format_size

SOURCE = Path(__file__).with_name("patterns.c")
PATTERNS = ("scan", "stride", "gather", "scatter", "chase")
SIZES = (16 << 10, 128 << 10, 4 << 20, 256 << 20)
ACCESSES, NATIVE_RUNS = 1 << 22, 3


def modelled(arguments: list[str], settings: dict[str, str]) -> float:
    """Cycles for each access."""
    config = carat_sim.Config(backend="paging", memory="1G", settings=settings)
    simulator = carat_sim.Simulator(carat_sim.load(SOURCE, optimize="2"), config, args=arguments)
    simulator.run()
    return float(simulator.stats("kernel")["cycles"]["total"] / ACCESSES)


def native(program: Path, arguments: list[str]) -> float:
    """Nanoseconds for each access, in the quickest of a few runs."""
    runs = (subprocess.check_output([program, *arguments]) for _ in range(NATIVE_RUNS))
    return min(map(int, runs)) / ACCESSES


def ranks(values: list[float]) -> list[float]:
    ordered = sorted(values)
    return [ordered.index(each) + (ordered.count(each) - 1) / 2 for each in values]


def main() -> None:
    given = (each.partition("=") for each in sys.argv[1:])
    settings = {"cache.model": "on", **{key: value for key, _, value in given}}
    cycles, times, names = [], [], []
    print(f"{'cycles':>23}{'ns':>8}")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "native")
        subprocess.run(["cc", "-O2", SOURCE, "-o", program], check=True)
        for pattern, size in product(PATTERNS, SIZES):
            arguments = [pattern, str(size), str(ACCESSES)]
            names.append(f"{pattern} {format_size(size)}")
            cycles.append(modelled(arguments, settings))
            times.append(native(program, arguments))
            print(f"{names[-1]:<15}{cycles[-1]:8.1f}{times[-1]:8.2f}", flush=True)
    rates = [each / time for each, time in zip(cycles, times, strict=True)]
    usual = geometric_mean(rates)
    worst, name = max((max(e / usual, usual / e), n) for e, n in zip(rates, names, strict=True))
    print(f"rank correlation {correlation(ranks(cycles), ranks(times)):.2f}")
    print(
        f"{usual:.1f} cycles a nanosecond; the furthest from that is {name}, by {worst:.1f} times"
    )


if __name__ == "__main__":
    main()
