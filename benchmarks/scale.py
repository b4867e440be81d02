"""Time and memory at ten times the size, under `carat`: `python -m benchmarks.scale`."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed import KERNELS, RUN

HERE = Path(__file__).parent
SIZES = {
    HERE / "linked_list.c": 100_000,
    KERNELS / "realloc_by_one.c": 100_000,
    HERE / "many_threads.c": 400,
}
_FUNCTION = "int f{0}(int *a) {{ for (int i = 0; i < 3; i++) a[i] += {0}; return a[1]; }}\n"


def measured(command: list[str]) -> str:
    started = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    if sys.platform == "win32":
        status = child.wait()
        peak = 0
    else:
        _, status, usage = os.wait4(child.pid, 0)
        peak = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return f"{time.perf_counter() - started:7.3f} s {peak:4} MB"


def warm(command: list[str]) -> str:
    measured(command)
    return measured(command)


def many_functions(count: int) -> str:
    calls = "".join(f"f{number}(a);" for number in range(count))
    functions = "".join(map(_FUNCTION.format, range(count)))
    return f"{functions}int main() {{ int a[3] = {{0}}; {calls} }}"


def main() -> None:
    print(f"{'hello':<24}", warm([*RUN, "example:hello"]))
    with tempfile.TemporaryDirectory() as folder:
        native = str(Path(folder, "native"))
        for source, smaller in SIZES.items():
            subprocess.run(["cc", "-O1", "-pthread", source, "-o", native], check=True)
            for size in (str(smaller), str(10 * smaller)):
                ours, theirs = warm([*RUN, str(source), "--", size]), warm([native, size])
                print(f"{source.stem:<16}{size:>8} {ours}, natively {theirs}")
        for count in (200, 2000):
            (source := Path(folder, f"{count}.c")).write_text(many_functions(count))
            first, again = (measured([*RUN, str(source)]) for _ in range(2))
            print(f"{'functions':<16}{count:>8} {first}, and again {again}")


if __name__ == "__main__":
    main()
