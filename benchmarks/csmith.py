"""Random programs against their native output, with moves on: `make csmith`.

It needs Csmith (Debian's csmith and libcsmith-dev) and a native `cc`.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import carat_sim
from carat_sim.experiments.jobs import Failure, run_jobs

INTERVALS = (997, 99_991, 9_999_991)  # between moves; a long run is tried again with the next
MOST_MOVES = 1000
_NATIVE_SECONDS = 1  # many of Csmith's programs never end


def trial(seed: int) -> str:
    headers = Path(shutil.which("csmith") or "").parents[1] / "include" / "csmith"
    level = "g2"[seed % 2]
    with tempfile.TemporaryDirectory() as folder:
        source, native = Path(folder, "random.c"), Path(folder, "native")
        subprocess.run(["csmith", "-s", str(seed), "-o", source], cwd=folder, check=True)
        subprocess.run(["cc", "-w", f"-I{headers}", source, "-o", native], check=True)
        try:
            expected = subprocess.run(
                [native], capture_output=True, timeout=_NATIVE_SECONDS, check=True
            )
        except subprocess.TimeoutExpired:
            return "too long natively"
        program = carat_sim.load(source, optimize=level, include=[headers], cflags=["-w"])
    for interval in INTERVALS:
        config = carat_sim.Config(move_every=interval, seed=seed, max_steps=MOST_MOVES * interval)
        simulator = carat_sim.Simulator(program, config)
        if simulator.run() != 124:
            break
    is_same = (simulator.status, simulator.output) == (0, expected.stdout)
    if is_same and simulator.findings:  # Csmith's programs have no memory errors
        return f"seed {seed}: {simulator.findings[0].message}"
    return "same" if is_same else f"seed {seed} DIFFERS at -O{level}"


def main() -> int:
    if not shutil.which("csmith"):
        sys.exit("csmith was not found; install csmith and libcsmith-dev")
    seeds = range(1, int(sys.argv[1]) + 1 if sys.argv[1:] else 1001)
    tally = Counter[str]()
    for seed, result in zip(seeds, run_jobs(trial, seeds), strict=True):
        tally[f"seed {seed}: {result.reason}" if isinstance(result, Failure) else result] += 1
    for outcome, runs in tally.most_common():
        print(f"{runs:>5}  {outcome}")
    return int(bool(tally.keys() - {"same", "too long natively"}))


if __name__ == "__main__":
    sys.exit(main())
