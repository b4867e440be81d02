"""The wait after an edit, beside rebuilding what changed with clang and running Cachegrind.

    python -m benchmarks.start_up [--rounds N] [FILE.c... [-- ARGS]]

With no files it generates a program of 16 files and 320 busy functions. Both sides compile with the
bundled clang at -O2 -g, on every core. It needs `valgrind`, and a native `cc` to link with.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from statistics import median

from carat_sim.compiler.clang import ZIG, ZIG_FOLDER

FILES, FUNCTIONS_IN_A_FILE, STATEMENTS_IN_A_FUNCTION = 16, 20, 12
RUN = [sys.executable, "-m", "frontends.cli", "run", "-O2"]
CASES = ("first run", "a later run", "after changing one line")

_HEADER = """#include <stdio.h>
#include <stdlib.h>
struct node { struct node *next; unsigned key, weight; };
extern unsigned table[1024];
"""
_STATEMENTS = (
    "sum += table[(i * {odd} + {small}) % 1024] ^ {large}u;",
    "if (sum & {small}) sum = sum * {odd} + node->key; else sum ^= node->weight + {large}u;",
    "table[(sum >> {shift}) % 1024] += i + {small};",
    "node->weight += sum % {odd}; node = node->next;",
    "sum = (sum << {shift} | sum >> (32 - {shift})) + {large}u;",
    "if (node->key % {odd} == 1) table[i % 1024] ^= sum;",
)
_MAIN = """unsigned table[1024];
int main(void) {{
    struct node *ring = calloc(64, sizeof *ring);
    for (unsigned i = 0; i < 64; i++)
        ring[i] = (struct node){{&ring[(i * 5 + 1) % 64], i, i * i}};
    unsigned sum = 0;
    for (int round = 0; round < 4; round++) {{
{calls}
    }}
    printf("%u\\n", sum);
}}
"""
# The line that an edit adds to: the brace that opens a function's body.
_OPENING = re.compile(r"^\w.*\) *\{$", re.MULTILINE)


def _function(name: str, random: Random) -> str:
    lines = [f"unsigned {name}(struct node *node, unsigned sum) {{"]
    lines.append("    for (unsigned i = 0; i < 1000; i++) {")
    for template in random.choices(_STATEMENTS, k=STATEMENTS_IN_A_FUNCTION):
        statement = template.format(
            odd=random.randrange(3, 99, 2),
            small=random.randrange(1, 64),
            large=random.randrange(1 << 32),
            shift=random.randrange(1, 22),
        )
        lines.append(f"        {statement}")
    return "\n".join([*lines, "    }", "    return sum;", "}", ""])


def generate(folder: Path) -> list[Path]:
    random = Random(1)
    names = [[f"work_{f}_{n}" for n in range(FUNCTIONS_IN_A_FILE)] for f in range(FILES)]
    every_name = [name for group in names for name in group]
    prototypes = "".join(f"unsigned {name}(struct node *, unsigned);\n" for name in every_name)
    (folder / "work.h").write_text(_HEADER + prototypes)
    calls = "\n".join(f"        sum = {name}(ring, sum);" for name in every_name)
    sources = [folder / f"part_{number}.c" for number in range(FILES)]
    for source, group in zip(sources, names, strict=True):
        functions = "".join(_function(name, random) for name in group)
        main = _MAIN.format(calls=calls) if source is sources[0] else ""
        source.write_text(f'#include "work.h"\n{functions}{main}')
    return sources


def edit(source: Path, number: int) -> None:
    """Give a function in the middle of a file a line more, with a new string and a new global."""
    text = source.read_text()
    openings = list(_OPENING.finditer(text))
    at = openings[len(openings) // 2].end()
    line = f'\n    {{ static const char *volatile note; note = "edit {number}"; }}'
    source.write_text(text[:at] + line + text[at:])


def theirs(sources: list[Path], changed: list[Path], args: list[str]) -> bytes:
    def build(source: Path) -> None:
        headers = f"-isystem{ZIG_FOLDER / 'lib' / 'include'}"
        output = source.with_suffix(".o")
        command = [ZIG, "clang", "-O2", "-gdwarf-4", "-w", headers, "-c", source, "-o", output]
        subprocess.run(list(map(str, command)), check=True)

    native = sources[0].with_name("native")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(build, changed))
    if changed:
        objects = [each.with_suffix(".o") for each in sources]
        subprocess.run(["cc", *objects, "-o", native, "-lm"], check=True)
    cachegrind = ["--tool=cachegrind", "--cache-sim=yes", f"--cachegrind-out-file={native}.out"]
    command = ["valgrind", *cachegrind, str(native), *args]
    return subprocess.run(command, capture_output=True, check=True).stdout


def ours(sources: list[Path], args: list[str], cache: Path) -> bytes:
    environment = {**os.environ, "CARAT_SIM_CACHE": str(cache)}
    command = [*RUN, *map(str, sources), "--", *args]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment).stdout


def timed(action: Callable[..., bytes], *arguments: object) -> tuple[float, bytes]:
    started = time.perf_counter()
    output = action(*arguments)
    return time.perf_counter() - started, output


def one_round(sources: list[Path], args: list[str], cache: Path) -> list[tuple[float, float]]:
    """Our seconds and theirs, for each case."""
    edited = sources[len(sources) // 2]
    seconds = []
    for case, changed in zip(CASES, (sources, [], [edited]), strict=True):
        if case == CASES[-1]:
            edit(edited, time.time_ns())
        their_seconds, expected = timed(theirs, sources, changed, args)
        our_seconds, output = timed(ours, sources, args, cache)
        if output != expected:
            sys.exit(f"wrong output, {case}")
        seconds.append((our_seconds, their_seconds))
    return seconds


def copied(files: list[Path], folder: Path) -> list[Path]:
    """With the headers beside them, since one will be edited."""
    for path in (*files, *files[0].parent.glob("*.h")):
        shutil.copy(path, folder)
    return [folder / path.name for path in files]


def main() -> None:
    own, _, guest = "\0".join(sys.argv[1:]).partition("\0--\0")
    args = guest.split("\0") if guest else []
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args(own.split("\0") if own else [])
    if not shutil.which("valgrind"):
        sys.exit("valgrind was not found")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        sources = copied(options.files, folder) if options.files else generate(folder)
        hello = folder / "hello.c"
        hello.write_text('#include <stdio.h>\nint main(void) { puts("hello"); }\n')
        installed = folder / "installed"
        print(f"hello, on a new installation: {timed(ours, [hello], [], installed)[0]:.2f} s")
        warm = median(timed(ours, [hello], [], installed)[0] for _ in range(9))
        print(f"hello, warm: {warm:.3f} s")
        caches = (shutil.copytree(installed, folder / f"cache{n}") for n in range(options.rounds))
        rounds = [one_round(sources, args, cache) for cache in caches]
    print(f"{'ours':>32}{'theirs':>10}{'times as fast':>15}")
    for case, pairs in zip(CASES, zip(*rounds, strict=True), strict=True):
        our_seconds, their_seconds = map(median, zip(*pairs, strict=True))
        ratio = their_seconds / our_seconds
        print(f"{case:<24}{our_seconds:6.2f} s{their_seconds:8.2f} s{ratio:15.2f}")


if __name__ == "__main__":
    main()
