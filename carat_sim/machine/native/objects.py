"""Compiling a rewritten function, and keeping its machine code for later runs."""

from __future__ import annotations

import struct
from enum import Enum
from typing import Any, NamedTuple

from carat_sim.compiler import cache
from carat_sim.machine import jit
from carat_sim.machine.code import Code
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native.links import links_of

_HEADER = struct.Struct("<QQ")  # what comes before the machine code: a reach, and a length


class Version(Enum):
    DRAFT = "draft"  # many times quicker to compile than the next, and slower to run
    OPTIMISED = "fast"
    STEPWISE = "stepwise"  # a draft that can stop and start anywhere


class _Loaded(NamedTuple):
    entry: Any
    reach: int
    length: int  # in instructions


_loaded: dict[str, _Loaded] = {}  # by symbol. Every program in this process shares them


def _symbol(code: Code, number: int, version: Version) -> str:
    """It also names the object in the cache."""
    return f"{version.value}_{links_of(code, number).key}"


def _install(code: Code, number: int, version: Version, compiled: bytes) -> None:
    symbol = _symbol(code, number, version)
    if symbol not in _loaded:
        jit.load(compiled[_HEADER.size :])
        entry = c.ffi.cast("Entry", jit.address_of(symbol))
        _loaded[symbol] = _Loaded(entry, *_HEADER.unpack_from(compiled))
    entry, reach, _ = _loaded[symbol]
    described = code.table[number]
    if version is Version.STEPWISE:
        described.stepwise = entry
        return
    described.fast, described.reach = entry, reach
    code.compiled.add(number)
    described.is_draft = version is Version.DRAFT


def length_of_draft(code: Code, number: int) -> int:
    return _loaded[_symbol(code, number, Version.DRAFT)].length


def lacks(code: Code, number: int, version: Version) -> bool:
    """Whether the cache has neither this version nor the best."""
    return not any(cache.read(_symbol(code, number, each)) for each in (version, Version.OPTIMISED))


def load_cached(code: Code, number: int, version: Version) -> bool:
    symbol = _symbol(code, number, version)
    compiled = b"" if symbol in _loaded else cache.read(symbol)
    if compiled is not None:
        _install(code, number, version, compiled)
    return compiled is not None


def load_best(code: Code, number: int) -> bool:
    """From the cache: the best version of those that a function still lacks."""
    if number in code.compiled:
        return not code.table[number].stepwise and load_cached(code, number, Version.STEPWISE)
    return any(load_cached(code, number, each) for each in (Version.OPTIMISED, Version.DRAFT))


def compile_routine(code: Code, number: int, version: Version) -> None:
    if not load_cached(code, number, version):
        _install(code, number, version, build(code, number, version))


def build(code: Code, number: int, version: Version) -> bytes:
    from carat_sim.machine.native.function import FunctionRewriter  # a warm run compiles nothing

    routine, symbol = code.routine(number), _symbol(code, number, version)
    is_optimised = version is Version.OPTIMISED
    rewriter = FunctionRewriter(code, routine, version is Version.STEPWISE, not is_optimised)
    machine_code = _compile(rewriter.module(symbol), is_optimised)
    compiled = _HEADER.pack(routine.reach, len(routine.steps)) + machine_code
    if not code.pipeline.passes.optimiser:
        cache.write(symbol, compiled)
    return compiled


def _compile(text: str, is_optimised: bool) -> bytes:
    """These few passes do as well as all of -O2, on code that has been optimised once already."""
    llvm = jit.llvm()
    target = jit.target_machine(int(is_optimised))
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = target.triple, str(target.target_data)
        module.verify()
        if is_optimised:
            passes = llvm.create_new_module_pass_manager()
            passes.add_always_inliner_pass()
            passes.add_sroa_pass()
            passes.add_instruction_combine_pass()
            passes.add_jump_threading_pass()
            passes.add_simplify_cfg_pass()
            options = llvm.create_pipeline_tuning_options()
            passes.run(module, llvm.create_pass_builder(target, options))
        return bytes(target.emit_object(module))
