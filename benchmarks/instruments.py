"""What a profile and a trace of accesses cost: `python -m benchmarks.instruments`.

Each figure is a whole process's time, as a multiple of the plain run's, with the cache warm.
"""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from statistics import geometric_mean

from benchmarks.speed import RUN, SETTINGS, source_of, timed, warm_the_cache

PROGRAMS = ("fib", "matmul", "tree", "hospital", "churn", "bfs")
SCHEMES = ("carat", "paging", "mmp", "dvm", "bounds", "caches")
STEPS = "--max-steps=500000000"


def seconds(run: list[str], args: list[str]) -> float:
    warm_the_cache(run, args)
    return timed([*run, STEPS, "--", *args], check=False)[0]


def main() -> None:
    print(f"{'':<10}", *(f"{each:>8}" for each in (*SCHEMES, "trace")))
    profiles = []
    with tempfile.TemporaryDirectory() as folder:
        for name in PROGRAMS:
            source, args = source_of(name, Path(folder))
            row = []
            for scheme in SCHEMES:
                run = [*RUN, str(source), *SETTINGS[scheme]]
                row.append(seconds([*run, "--profile", os.devnull], args) / seconds(run, args))
            profiles += row
            run = [*RUN, str(source)]
            row.append(seconds([*run, "--accesses", os.devnull], args) / seconds(run, args))
            print(f"{name:<10}", *(f"{each:8.2f}" for each in row), flush=True)
    print(f"a profile: geometric mean {geometric_mean(profiles):.2f}, worst {max(profiles):.2f}")


if __name__ == "__main__":
    main()
