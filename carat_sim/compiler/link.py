"""Parse, verify and link with LLVM itself. The result is its canonical print of one module."""

from __future__ import annotations

import pickle
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from carat_sim.compiler import archive, cache, foreign
from carat_sim.compiler.archive import Member
from carat_sim.compiler.assembly import lower_assembly
from carat_sim.compiler.assignments import with_assignments
from carat_sim.compiler.pegs import with_pegs, without_pegs
from carat_sim.compiler.units import Unit
from carat_sim.errors import LoadError
from carat_sim.ir.module import RESERVED

_TRIPLE = "x86_64-unknown-linux-musl"
_LAYOUT = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
_KEEP_MAIN = """
declare i32 @main()
@llvm.used = appending global [1 x ptr] [ptr @main], section "llvm.metadata"
"""
_COMPOSITE_ALLOCA = re.compile(r"^  (%\S+) = alloca [\[%].*", re.MULTILINE)
_MOST_LOOPS_ROTATED = 500  # in one function
_CHILD = (
    "import sys; sys.path.insert(0, sys.argv[1]); from carat_sim.compiler import link; link.serve()"
)


def link(units: list[Unit], library: list[Member] | None) -> str:
    """With no library, the one unit is a whole program, and is only verified."""
    import llvmlite.binding as llvm  # slow to import, and a cached program never needs it

    if all(unit.is_clangs for unit in units):  # or reading them verifies them, at twice the cost
        llvm.set_option("", "-disable-auto-upgrade-debug-info")
    context = llvm.create_context()
    if library is None:
        whole = _parse(llvm, units[0], context)
        _require_main(whole, units)
        return str(whole)
    program = llvm.parse_assembly("", context)
    program.triple, program.data_layout = _TRIPLE, _LAYOUT
    for unit in units:
        _link_in(llvm, program, unit, context)
    _link_library(llvm, program, library, context)
    _require_main(program, units)
    keep = llvm.parse_assembly(_KEEP_MAIN, context)
    keep.triple, keep.data_layout = _TRIPLE, _LAYOUT
    program.link_in(keep)
    _run_passes(llvm, program, "internalize", "global_dead_code_eliminate")
    text = str(program)
    return text if (plain := lower_assembly(text)) == text else _reprinted(llvm, plain, context)


def link_library(wanted: list[str], library: list[Member]) -> str:
    """A library alone: the members that define these functions, and those that they need."""
    import llvmlite.binding as llvm

    context = llvm.create_context()
    module = llvm.parse_assembly("".join(f"declare void @{each}()\n" for each in wanted), context)
    module.triple, module.data_layout = _TRIPLE, _LAYOUT
    _link_library(llvm, module, library, context)
    return str(module)


def _link_library(llvm: Any, program: Any, library: list[Member], context: Any) -> None:
    """A member comes in only if it is the first to define something that is needed."""
    defined = {each.name for each in program.functions if not each.is_declaration}
    library = [each for each in library if not each.needs or each.needs in defined]
    built: dict[Member, archive.Built] = {}
    linked: set[Member] = set()
    while True:
        needed = _undefined(program)
        built |= archive.build([e for e in library if e not in built and e.may_define(needed)])
        wanted = []
        for member in filter(built.__contains__, library):
            if needed & built[member].defines and member not in linked:
                wanted.append(member)
            needed -= built[member].defines
        if not wanted:
            return
        for member in wanted:
            unit = Unit(member.source.name, built[member].bitcode, is_clangs=True)
            _link_in(llvm, program, unit, context)
        linked.update(wanted)


def _reprinted(llvm: Any, text: str, context: Any) -> str:
    return str(_parse(llvm, Unit("the program's inline assembly", text), context))


def _link_in(llvm: Any, program: Any, unit: Unit, context: Any) -> None:
    module = _parse(llvm, promoted(unit), context)
    try:
        program.link_in(module)
    except RuntimeError as error:
        raise LoadError(f"{unit.name} could not be linked: {str(error).strip()}") from None


def _undefined(program: Any) -> set[str]:
    return {
        e.name
        for e in (*program.functions, *program.global_variables)
        if e.is_declaration or e.linkage.name == "available_externally"
    }


def _require_main(program: Any, units: list[Unit]) -> None:
    if not any(each.name == "main" and not each.is_declaration for each in program.functions):
        raise LoadError(f"there is no main function in {', '.join(u.name for u in units)}")


def _parse(llvm: Any, unit: Unit, context: Any) -> Any:
    parse = llvm.parse_assembly if isinstance(unit.content, str) else llvm.parse_bitcode
    try:
        module = parse(unit.content, context)
        if not unit.is_clangs:
            module.verify()
    except RuntimeError as error:
        reason = str(error).replace("<string>", unit.name).strip()
        version = llvm.llvm_version_info[0]
        reason += foreign.about_version(
            reason + (unit.content if isinstance(unit.content, str) else ""), version
        )
        raise LoadError(f"{unit.name} is not IR that LLVM {version} accepts: {reason}") from None
    if not unit.is_clangs or module.triple != _TRIPLE:
        foreign.adapt(module, unit.name)
    module.triple, module.data_layout = _TRIPLE, _LAYOUT
    return module


def promoted(unit: Unit) -> Unit:
    """Kept in the cache, so that an edit does not repeat this for the files that are the same."""
    if not unit.promote:
        return unit
    key = cache.key("promote", unit.digest)
    if (bitcode := cache.read(key)) is None:
        import llvmlite.binding as llvm

        context = llvm.create_context()
        bitcode = _promote_scalars(llvm, _parse(llvm, unit, context), context).as_bitcode()
        cache.write(key, bitcode)
    return Unit(unit.name, bitcode, is_clangs=True)


def _promote_scalars(llvm: Any, module: Any, context: Any) -> Any:
    """SROA would also take arrays and structs apart, and drop their out-of-bounds accesses.

    A call makes each of them escape, and the reader ignores that call. Simplify-CFG is left out
    because it deletes stores through null and uninitialised pointers.
    """
    keep = f"@{RESERVED}keep"
    text = _COMPOSITE_ALLOCA.sub(rf"\g<0>\n  call void {keep}(ptr \1)", str(module))
    text = _in_each_function(with_pegs, with_assignments(text))
    text = _in_each_function(_spared_from_rotation, text)
    module = llvm.parse_assembly(f"{text}\ndeclare void {keep}(ptr)", context)
    _run_passes(llvm, module, "sroa", "loop_simplify", "loop_rotate")
    return llvm.parse_assembly(_in_each_function(without_pegs, str(module)), llvm.create_context())


def _in_each_function(change: Callable[[str], str], module: str) -> str:
    return "\ndefine ".join(map(change, module.split("\ndefine ")))


def _spared_from_rotation(function: str) -> str:
    """LLVM rotates each loop in time that grows with the function, unless it must stay small."""
    if function.count(", !llvm.loop ") <= _MOST_LOOPS_ROTATED:
        return function
    return re.sub(r" #\d+ ", r" minsize\g<0>", function, count=1)


def _run_passes(llvm: Any, module: Any, *names: str) -> None:
    # The pass builder wants a target machine, though these passes never consult it.
    llvm.initialize_all_targets()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine()
    manager = llvm.create_new_module_pass_manager()
    for name in names:
        getattr(manager, f"add_{name}_pass")()
    manager.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


def link_apart(units: list[Unit], library: list[Member] | None) -> str:
    """Link in a child process, because damaged input can crash LLVM."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", _CHILD, str(Path(__file__).parents[2])],
        input=pickle.dumps((units, library)),
        capture_output=True,
        check=False,
    )
    if done.returncode == 0:
        return done.stdout.decode()
    if done.returncode == LoadError.status:
        raise LoadError(done.stdout.decode())
    names = ", ".join(unit.name for unit in units)
    raise LoadError(f"LLVM crashed while reading {names}; the IR is damaged or nested too deeply")


def serve() -> None:
    """The child's side of `link_apart`."""
    try:
        sys.stdout.buffer.write(link(*pickle.load(sys.stdin.buffer)).encode())
    except LoadError as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(error.status)
