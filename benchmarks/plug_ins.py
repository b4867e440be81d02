"""Plug-ins against the built-in schemes that do the same, as whole processes with the cache warm.

python -m benchmarks.plug_ins
"""

from __future__ import annotations

from pathlib import Path

from benchmarks.speed import RUN, timed

FOLDER = Path(__file__).with_name("plug_in")
CASES = (
    ("Walking", "paging", [str(FOLDER / "seldom.c")]),
    ("BaseAndBound", "segments", [str(FOLDER / "seldom.c")]),
    ("BaseAndBound", "segments", ["workload:stencil", "--", "2000000"]),
    ("BaseAndBound", "segments", ["workload:rbtree", "--", "400000"]),
)


def quickest(backend: str, program: list[str]) -> float:
    return min(timed([*RUN, "-O2", "--backend", backend, *program])[0] for _ in range(3))


def main() -> None:
    print(f"{'plug-in':>38}{'built-in':>10}{'ratio':>7}")
    for plug_in, built_in, program in CASES:
        ours, theirs = (
            quickest(f"{FOLDER / 'schemes.py'}:{plug_in}", program),
            quickest(built_in, program),
        )
        print(
            f"{plug_in:<14}{Path(program[0]).stem:<17}{ours:5.2f} s{theirs:8.2f} "
            f"s{ours / theirs:7.2f}"
        )


if __name__ == "__main__":
    main()
