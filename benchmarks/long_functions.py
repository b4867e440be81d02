"""How the time of each stage grows with a function's length.

    python -m benchmarks.long_functions [--lines 2000,20000] [--shapes A,B]

Times are this process's CPU seconds, so they leave out clang.
"""

from __future__ import annotations

import argparse
import gc
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import carat_sim
from carat_sim.machine.native import objects
from carat_sim.machine.native.objects import Version

_PROGRAM = """#include <stdlib.h>
int table[4096], count, *volatile pointer = table, {globals};
int main(int n, char **v) {{
    int *p = pointer, sum = 0;
    {opening}
{lines}
    {closing}
    return sum;
}}
"""
_GLOBALS = 100
_LOOP = "for (int k = 0; k < n; k++) {"
# A line, in which `{i}` is its number and `{g}` a global, and what goes before and after them all.
SHAPES = {
    "branches": ("if (p[n + {i}] > {i}) p[sum & 63] += {i}; else sum += p[n ^ {i}];", "", ""),
    "in-a-loop": ("if (p[k + {i}] > n) p[k] += {i}; else sum += {g};", _LOOP, "}"),
    "else-if": ("else if (p[n] == {i}) sum = p[n + {i}];", "if (n < 0) sum = 1;", ""),
    "switch": ("case {i}: sum += p[n + {i}]; break;", "switch (*p) {", "}"),
    "straight": ("sum += p[(n + {i}) & 1023] * {g}; {g} = sum;", "", ""),
    "loops": ("for (int k = 0; k < n; k++) p[k + {i}] += {g};", "", ""),
    "frees": ("if (p[{i}]) {{ free(v[n]); count++; }}", "count++;", "count++;"),
}  # fmt: skip


def source(shape: str, length: int) -> str:
    line, opening, closing = SHAPES[shape]
    lines = "\n".join(line.format(i=i, g=f"g{i % _GLOBALS}") for i in range(length))
    names = ", ".join(f"g{number}" for number in range(_GLOBALS))
    return _PROGRAM.format(globals=names, opening=opening, lines=lines, closing=closing)


def _seconds(action: Callable[[], object]) -> float:
    started = time.process_time()
    action()
    return time.process_time() - started


def measure(path: Path) -> dict[str, float]:
    loaded = []
    linking = _seconds(lambda: loaded.append(carat_sim.load(path)))
    code = carat_sim.Simulator(loaded[0])._kernel.names.codes[1]
    number = code.numbers["main"]
    return {
        "linking": linking,
        "passes": _seconds(lambda: code.pipeline.function("main")),
        "slots": _seconds(lambda: code.routine(number).live(0, False)),
        "native": _seconds(lambda: objects.build(code, number, Version.DRAFT)),
    }


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--lines", default="2000,20000")
    parser.add_argument("--shapes", default=",".join(SHAPES))
    options = parser.parse_args()
    gc.set_threshold(200_000)  # as the command does
    with tempfile.TemporaryDirectory() as folder:
        for shape in options.shapes.split(","):
            for length in map(int, options.lines.split(",")):
                path = Path(folder, f"{shape}-{length}.c")
                path.write_text(source(shape, length))
                times = (f"{stage} {seconds:5.2f}" for stage, seconds in measure(path).items())
                print(f"{shape:<10}{length:>6} lines: ", ", ".join(times), flush=True)


if __name__ == "__main__":
    main()
