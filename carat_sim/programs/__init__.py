"""C that ships with the simulator: the guest header, part of the C library, and examples."""

from __future__ import annotations

from pathlib import Path

FOLDER = Path(__file__).parent
INCLUDE = FOLDER / "include"
LIBRARY = FOLDER / "library"
BIN = FOLDER / "bin"
COMMANDS = ("cat", "echo", "false", "grep", "head", "ls", "sh", "sleep", "sort", "true", "wc")


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted((FOLDER / "examples").glob("*.c"))}


def workloads() -> dict[str, Path]:
    return {path.stem: path for path in sorted((FOLDER / "workloads").glob("*.c"))}


def summary(example: Path) -> str:
    """The first line of an example's opening comment."""
    return example.read_text(encoding="utf-8").partition("\n")[0].strip("/* ")
