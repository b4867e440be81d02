"""Machine code for this host, through llvmlite. It stays loaded until the process ends."""

from __future__ import annotations

from ctypes import CFUNCTYPE, c_double
from functools import cache
from typing import Any


@cache
def llvm() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    return binding


@cache
def host() -> tuple[str, str, str]:
    """Its target triple, its processor, and that processor's features."""
    features = llvm().get_host_cpu_features().flatten()
    return llvm().get_process_triple(), llvm().get_host_cpu_name(), features


def new_target_machine(level: int) -> Any:
    triple, processor, features = host()
    target = llvm().Target.from_triple(triple)
    return target.create_target_machine(processor, features, level, jit=True)


target_machine = cache(new_target_machine)  # making one takes as long as a small draft


@cache
def _engine() -> Any:
    """It destroys the target machine that it is given, so it has its own."""
    return llvm().create_mcjit_compiler(llvm().parse_assembly(""), new_target_machine(0))


def load(*machine_code: bytes) -> None:
    """Link object files to each other, to those that came before, and to the host's C library."""
    for each in machine_code:
        _engine().add_object_file(llvm().ObjectFileRef.from_data(each))
    _engine().finalize_object()


def address_of(symbol: str) -> int:
    """Or 0, if it has not been loaded."""
    return int(_engine().get_function_address(symbol))


@cache
def address_of_data(symbol: str) -> int:
    return int(_engine().get_global_value_address(symbol))


@cache
def host_function(name: str, operands: int) -> Any:
    """One of libm's that takes doubles and gives one. Native code finds it in the same way."""
    _engine()
    prototype = CFUNCTYPE(c_double, *[c_double] * operands)
    return prototype(llvm().address_of_symbol(name))
