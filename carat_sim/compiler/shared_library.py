"""The shared library: musl's stdio and wide characters, as guest code that is no part of a program.

A program only declares `printf`. The loader finds it here, as a dynamic linker would in `libc.so`.
So a program's own IR, addresses and counts are the same whatever it calls.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from carat_sim import programs
from carat_sim.compiler import archive, cache, clang
from carat_sim.compiler.archive import Member
from carat_sim.compiler.program import Program

START = 7 << 60  # of its own memory: an address that no allocation can have

# A file of `programs/library/shared/`, with any flag after a space, and what it gives programs.
_EXPORTS = {
    "descriptors": """fputc putchar fputs puts fwrite fgetc getchar fflush flockfile ftrylockfile
        funlockfile""",
    "files": """fopen fdopen freopen tmpfile fclose fileno feof ferror clearerr setvbuf setbuf
        setbuffer setlinebuf fread fgets gets getdelim getline ungetc fseek fseeko ftell ftello
        rewind fgetpos fsetpos""",
    "printf": """printf fprintf dprintf sprintf snprintf asprintf vprintf vfprintf vdprintf vsprintf
        vsnprintf vasprintf perror""",
    "scanf": "scanf fscanf sscanf vscanf vfscanf vsscanf strtof strtod strtold atof",
    "numbers": "mbrtowc mbsinit wcrtomb wctomb",
    "memory_stream": "fmemopen",
    "growing_stream": "open_memstream",
    "growing_stream -DWIDE": "open_wmemstream",
    "cookie_stream": "fopencookie",
    "stored_programs": "vasprintf_wide",
    "wide_classes": """iswalnum iswalpha iswblank iswcntrl iswdigit iswgraph iswlower iswprint
        iswpunct iswspace iswupper iswxdigit towlower towupper""",
    "wide_input": """fgetwc getwc getwchar fgetws ungetwc fwide wscanf fwscanf swscanf vwscanf
        vfwscanf vswscanf wcstof wcstod wcstold wcstol wcstoll wcstoul wcstoull wcstoimax
        wcstoumax""",
    "wide_output": """fputwc putwc putwchar fputws wprintf fwprintf swprintf vwprintf vfwprintf
        vswprintf""",
    "wide_strings": """btowc wctob mblen mbrlen mbtowc mbstowcs mbsrtowcs mbsnrtowcs wcstombs
        wcsrtombs wcsnrtombs mbrtoc16 mbrtoc32 c16rtomb c32rtomb wcslen wcsnlen wcscpy wcpcpy
        wcsncpy wcscat wcsncat wcsdup wcscmp wcsncmp wcscoll wcscasecmp wcsncasecmp wcschr wcsrchr
        wcsstr wcsspn wcscspn wcspbrk wcstok wmemcpy wmemmove wmemset wmemchr wmemcmp""",
}
# What one file gives only to the others.
_INTERNAL = {
    "descriptors": "__standard __stream_of __uflow",
    "files": "__ofl_add",
    "scanf": "__floatscan __intscan",
    "numbers": "frexpl fmodl scalbn __fsmu8",
}
_FILE_OF = {name: file for file, names in _EXPORTS.items() for name in names.split()}
_OTHER_NAMES = {"putc": "fputc", "getc": "fgetc", "fopen64": "fopen"}
_PREFIXES = "__isoc99_", "__isoc23_", "__sim_"  # glibc's headers add two, and `own_malloc/` one
_MUSL = clang.ZIG_FOLDER / "lib" / "libc" / "musl"
FLAGS = (
    "-g0", "-O2", "-fno-inline-functions", "-w", "-fno-builtin", "-fno-strict-aliasing",
    f"-DLIBRARY_START={START}UL",
    *(f"-I{_MUSL / each}" for each in ("src", "src/internal", "arch/generic")),
)  # fmt: skip


def _meaning(name: str) -> str:
    for prefix in _PREFIXES:
        name = name.removeprefix(prefix)
    name = name.removesuffix("_unlocked")
    return _OTHER_NAMES.get(name, name)


def imports_of(declared: Iterable[str]) -> dict[str, str]:
    """Those of a program's declarations that are defined here, each with its name here."""
    return {name: _meaning(name) for name in declared if _meaning(name) in _FILE_OF}


def _member(file: str) -> Member:
    stem, *flags = file.split()
    names = f"{_EXPORTS[file]} {_INTERNAL.get(file, '')}".split()
    source = programs.LIBRARY / "shared" / f"{stem}.c"
    return Member(source, (*FLAGS, *flags), f"^({'|'.join(names)})$")


def providing(functions: Iterable[str]) -> Program:
    """As much of the library as these need."""
    return _linked(tuple(sorted({_FILE_OF[each] for each in functions})))


@lru_cache(maxsize=16)
def _linked(files: tuple[str, ...]) -> Program:
    key = cache.key("shared library", *files, archive.version())
    if not (text := cache.read(key)):
        from carat_sim.compiler.link import link_library  # a warm run needs no linker

        wanted = [_EXPORTS[each].split()[0] for each in files]
        cache.write(key, text := link_library(wanted, list(map(_member, _EXPORTS))).encode())
    return Program("libc", text.decode(), {})
