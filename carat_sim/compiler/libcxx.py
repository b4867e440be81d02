"""libc++ and libc++abi, built on first use from the sources that the `ziglang` package ships.

Each file is a cache entry of its own, written atomically. So an interrupted build goes on from
where it stopped, and two at once only repeat some work.
"""

from __future__ import annotations

import os
import sys
from functools import cache
from pathlib import Path

from carat_sim import programs
from carat_sim.compiler import clang
from carat_sim.compiler.link import Unit

_LIB = clang.ZIG_FOLDER / "lib"
_LIBCXX = """locale ios.instantiations charconv iostream ios string algorithm chrono future thread
any atomic barrier bind call_once condition_variable condition_variable_destructor error_category
exception expected fstream functional hash memory memory_resource mutex mutex_destructor new_handler
new_helpers optional ostream print random random_shuffle regex shared_mutex stdexcept system_error
typeinfo valarray variant vector verbose_abort ryu/d2fixed ryu/d2s ryu/f2s"""
_LIBCXXABI = """cxa_demangle abort_message cxa_aux_runtime cxa_default_handlers cxa_exception
cxa_exception_storage cxa_guard cxa_handlers cxa_thread_atexit cxa_vector cxa_virtual
fallback_malloc private_typeinfo stdlib_exception stdlib_stdexcept stdlib_typeinfo"""
_FLAGS = (
    *clang.HIDE_PATHS, "-std=c++23", "-gline-tables-only", "-w", "-DNDEBUG",
    "-D_LIBCPP_BUILDING_LIBRARY", "-DLIBCXX_BUILDING_LIBCXXABI", "-D_LIBCPP_USING_GETENTROPY",
    "-DLIBC_NAMESPACE=__llvm_libc_common_utils", "-DLIBCXXABI_SILENT_TERMINATE",
    *(f"-I{_LIB / folder}" for folder in ("libcxx/src", "libcxx/libc", "libcxxabi/src")),
)  # fmt: skip


def _flags(source: Path) -> tuple[str, ...]:
    is_abi = not source.is_relative_to(_LIB / "libcxx")
    extra = ["-D_LIBCXXABI_BUILDING_LIBRARY"] if is_abi else []
    if source.stem == "random":
        extra.append("-includeunistd.h")
    return (*_FLAGS, *extra)


@cache
def units() -> list[Unit]:
    sources = [
        programs.LIBRARY / "cxx" / "runtime.cpp",
        *(_LIB / "libcxx" / "src" / f"{name}.cpp" for name in _LIBCXX.split()),
        *(_LIB / "libcxxabi" / "src" / f"{name}.cpp" for name in _LIBCXXABI.split()),
    ]
    if missing := [each for each in sources if not clang.is_cached(each, "1", _flags(each))]:
        _build(missing)
    return [Unit(e.name, clang.compile_c(e, "1", _flags(e)).bitcode) for e in sources]


def _build(sources: list[Path]) -> None:
    from concurrent.futures import ThreadPoolExecutor  # these are slow to import

    from rich.console import Console
    from rich.progress import track

    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        built = pool.map(lambda source: clang.compile_c(source, "1", _flags(source)), sources)
        console = Console(stderr=True)
        is_hidden = not sys.stderr.isatty()
        title = "Building the C++ library, just this once"
        list(track(built, title, len(sources), console=console, transient=True, disable=is_hidden))
    finally:
        pool.shutdown(cancel_futures=True)
