"""A plug-in's C file, compiled and cached as the mechanisms are, and free to call any of them.

Each of its names gets a *tag* in front, made from its text, so that no two plug-ins can clash.
"""

from __future__ import annotations

import marshal
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from carat_sim.compiler import cache as disk
from carat_sim.errors import UsageError
from carat_sim.machine import building, mechanisms
from carat_sim.machine.building import DEFINITION, FILE_MARK, FUNCTION, HOST_ONLY

_NAME = re.compile(r"@([\w.$]+)")
_DATA = re.compile(r"^@([\w.$]+) = (?:[a-z_]+ )*?(constant|global) ", re.M)
_DECLARATION = re.compile(r"^declare .*?@([\w.$]+)\(.*", re.M)


class PlugIn(NamedTuple):
    tag: str
    ffi: Any  # it knows the plug-in's own structs


def load(path: Path, additions: Callable[[set[str]], str]) -> PlugIn:
    """`additions` is told which functions the file defines, and gives more C to follow it."""
    if not path.is_file():
        raise UsageError(f"cannot read {path}: no such file")
    flags = *mechanisms.FLAGS, *building.FREESTANDING, "-fno-stack-protector", "-Werror=return-type"
    text = f'#include "{path.absolute().as_posix()}"\n'
    declaring = FILE_MARK.sub("", building.clang(text, *flags, "-E", "-DDECLARING"))
    more = additions({name for _, name, _ in FUNCTION.findall(declaring)})
    tag = f"plug_in_{disk.tool_key(mechanisms.version_of_c(), declaring, more)[:16]}_"
    if tag not in mechanisms.plug_ins:
        if (saved := disk.read(tag)) is None:
            disk.write(tag, saved := marshal.dumps(_build(path, text + more, flags, tag)))
        mechanisms.load_plug_in(tag, saved)
    exec(mechanisms.plug_ins[tag].declarations, module := dict[str, Any]())
    return PlugIn(tag, module["ffi"])


def _build(path: Path, text: str, flags: tuple[str, ...], tag: str) -> tuple[Any, ...]:
    """The fields of a `Built`."""
    ir = building.clang(text, *flags, *building.for_this_host())
    declaring = FILE_MARK.sub("", building.clang(text, *flags, "-E", "-DDECLARING"))
    if variables := [name for name, kind in _DATA.findall(ir) if kind == "global"]:
        raise UsageError(
            f"{path.name} has the variable {variables[0]}, which a snapshot would miss: "
            "keep it in the struct that `own_state` makes"
        )
    outside = (name for name in _DECLARATION.findall(ir) if not name.startswith(("llvm.", "mem")))
    if unknown := [name for name in outside if not mechanisms.has_mechanism(name)]:
        raise UsageError(f"{path.name} calls {unknown[0]}, which the simulator does not have")
    ir = _tagged(ir, tag)
    defined = {found[1]: HOST_ONLY.sub("", found[0]) for found in DEFINITION.finditer(ir)}
    shortcuts = {name: each for name, each in defined.items() if name.endswith("_shortcut")}
    needs = {found[1]: HOST_ONLY.sub("", found[0]) for found in _DECLARATION.finditer(ir)}
    needs |= {name: f"@{name} = external constant i8" for name, _ in _DATA.findall(ir)}
    for name, each in defined.items():
        needs[name] = each.partition(" {\n")[0].replace("define", "declare", 1)
    signatures = {
        tag + name: f"{result} (*){parameters}"
        for result, name, parameters in FUNCTION.findall(declaring)
    }
    types = "".join(re.findall(r"^%\S+ = type .*\n", ir, re.M))
    try:
        declarations = building.declarations_in(declaring)
    except Exception as error:
        raise UsageError(f"cannot read the types in {path.name}: {error}") from None
    return [building.machine_code_of(ir)], {}, shortcuts, types, declarations, signatures, needs


def _tagged(ir: str, tag: str) -> str:
    """Even what is static becomes public, since a shortcut that uses it is inlined elsewhere."""
    own = {*DEFINITION.findall(ir), *(name for name, _ in _DATA.findall(ir))}
    ir = _NAME.sub(lambda found: f"@{tag}{found[1]}" if found[1] in own else found[0], ir)
    ir = re.sub(r"^define (?:internal|private) ", "define ", ir, flags=re.M)
    return re.sub(r"^(@\S+ = )(?:internal|private) ", r"\1", ir, flags=re.M)
