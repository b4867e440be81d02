"""Compiling a rewritten function, and keeping its machine code for later runs."""

from __future__ import annotations

import os
from enum import Enum
from functools import lru_cache
from hashlib import sha256

from carat_sim.compiler import cache
from carat_sim.machine import jit, mechanisms
from carat_sim.machine.code import Code
from carat_sim.machine.mechanisms import c
from carat_sim.machine.routine import Routine

_DRAFT_RUNS = 20_000  # times its own length, in instructions, before a draft is optimised


class Version(Enum):
    DRAFT = "draft"  # several times quicker to compile than the next, and slower to run
    OPTIMISED = "fast"
    STEPWISE = "stepwise"  # a draft that can stop and start anywhere


@lru_cache(maxsize=16)
def _fingerprint(code: Code) -> str:
    """Of everything that shapes a program's native code. What a plug-in will do cannot be known."""
    passes = code.pipeline.passes
    chosen = (
        passes.guards,
        sorted(passes.optimisations),
        passes.exact_tracking,
        passes.lowerings,
        passes.checks_objects,
    )
    plug_in = os.urandom(16) if passes.optimiser else None
    text = f"{mechanisms.version()} {chosen} {plug_in!r} {code.wiring} {code.program.ir}"
    return sha256(text.encode(errors="replace")).hexdigest()


def _symbol(code: Code, routine: Routine, version: Version) -> str:
    """It also names the object in the cache."""
    return f"{version.value}_{_fingerprint(code)[:40]}_{routine.number}"


def _install(code: Code, routine: Routine, version: Version, machine_code: bytes) -> None:
    symbol = _symbol(code, routine, version)
    described = code.table[routine.number]
    if not jit.address_of(symbol):
        jit.load(machine_code)
    entry = c.ffi.cast("Entry", jit.address_of(symbol))
    if version is Version.STEPWISE:
        described.stepwise = entry
        return
    described.fast = entry
    code.compiled.add(routine.number)
    samples = 1 + _DRAFT_RUNS * len(routine.steps) // c.SAMPLE_PERIOD
    described.samples_left = samples if version is Version.DRAFT else 0


def _load_cached(code: Code, routine: Routine, version: Version) -> bool:
    if machine_code := cache.read(_symbol(code, routine, version)):
        _install(code, routine, version, machine_code)
    return bool(machine_code)


def load_best(code: Code, routine: Routine) -> bool:
    """From the cache: the best version of those that a function still lacks."""
    if routine.number in code.compiled:
        return _load_cached(code, routine, Version.STEPWISE)
    return any(_load_cached(code, routine, each) for each in (Version.OPTIMISED, Version.DRAFT))


def compile_routine(code: Code, routine: Routine, version: Version) -> None:
    if _load_cached(code, routine, version):
        return
    from carat_sim.machine.native.function import FunctionRewriter  # most runs compile nothing

    symbol = _symbol(code, routine, version)
    is_optimised = version is Version.OPTIMISED
    rewriter = FunctionRewriter(code, routine, version is Version.STEPWISE, not is_optimised)
    machine_code = _compile(rewriter.module(symbol), is_optimised)
    if not code.pipeline.passes.optimiser:
        cache.write(symbol, machine_code)
    _install(code, routine, version, machine_code)


def _compile(text: str, is_optimised: bool) -> bytes:
    """These few passes do as well as all of -O2, on code that has been optimised once already."""
    llvm = jit.llvm()
    target = jit.target_machine(level=int(is_optimised))
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = target.triple, str(target.target_data)
        module.verify()
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        if is_optimised:
            passes.add_sroa_pass()
            passes.add_instruction_combine_pass()
            passes.add_jump_threading_pass()
            passes.add_simplify_cfg_pass()
        passes.run(module, llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options()))
        return bytes(target.emit_object(module))
