"""Sets carat-sim up in .venv and runs it, in the same way on Linux, macOS and Windows.

    python start.py               narrate one page move
    python start.py run prog.c    or any other command of carat-sim
    python start.py test          the linters, and then the tests
    python start.py lint          the linters alone
    python start.py setup [dev]   only make .venv, perhaps with an extra of pyproject.toml

Old versions of Python must be able to read this file, so that they can say that they are old.
"""

import hashlib
import os
import platform
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

OLDEST = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
LINTERS = (
    "ruff check .",
    "ruff format --check .",
    "mypy",
    "lint-imports",
    "python -m tests.lint_c",
)
CHECKS = {"lint": LINTERS, "test": (*LINTERS, "pytest -q -n auto")}


def check_host() -> None:
    if sys.version_info < OLDEST:
        sys.exit(
            f"carat-sim needs Python 3.11 or newer, and {sys.executable} is "
            f"{platform.python_version()}.\nInstall a newer one, and run start.py with that."
        )
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        sys.exit(
            "llvmlite, which carat-sim needs, has no build for Intel Macs: use the dev container "
            "(docs/hosts.md).\nOn Apple silicon, run start.py with an arm64 Python."
        )


def call(program: str, *arguments: str, folder: "Path | None" = None) -> None:
    """Run a program of .venv's, and stop if it fails."""
    with subprocess.Popen([str(BIN / program), *arguments], cwd=folder) as process:
        while process.returncode is None:
            with suppress(KeyboardInterrupt):  # it has had the Ctrl-C too, and decides what to do
                process.wait()
    if process.returncode:
        sys.exit(process.returncode)


def is_venv_usable() -> bool:
    """It may have been made by an old Python, or by one that has since been removed."""
    test = f"import sys; sys.exit(sys.version_info < {OLDEST})"
    try:
        return subprocess.call([str(BIN / "python"), "-c", test]) == 0
    except OSError:
        return False


def set_up(*extras: str) -> None:
    """A stamp for each extra says what it was installed from, and where."""
    wanted = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).digest()
    stamps = [VENV / f".{name}" for name in ("runtime", *extras)]
    is_usable = is_venv_usable()
    if is_usable and all(each.is_file() and each.read_bytes() == wanted for each in stamps):
        return
    print(f"Setting up {VENV}. This happens once.", file=sys.stderr)
    if not is_usable and subprocess.call([sys.executable, "-m", "venv", "--clear", str(VENV)]):
        sys.exit(f"{sys.executable} could not make {VENV}")
    if not any(BIN.glob("pip*")):
        call("python", "-m", "ensurepip")
    package = f".[{','.join(extras)}]" if extras else "."
    call("python", "-m", "pip", "install", "-q", "-e", package, folder=ROOT)
    for each in stamps:
        each.write_bytes(wanted)


def main(command: str = "demo", *arguments: str) -> None:
    check_host()
    if command == "setup":
        set_up(*arguments)
    elif command in CHECKS:
        if arguments:
            sys.exit(f"{command} takes no arguments; for some of the tests, run {BIN / 'pytest'}")
        set_up("dev")
        for line in CHECKS[command]:
            print(line, flush=True)
            call(*line.split(), folder=ROOT)
    else:
        set_up()
        call("carat-sim", command, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
