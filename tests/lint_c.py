"""Run clang-format and clang-tidy on the mechanisms and the benchmarks: `python -m tests.lint_c`."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from carat_sim.compiler.clang import ZIG_FOLDER
from carat_sim.machine import mechanisms

TOOLS = Path(sys.executable).parent
BENCHMARKS = sorted((Path(__file__).parent.parent / "benchmarks").glob("*.c"))
HEADERS = "include", "libc/include/x86_64-linux-musl", "libc/include/generic-musl"


def tidy(source):
    headers = "-nostdinc", *(f"-isystem{ZIG_FOLDER / 'lib' / each}" for each in HEADERS)
    command = [TOOLS / "clang-tidy", "--quiet", source, "--", *mechanisms.FLAGS, *headers]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    print(done.stdout, end="")
    return done.returncode


def main():
    sources = [*mechanisms.sources(), *BENCHMARKS]
    layout = subprocess.run([TOOLS / "clang-format", "--dry-run", "-Werror", *sources], check=False)
    with ThreadPoolExecutor() as pool:
        failures = sum(pool.map(tidy, [each for each in sources if each.suffix == ".c"]))
    return bool(layout.returncode or failures)


if __name__ == "__main__":
    sys.exit(main())
