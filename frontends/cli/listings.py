"""`carat-sim examples`, `backends` and `doctor`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Iterable

import carat_sim
from carat_sim import CaratSimError, Config, Simulator, files, programs
from carat_sim.compiler import cache, clang, signing
from carat_sim.config import Setting, choose, format_size
from carat_sim.schemes.registry import BACKENDS, installed
from carat_sim.simulator.setup import COMMON_SETTINGS


def add_example_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="print this example's source")


def examples(options: argparse.Namespace) -> int:
    bundled = programs.examples()
    if options.name:
        kind, _, name = options.name.rpartition(":")
        sources = programs.workloads() | ({} if kind.lower() == "workload" else bundled)
        name = choose("example", name, sorted(sources))
        print(sources[name].read_text(encoding="utf-8"), end="")
        return 0
    for name, path in bundled.items():
        print(f"{name:<12} {programs.summary(path)}")
    print(f"\nLarger, as workload:NAME with a size argument: {', '.join(programs.workloads())}.")
    print(
        "Run one with `carat-sim run example:NAME -- ARGS`; read it with `carat-sim examples NAME`."
    )
    return 0


def _print_settings(settings: Iterable[Setting]) -> None:
    for each in settings:
        choices = f" ({', '.join(each.choices)})" if each.choices else ""
        print(f"  {f'{each.key}={each.default}':<26} {each.help}{choices}")


def backends(options: argparse.Namespace) -> int:
    for backend in BACKENDS.values():
        print(f"{backend.name}: {backend.summary}. Moves by {backend.moves_by}.")
        _print_settings(backend.all_settings())
    for name in installed():
        print(f"{name}: a plug-in")
    print("every back end:")
    _print_settings(COMMON_SETTINGS)
    return 0


def version(package: str) -> str:
    from importlib import metadata  # slow to import, and no run needs it

    return metadata.version(package)


def _toolchain() -> str:
    import llvmlite.binding as llvm

    reader = llvm.llvm_version_info[0]
    writer = clang.version()
    found = f"llvmlite {version('llvmlite')} (LLVM {reader}), "
    found += f"ziglang {version('ziglang')} (clang {writer})"
    if int(writer.split(".")[0]) > reader:
        raise CaratSimError(f"{found}: this LLVM is too old to read what this clang writes")
    return found


def _cache() -> str:
    (folder := files.cache_folder()).mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise CaratSimError(f"{folder} is not writable; set CARAT_SIM_CACHE to a folder that is")
    return f"{folder}, up to {format_size(cache.limit())}"


def _keys() -> str:
    signing.require_cryptography()
    signing.trusted_keys()  # the user's own must be readable
    return f"cryptography {version('cryptography')}, {files.config_folder()}"


def _trial() -> str:
    program = carat_sim.load("example:list")
    still, moving = Simulator(program), Simulator(program, Config(move_every=10))
    if still.run() or moving.run() or still.output != moving.output:
        raise CaratSimError("example:list did not print the same with and without moves")
    return f"example:list printed the same after {moving.stats()['moves']['done']} moves"


def doctor(options: argparse.Namespace) -> int:
    checks: dict[str, Callable[[], str]] = {
        "carat-sim": lambda: f"{version('carat-sim')} on Python {sys.version.split()[0]}",
        "toolchain": _toolchain,
        "cache": _cache,
        "keys": _keys,
        "trial run": _trial,
    }
    failures = 0
    for name, check in checks.items():
        try:
            print(f"ok      {name}: {check()}")
        except Exception as error:  # whatever is wrong, saying so is this command's job
            print(f"FAILED  {name}: {error}")
            failures += 1
    return min(failures, 1)
