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

MOST_STEPS = 1_000_000
_NATIVE_SECONDS = 1


def trial(seed: int) -> list[str]:
    """How it went at each level."""
    headers = Path(shutil.which("csmith") or "").parents[1] / "include" / "csmith"
    with tempfile.TemporaryDirectory() as folder:
        source, native = Path(folder, "random.c"), Path(folder, "native")
        subprocess.run(["csmith", "-s", str(seed), "-o", source], cwd=folder, check=True)
        subprocess.run(["cc", "-w", f"-I{headers}", source, "-o", native], check=True)
        try:
            expected = subprocess.run(
                [native], capture_output=True, timeout=_NATIVE_SECONDS, check=True
            )
        except subprocess.TimeoutExpired:
            return ["too long"] * 2
        outcomes = []
        for level in "g2":
            program = carat_sim.load(source, optimize=level, include=[headers], cflags=["-w"])
            config = carat_sim.Config(move_every=997, seed=seed, max_steps=MOST_STEPS)
            simulator = carat_sim.Simulator(program, config)
            is_same = (simulator.run(), simulator.output) == (0, expected.stdout)
            outcome = "same" if is_same else f"seed {seed} DIFFERS at -O{level}"
            outcomes.append("too long" if simulator.status == 124 else outcome)
        return outcomes


def main() -> int:
    if not shutil.which("csmith"):
        sys.exit("csmith was not found; install csmith and libcsmith-dev")
    seeds, tally = range(1, int(sys.argv[1]) + 1 if sys.argv[1:] else 301), Counter[str]()
    for seed, result in zip(seeds, run_jobs(trial, seeds), strict=True):
        tally.update([f"seed {seed}: {result.reason}"] if isinstance(result, Failure) else result)
    for outcome, runs in tally.most_common():
        print(f"{runs:>5}  {outcome}")
    return int(bool(tally.keys() - {"same", "too long"}))


if __name__ == "__main__":
    sys.exit(main())
