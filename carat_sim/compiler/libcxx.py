"""libc++ and libc++abi, from the sources that the `ziglang` package ships."""

from __future__ import annotations

from pathlib import Path

from carat_sim import programs
from carat_sim.compiler import clang
from carat_sim.compiler.archive import Member

_LIB = clang.ZIG_FOLDER / "lib"
# Each file, in the order of linking, with a pattern for the mangled names that it defines. One
# that has no pattern is quick to build, and is built for any C++ program.
_LIBCXX = r"""
locale                locale|codecvt|ctype|collate|messages|money|num_get|num_put|numpunct|time_get|time_put|_utf8|__check_grouping|__cloc|__do_nothing
ios.instantiations    basic_\w*(stream|buf|ios)
charconv              to_chars|from_chars|__itoa
iostream              3__1\d+w?c(in|out|err|log)|ios_base4Init|DoIOSInit|__start_std_streams
ios                   ios_base|iostream_category
string                basic_string|3__1\dsto|to_w?string|3__1pl
algorithm             __sort
chrono                3__16chrono
future                future|promise|__assoc_sub_state
thread                3__16thread|this_thread|__thread_
any                   bad_any_cast
atomic                atomic_
barrier               barrier_algorithm
bind                  placeholders
call_once             __call_once
condition_variable    condition_variable
condition_variable_destructor  condition_variable
error_category        error_category
exception
expected              bad_expected_access
filesystem/directory_entry     directory_entry
filesystem/directory_iterator  directory_iterator|__dir_stream
filesystem/filesystem_clock    _FilesystemClock
filesystem/filesystem_error    filesystem_error
filesystem/operations          4__fs10filesystem\d+__(?!hash)
filesystem/path                4__fs10filesystem(4path|10hash_value)
functional            __hash_memory|bad_function_call
hash                  __next_prime
memory                __shared_(weak_)?count|_sp_mut|3__15align|bad_weak_ptr
memory_resource       3pmr
mutex                 3__1\d+(recursive_)?(timed_)?mutex
mutex_destructor      3__15mutex
new_helpers
optional              bad_optional_access
ostream               __get_ostream_file
print                 __is_posix_terminal
random                random_device
random_shuffle        __rs_
regex                 regex_error|__get_classname|__get_collation_name|__match_any_but_newline
shared_mutex          shared_(timed_)?mutex
stdexcept
system_error          system_error|error_code|error_condition|_category|__do_message
valarray              valarray|gslice
variant               bad_variant_access
vector                __vector_base_common
verbose_abort
ryu/d2fixed           _buffered_n|__append_n
ryu/d2s               _buffered_n
ryu/f2s               _buffered_n
"""  # noqa: E501
_LIBCXXABI = """
cxa_demangle          __cxa_demangle
abort_message
cxa_aux_runtime
cxa_default_handlers
cxa_exception
cxa_exception_storage
cxa_guard             __cxa_guard
cxa_handlers
cxa_thread_atexit     __cxa_thread_atexit
cxa_vector            __cxa_vec_
cxa_virtual
fallback_malloc
private_typeinfo
stdlib_exception
stdlib_stdexcept
stdlib_typeinfo
"""
_FLAGS = (
    *clang.HIDE_PATHS, "-std=c++23", "-gline-tables-only", "-w", "-DNDEBUG",
    "-D_LIBCPP_BUILDING_LIBRARY", "-DLIBCXX_BUILDING_LIBCXXABI", "-D_LIBCPP_USING_GETENTROPY",
    "-DLIBC_NAMESPACE=__llvm_libc_common_utils", "-DLIBCXXABI_SILENT_TERMINATE",
    *(f"-I{_LIB / folder}" for folder in ("libcxx/src", "libcxx/libc", "libcxxabi/src")),
)  # fmt: skip


def _member(source: Path, pattern: str = "") -> Member:
    is_abi = not source.is_relative_to(_LIB / "libcxx")
    extra = ["-D_LIBCXXABI_BUILDING_LIBRARY"] if is_abi else []
    if source.stem == "random":
        extra.append("-includeunistd.h")
    return Member(source, (*_FLAGS, *extra), pattern)


def replacements() -> list[Member]:
    """They come before the C library's members, and take the place of some of its functions."""
    return [_member(programs.LIBRARY / "cxx" / "thread_exit.cpp", "^pthread_(exit|cancel)$")]


def members() -> list[Member]:
    found = [_member(programs.LIBRARY / "cxx" / "runtime.cpp")]
    for folder, table in (("libcxx", _LIBCXX), ("libcxxabi", _LIBCXXABI)):
        for name, *pattern in map(str.split, table.strip().splitlines()):
            found.append(_member(_LIB / folder / "src" / f"{name}.cpp", *pattern))
    return found
