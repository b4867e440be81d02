"""Programs that live in the library, against Cachegrind, at -O2 with our cache warm.

    python -m benchmarks.library_calls

It needs `valgrind`, and native `cc` and `c++`.
"""

from __future__ import annotations

import tempfile
from pathlib import Path
from statistics import geometric_mean

from benchmarks.speed import RUN, timed

INPUT = "".join(f"{number} and the rest of a line\n" for number in range(1_000_000)).encode()


def measure(source: Path, native: Path) -> float:
    given = INPUT if source.stem == "input" else b""
    timed(["cc" if source.suffix == ".c" else "c++", "-O2", str(source), "-o", str(native)])
    cachegrind = ["--tool=cachegrind", "--cache-sim=yes", f"--cachegrind-out-file={native}.out"]
    theirs, expected = timed(["valgrind", *cachegrind, str(native)], given=given)
    timed([*RUN, "-O2", str(source)], given=given)
    ours, output = timed([*RUN, "-O2", str(source)], given=given)
    if output != expected:
        raise SystemExit(f"wrong output from {source.name}")
    print(f"{source.stem:<12}{ours:6.2f} s{theirs:8.2f} s{theirs / ours:15.2f}")
    return theirs / ours


def main() -> None:
    print(f"{'ours':>20}{'theirs':>10}{'times as fast':>15}")
    with tempfile.TemporaryDirectory() as folder:
        sources = sorted(Path(__file__).with_name("library").iterdir())
        ratios = [measure(source, Path(folder, "native")) for source in sources]
    print(f"{'geometric mean':<30}{geometric_mean(ratios):15.2f}")


if __name__ == "__main__":
    main()
