"""The mechanisms that are written in C. `c.NAME` is any function or constant of theirs.

The bundled clang compiles every C file of this package on first use, and the result is cached.
cffi reads the structs from that same source, so each is declared only once.
"""

from __future__ import annotations

import contextlib
import hashlib
import io
import pickle
import re
import subprocess
import sys
import tempfile
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from carat_sim.compiler import cache as disk
from carat_sim.compiler.clang import ZIG, ZIG_FOLDER
from carat_sim.errors import LoadError
from carat_sim.machine import jit, pointers
from carat_sim.machine.chunks import CHUNK

PACKAGE = Path(__file__).parent.parent
BOOT_SECONDS = 1_600_000_000  # what the wall clock reads when a run starts
TABLE = "mechanism_table"  # it has the address of each function
_FOLDERS = ("machine", "runtime", "protection", "kernel", "libc")
_SHARED = ("PAGE", "SWAPPED", "FIRST_ADDRESS", "GRAIN", "NEGATED", "TAG_SHIFT", "ENTRY_SIZE")
_CONSTANTS = {name: getattr(pointers, name) for name in _SHARED}
_CONSTANTS |= {"CHUNK": CHUNK, "BOOT_SECONDS": BOOT_SECONDS}
FLAGS = (
    "-std=gnu17", "-fno-strict-aliasing", "-fwrapv",
    f"-I{PACKAGE}",
    *(f"-D{name}={value}ULL" for name, value in _CONSTANTS.items()),
)  # fmt: skip
_TYPE = re.compile(r"^(?:typedef|enum)\b(?:[^;{]*;|[^\n]*;|.*?^\}[^;]*;)", re.M | re.S)
_FUNCTION = re.compile(r"^ *(?!static)(\w[\w *]*?)(\w+)(\([^(){};]*\)) \{", re.M)
_SHORTCUT = re.compile(r"^define .*?@(\w+)\(.*?^\}", re.M | re.S)
_EXPORTED = re.compile(r"^define (?!internal).*?@(\w+)\(", re.M)
_HOST_ONLY = re.compile(r" #\d+|, ![\w.]+ !\d+| dso_local| local_unnamed_addr")


class Built(NamedTuple):
    machine_code: bytes
    declarations: str  # a Python module, which cffi wrote
    shortcuts: dict[str, str]  # the IR of each function that native code inlines, and their types
    places: dict[str, int]  # of each function, in the TABLE


def sources() -> list[Path]:
    return sorted(path for folder in _FOLDERS for path in (PACKAGE / folder).rglob("*.[ch]"))


def _digest(paths: list[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


@cache
def _version_of_c() -> str:
    llvm = str(jit.llvm().llvm_version_info)
    digest = _digest([*sources(), Path(__file__)])
    return disk.tool_key(digest, str(_CONSTANTS), llvm, *jit.host(), sys.version)


@cache
def version() -> str:
    """Changes with the C, the host, or anything that turns a function into native code."""
    return disk.key(_version_of_c(), _digest(sorted(Path(__file__).parent.rglob("*.py"))))


def _clang(*flags: str) -> str:
    """Compile all of the C as one file, so that a call from one to another can be inlined."""
    text = "".join(f'#include "{path.as_posix()}"\n' for path in sources() if path.suffix == ".c")
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "mechanisms.c"), Path(folder, "output")
        source.write_text(text, encoding="utf-8")
        headers = f"-isystem{ZIG_FOLDER / 'lib' / 'include'}"
        command = [ZIG, "clang", *FLAGS, "-nostdinc", headers, *flags, source, "-o", output]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        if done.returncode:
            raise LoadError(f"the simulator's own C did not compile:\n{done.stderr}")
        return output.read_text(encoding="utf-8")


def _declarations() -> str:
    import cffi

    text = _clang("-E", "-P", "-DDECLARING")
    functions = [
        f"typedef {result} (*function_{name}){parameters};"
        for result, name, parameters in _FUNCTION.findall(text)
    ]
    builder = cffi.FFI()
    builder.cdef("\n".join([*_TYPE.findall(text), *functions]))
    builder.set_source("mechanisms", None)
    with contextlib.redirect_stdout(io.StringIO()):
        builder.emit_python_code(module := io.StringIO())
    return module.getvalue()


def _build() -> Built:
    triple, processor, features = jit.host()
    target = ["-target-cpu", processor]
    for feature in filter(None, features.split(",")):
        target += "-target-feature", feature
    passed_on = [word for each in target for word in ("-Xclang", each)]
    # Most loops are over a few ways or words, where vectors only get in the way.
    optimising = "-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"
    ir = _clang(
        f"--target={triple}", *passed_on, *optimising, "-fno-stack-protector", "-S", "-emit-llvm"
    )
    shortcuts = {
        found[1]: _HOST_ONLY.sub("", found[0])
        for found in _SHORTCUT.finditer(ir)
        if found[1].endswith("_shortcut") or found[1].startswith("span_")
    }
    shortcuts[""] = "\n".join(re.findall(r"^%\S+ = type .*", ir, re.M))
    names = _EXPORTED.findall(ir)
    places = {name: place for place, name in enumerate(names)}
    ir += f"@{TABLE} = constant [{len(names)} x ptr] [{', '.join(f'ptr @{n}' for n in names)}]"
    machine_code = jit.target_machine(2).emit_object(jit.llvm().parse_assembly(ir))
    return Built(machine_code, _declarations(), shortcuts, places)


@cache
def built() -> Built:
    if saved := disk.read(_version_of_c()):
        return Built(*pickle.loads(saved))
    if sys.stderr and sys.stderr.isatty():
        print("Building the simulator's mechanisms. This happens once.", file=sys.stderr)
    fresh = _build()
    disk.write(_version_of_c(), pickle.dumps(tuple(fresh)))
    return fresh


class _Mechanisms:
    """Nothing is built or loaded until it is first used."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "ffi":
            jit.load(built().machine_code)
            exec(built().declarations, module := dict[str, Any]())
            value = module["ffi"]
        elif name.isupper():
            value = self.ffi.integer_const(name)
        else:
            value = self.ffi.cast(f"function_{name}", jit.address_of(name))
        setattr(self, name, value)
        return value


c = _Mechanisms()


@cache
def c_string(text: str) -> Any:
    """It lasts as long as the process does, so that state may point to it."""
    return c.ffi.new("char[]", text.encode(errors="replace"))


def text_of(string: Any) -> str:
    return str(c.ffi.string(string).decode())


def c_field(name: str) -> Any:
    """An attribute that reads a field of the struct that its object has as `raw`."""
    return property(attrgetter(f"raw.{name}"))
