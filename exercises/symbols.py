"""What a student's C file needs from outside, and how much it keeps in variables."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from carat_sim.compiler.clang import HIDE_PATHS, compile_c, confined_to


class Symbols(NamedTuple):
    undefined: set[str]
    variable_bytes: int


def _is_constant(variable: object) -> bool:
    return bool(re.match(r'@(?:"[^"]*"|\S+) = (\w+ )*?constant ', str(variable)))


@lru_cache(maxsize=1)
def symbols_of(source: Path) -> Symbols:
    import llvmlite.binding as llvm  # slow to import

    compiled = compile_c(source, "g", (*HIDE_PATHS, *confined_to(source.parent)))
    module = llvm.parse_bitcode(compiled.bitcode, llvm.create_context())
    values = [*module.functions, *module.global_variables]
    undefined = {e.name for e in values if e.is_declaration and not e.name.startswith("llvm.")}
    layout = llvm.create_target_data(module.data_layout)
    variables = (e for e in module.global_variables if not e.is_declaration)
    sizes = (layout.get_abi_size(e.global_value_type) for e in variables if not _is_constant(e))
    return Symbols(undefined, sum(sizes))
