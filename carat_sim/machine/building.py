"""Compiling the mechanisms, with the bundled clang and llvmlite.

All of the C is read as one file, so that any call can be inlined. It is then cut into *parts*, a
folder each, which are optimised side by side. A part sees the others' functions, and may inline
them, but has machine code only for its own.
"""

from __future__ import annotations

import contextlib
import io
import re
import subprocess
from collections.abc import Callable
from functools import partial
from operator import call
from pathlib import Path
from types import CodeType
from typing import Any

from carat_sim.compiler.clang import ZIG, ZIG_FOLDER
from carat_sim.compiler.parallel import build_all
from carat_sim.errors import LoadError
from carat_sim.machine import jit

_TYPE = re.compile(r"^(?:typedef|enum)\b(?:[^;{]*;|[^\n]*;|.*?^\}[^;]*;)", re.M | re.S)
FUNCTION = re.compile(r"^ *(?!static)(\w[\w *]*?)(\w+)(\([^(){};]*\)) \{", re.M)
FILE_MARK = re.compile(r'^# \d+ "(.*)".*\n', re.M)
_MENTION = re.compile(r"@(\w+)")
DEFINITION = re.compile(r"^define .*?@(\w+)\(.*?^\}", re.M | re.S)
HOST_ONLY = re.compile(r" #\d+|, ![\w.]+ !\d+| dso_local| local_unnamed_addr")
_VARIABLE = re.compile(r"^(@\S+) = (?:internal |dso_local )*(global .*)", re.M)
_LONGEST_INLINED = 150  # in lines of unoptimised IR, unless it is always inlined
FREESTANDING = "-nostdinc", f"-isystem{ZIG_FOLDER / 'lib' / 'include'}", "-xc"
# Most loops are over a few ways or words, where vectors only get in the way.
_OPTIMISING = "-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"


def clang(text: str, *flags: str) -> str:
    done = subprocess.run(
        [str(ZIG), "clang", *flags, "-", "-o", "-"],
        input=text,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if done.returncode:
        raise LoadError(f"C for the simulator itself did not compile:\n{done.stderr}")
    return done.stdout


def for_this_host() -> list[str]:
    triple, processor, features = jit.host()
    target = ["-target-cpu", processor]
    for feature in filter(None, features.split(",")):
        target += "-target-feature", feature
    passed_on = [word for each in target for word in ("-Xclang", each)]
    return [f"--target={triple}", *passed_on, *_OPTIMISING, "-S", "-emit-llvm"]


def build(
    sources: list[Path], wanted: list[Path], flags: tuple[str, ...], table: str | None
) -> tuple[Any, ...]:
    """The fields of a `Built`, for the wanted files. Only one with a `table` has declarations."""
    text = "".join(f'#include "{path.as_posix()}"\n' for path in sources if path.suffix == ".c")
    flags = (*flags, *FREESTANDING)
    declaring = clang(text, *flags, "-E", "-DDECLARING")
    unoptimised = "-fno-stack-protector", "-Xclang", "-disable-llvm-passes"
    whole = clang(text, *flags, *for_this_host(), *unoptimised)
    folders = {each.parent for each in wanted}
    parts = [
        names for folder, names in _functions_by_folder(declaring).items() if folder in folders
    ]
    functions = [name for names in parts for name in names]

    texts = sorted(map(_Whole(whole).part, parts), key=len, reverse=True)
    jobs: list[Callable[[], Any]] = [partial(_compile, each) for each in texts]
    jobs.insert(0, lambda: table and declarations_in(FILE_MARK.sub("", declaring)))
    title = "Building the simulator's mechanisms, just this once"
    declarations, *compiled = build_all(call, jobs, title)

    machine_code = [each for each, _ in compiled]
    types = "".join(re.findall(r"^%\S+ = type .*\n", whole, re.M))
    if table:  # the variables go with it, so that all parts share them
        variables = "".join(f"{name} = {rest}\n" for name, rest in _VARIABLE.findall(whole))
        machine_code.append(machine_code_of(types + variables + _table_of(table, functions)))
    places = {name: place for place, name in enumerate(functions)}
    shortcuts = {name: ir for _, found in compiled for name, ir in found.items()}
    return machine_code, places, shortcuts, types, declarations


def _compile(part: str) -> tuple[bytes, dict[str, str]]:
    """One part's machine code, and its shortcuts."""
    ir = clang(part, "-xir", *for_this_host())
    shortcuts = {
        found[1]: HOST_ONLY.sub("", found[0])
        for found in DEFINITION.finditer(ir)
        if found[1].endswith("_shortcut") or found[1].startswith("span_")
    }
    return machine_code_of(ir), shortcuts


def machine_code_of(ir: str) -> bytes:
    target = jit.target_machine(2)
    with jit.llvm().create_context() as context, jit.llvm().parse_assembly(ir, context) as module:
        module.triple, module.data_layout = target.triple, str(target.target_data)
        return bytes(target.emit_object(module))


def _table_of(name: str, functions: list[str]) -> str:
    declared = "".join(f"declare void @{each}()\n" for each in functions)
    addresses = ", ".join(f"ptr @{each}" for each in functions)
    return f"{declared}@{name} = constant [{len(functions)} x ptr] [{addresses}]"


def _functions_by_folder(preprocessed: str) -> dict[Path, list[str]]:
    found: dict[Path, list[str]] = {}
    _, *pieces = FILE_MARK.split(preprocessed)
    for file, text in zip(pieces[::2], pieces[1::2], strict=True):
        for _, name, _ in FUNCTION.findall(text):
            found.setdefault(Path(file).parent, []).append(name)
    return found


class _Whole:
    """The IR of all of the C, before it is optimised."""

    def __init__(self, ir: str) -> None:
        self._functions = {found[1]: found[0] for found in DEFINITION.finditer(ir)}
        self._rest = _VARIABLE.sub(r"\1 = available_externally \2", DEFINITION.sub("", ir))
        self._always_inlined = set(re.findall(r"^attributes (#\d+) = .* alwaysinline ", ir, re.M))

    def part(self, names: list[str]) -> str:
        """With whatever its functions use, however indirectly."""
        chosen: dict[str, str] = {}
        pending = [*names, *_MENTION.findall(self._rest)]
        while pending:
            name = pending.pop()
            if name in self._functions and name not in chosen:
                text = self._functions[name]
                is_own = name in names or text.startswith("define internal")
                chosen[name] = text if is_own else self._borrowed(text)
                pending += _MENTION.findall(chosen[name])
        return "\n".join([self._rest, *(chosen[e] for e in self._functions if e in chosen)])

    def _borrowed(self, function: str) -> str:
        """LLVM may inline a function that is `available_externally`, and then drops it."""
        header, _, body = function.removeprefix("define ").partition(" {\n")
        if body.count("\n") < _LONGEST_INLINED or self._always_inlined & set(header.split()):
            return f"define available_externally {header} {{\n{body}"
        return f"declare {header}"


def declarations_in(text: str) -> CodeType:
    import cffi

    functions = [
        f"typedef {result} (*function_{name}){parameters};"
        for result, name, parameters in FUNCTION.findall(text)
    ]
    builder = cffi.FFI()
    builder.cdef("\n".join([*_TYPE.findall(text), *functions]))
    builder.set_source("mechanisms", None)
    with contextlib.redirect_stdout(io.StringIO()):
        builder.emit_python_code(module := io.StringIO())
    return compile(module.getvalue(), "<mechanisms>", "exec")
