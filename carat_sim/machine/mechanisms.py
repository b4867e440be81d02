"""The mechanisms that are written in C. `c.NAME` is any function or constant of theirs.

`building.py` compiles the C files of this package on first use, and the result is cached.
cffi reads the structs from that same source, so each is declared only once.
"""

from __future__ import annotations

import marshal
import re
import sys
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from carat_sim.compiler import cache as disk
from carat_sim.machine import jit, pointers
from carat_sim.machine.chunks import CHUNK

PACKAGE = Path(__file__).parent.parent
BOOT_SECONDS = 1_600_000_000  # what the wall clock reads when a run starts
PLUG_IN = re.compile(r"plug_in_[0-9a-f]{16}_")  # what the names of a plug-in's C start with
TABLE = "mechanism_table"  # it has the address of each common function
_FOLDERS = ("machine", "runtime", "hardware", "kernel", "libc", "schemes")
_SHARED = (
    "PAGE", "SWAPPED", "FIRST_ADDRESS", "GRAIN", "NEGATED", "TAG_SHIFT", "ENTRY_SIZE",
    "LIBRARY_START", "FIRST_SYNONYM", "SYNONYMS_END",
)  # fmt: skip
_CONSTANTS = {name: getattr(pointers, name) for name in _SHARED}
_CONSTANTS |= {"CHUNK": CHUNK, "BOOT_SECONDS": BOOT_SECONDS}
FLAGS = (
    "-std=gnu17", "-fno-strict-aliasing", "-fwrapv",
    f"-I{PACKAGE}",
    *(f"-D{name}={value}ULL" for name, value in _CONSTANTS.items()),
)  # fmt: skip


class Built(NamedTuple):
    machine_code: list[bytes]
    places: dict[str, int]  # of each function, in the TABLE
    shortcuts: dict[str, str]  # the IR of each function that native code inlines
    types: str  # those that the shortcuts may use
    declarations: Any  # of all of the C, as the code of a Python module that cffi wrote
    signatures: dict[str, str] = {}  # noqa: RUF012 - of a plug-in's functions, in C
    needs: dict[str, str] = {}  # noqa: RUF012 - a declaration of each thing that its shortcuts name


def sources() -> list[Path]:
    return list(map(Path, disk.package_files(sorted(_FOLDERS), (".c", ".h"))))


@cache
def version_of_c() -> str:
    llvm = str(jit.llvm().llvm_version_info)
    paths = disk.package_files(_FOLDERS, (".c", ".h", "mechanisms.py", "building.py"))
    return disk.tool_key(disk.digest_of(paths), str(_CONSTANTS), llvm, *jit.host(), sys.version)


@cache
def version() -> str:
    """Changes with the C, the host, or anything that turns a function into native code."""
    return disk.key(version_of_c(), disk.digest_of(disk.package_files(["machine"], (".py",))))


def _is_common(folder: Path) -> bool:
    """Most users run only the default scheme for a long while, so the others can wait."""
    if folder.name == "translation":
        return False
    return folder.parent != PACKAGE / "schemes" or folder.name in ("none", "carat", "bounds")


@cache
def _loaded(is_common: bool) -> Built:
    key = disk.tool_key(version_of_c(), str(is_common))
    if (saved := disk.read(key)) is None:
        from carat_sim.machine import building  # only the first run needs it

        wanted = [each for each in sources() if _is_common(each.parent) == is_common]
        parts = building.build(sources(), wanted, FLAGS, TABLE if is_common else None)
        disk.write(key, saved := marshal.dumps(parts))
    built = Built(*marshal.loads(saved))
    jit.load(*built.machine_code)
    return built


def common() -> Built:
    return _loaded(True)


plug_ins: dict[str, Built] = {}  # those that are loaded, by what their names start with


def load_plug_in(tag: str, saved: bytes) -> None:
    built = plug_ins[tag] = Built(*marshal.loads(saved))
    for name in built.needs:
        if has_mechanism(name) and not name.startswith(tag):
            built_with(name)
    common()
    jit.load(*built.machine_code)


def built_with(function: str) -> Built:
    if not (found := PLUG_IN.match(function)):
        return common() if function in common().places else _loaded(False)
    if found[0] not in plug_ins:  # this is a worker, and the run has put it in the cache
        load_plug_in(found[0], disk.read(found[0]) or b"")
    return plug_ins[found[0]]


@cache
def has_mechanism(name: str) -> bool:
    if PLUG_IN.match(name):
        return name in built_with(name).signatures
    return f"function_{name}" in c.ffi.list_types()[0]


def type_of(function: str) -> Any:
    is_own = not PLUG_IN.match(function)
    return c.ffi.typeof(
        f"function_{function}" if is_own else built_with(function).signatures[function]
    )


class _Mechanisms:
    """Nothing is built or loaded until it is first used."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "ffi":
            exec(common().declarations, module := dict[str, Any]())
            value = module["ffi"]
            # cffi aborts if it meets a type again while making it. From this one, it never does.
            value.typeof("Cpu *")
        elif name.isupper():
            value = self.ffi.integer_const(name)
        else:
            type_ = type_of(name)
            built_with(name)
            value = self.ffi.cast(type_, jit.address_of(name))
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
