"""Run clang-format and clang-tidy on the C that is held to them: `python -m tests.lint_c`."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from carat_sim import programs
from carat_sim.compiler import shared_library
from carat_sim.compiler.clang import ZIG_FOLDER
from carat_sim.machine import mechanisms

TOOLS = Path(sys.executable).parent
ROOT = Path(__file__).parent.parent
# Guest C that is not listed here is older than these checks, or is wrong on purpose.
GUESTS = {
    "benchmarks": "* library/* plug_in/*",
    "carat_sim/programs/bin": "*",
    "carat_sim/programs/examples": "allocator belady dirty fork garbage holes mountain popular reach thrash "
    "uthreads",
    "carat_sim/programs/library": "calendar cancellation commands contexts environment files "
    "glibc lock_attributes parse_time scheduling threads_with_attributes timers users "
    "own_malloc/* processes shared_memory signals",
    "carat_sim/programs/library/shared": "*",
    "carat_sim/programs/probes": "*",
    "carat_sim/programs/workloads": "[!r]*",
    "docs/book/programs": "bump bytes chain copies fits lazy mapped matrix scatter sums tiny transfer twins where",
    "exercises/labs": "collect/* demand/* segment/* malloc/* persist/driver profile/* repair/driver replace/*",
    "solutions": "demand malloc profile",
    "tests/programs": "assigned_in_conditions file_calls",
    "tests/programs/correct": "*",
    "tests/programs/libc": "hot_calls hot_jumps",
    "tests/programs/shared_library": "*",
    "tests/programs/shell": "*",
    "tests/programs/system": "*",
    "tests/programs/threads": "contention",
}
WRONG_ON_PURPOSE = ("tests/programs/errors/*.c*", "docs/book/programs/*.c")
HEADERS = (
    "include",
    "libc/include/x86_64-linux-musl",
    "libc/include/generic-musl",
    "libc/include/any-linux-any",
)


def tidy(source):
    headers = (
        "-nostdinc",
        f"-isystem{programs.INCLUDE}",
        f"-I{ROOT / 'exercises' / 'labs' / source.stem}",  # a solution includes its lab's header
        *(f"-isystem{ZIG_FOLDER / 'lib' / each}" for each in HEADERS),
    )
    flags = (
        mechanisms.FLAGS
        if source in mechanisms.sources() or "hardware/" in source.read_text()
        else ()
    )
    if source.parent.name == "shared":
        flags = shared_library.FLAGS
    command = [TOOLS / "clang-tidy", "--quiet", source, "--", *flags, *headers]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    print(done.stdout, end="")
    return done.returncode


def main():
    guests = (
        path
        for folder, names in GUESTS.items()
        for name in names.split()
        for path in sorted((ROOT / folder).glob(f"{name}.c"))
    )
    sources = [*mechanisms.sources(), *guests]
    wrong = (path for each in WRONG_ON_PURPOSE for path in sorted(ROOT.glob(each)))
    command = [TOOLS / "clang-format", "--dry-run", "-Werror", *sources, *wrong]
    layout = subprocess.run(command, check=False)
    with ThreadPoolExecutor() as pool:
        failures = sum(pool.map(tidy, [each for each in sources if each.suffix == ".c"]))
    return bool(layout.returncode or failures)


if __name__ == "__main__":
    sys.exit(main())
