"""C and C++ to bitcode, with the clang and the headers that the `ziglang` package brings."""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import ziglang

from carat_sim import programs
from carat_sim.compiler import cache
from carat_sim.compiler.program import LIBRARY_PREFIX
from carat_sim.errors import LoadError

ZIG_FOLDER = Path(ziglang.__file__).parent
ZIG = ZIG_FOLDER / "zig"
LEVELS = ("g", "0", "1", "2", "3")

_HEADERS = (
    "include",
    "libc/include/x86_64-linux-musl",
    "libc/include/generic-musl",
    "libc/include/x86-linux-any",
    "libc/include/any-linux-any",
)
# One target on every host, so that a program has the same IR everywhere.
_FLAGS = (
    "--target=x86_64-linux-musl", "-nostdinc", "-g", "-fno-pic", "-fno-discard-value-names",
    "-fno-stack-protector", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops",
    "-ffp-contract=off", "-fno-color-diagnostics", "-fno-crash-diagnostics",
    "-fdebug-compilation-dir=.",
    "-Xclang", "-fexperimental-assignment-tracking=disabled",
)  # fmt: skip
_CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++")
SUFFIXES = (".c", *_CPP_SUFFIXES)
_CPP_HEADERS = ("libcxx/include", "libcxxabi/include")
# libc++ has no configuration header here: `zig c++` passes these.
_LIBCPP = """ABI_VERSION=1 ABI_NAMESPACE=__1 HAS_THREADS=1 HAS_MONOTONIC_CLOCK HAS_TERMINAL
HAS_MUSL_LIBC=1 DISABLE_VISIBILITY_ANNOTATIONS HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0
HAS_FILESYSTEM=1 HAS_RANDOM_DEVICE HAS_LOCALIZATION HAS_UNICODE HAS_WIDE_CHARACTERS
HAS_NO_STD_MODULES PSTL_BACKEND_SERIAL HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE
ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE"""
_CPP_FLAGS = ("-std=gnu++20", "-D_GNU_SOURCE", *(f"-D_LIBCPP_{each}" for each in _LIBCPP.split()))
HIDE_PATHS = tuple(
    f"-fdebug-prefix-map={folder}={LIBRARY_PREFIX}"
    for folder in (programs.LIBRARY, programs.INCLUDE, ZIG_FOLDER)
)
_MOST_SECONDS = 300
_DEPENDENCY = re.compile(r"(?:\\[ #]|\S)+")
_SEARCH_FLAG = re.compile(r"\0(?:-I|-iquote|-isystem|-idirafter|--include-directory=?)\0?([^\0]+)")
_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_HAS_INCLUDE = re.compile(rb'__has_include\w*\s*\(\s*["<]([^">\0]+)')


@dataclass(frozen=True)
class Compiled:
    bitcode: bytes
    warnings: str


def is_cpp(source: Path) -> bool:
    return source.suffix.lower() in _CPP_SUFFIXES


def _command(source: Path, level: str, flags: tuple[str, ...]) -> tuple[list[str], str]:
    """And the key of its result in the cache."""
    headers = (*_CPP_HEADERS, *_HEADERS) if is_cpp(source) else _HEADERS
    language_flags = _CPP_FLAGS if is_cpp(source) else ()
    command = [
        str(ZIG), "clang", *_FLAGS, *language_flags,
        *(f"-isystem{ZIG_FOLDER / 'lib' / folder}" for folder in headers),
        f"-isystem{programs.INCLUDE}",
        *(("-O0", "-Xclang", "-disable-O0-optnone") if level == "g" else (f"-O{level}",)),
        *flags, "-c", "-emit-llvm", "-x", "c++" if is_cpp(source) else "c", _as_argument(source),
    ]  # fmt: skip
    is_anywhere = source.is_absolute() and (
        not flags or source.is_relative_to(ZIG_FOLDER) or source.is_relative_to(programs.LIBRARY)
    )
    where = "" if is_anywhere else str(Path.cwd())
    return command, cache.tool_key("compile", where, *command, *_folders_from_environment())


def confined_to(folder: Path) -> tuple[str, ...]:
    """Flags that hide every file from clang but those in a folder, and its own headers."""
    visible = (folder, ZIG_FOLDER / "lib", programs.INCLUDE)
    roots = [
        {"type": "directory-remap", "name": p, "external-contents": p} for p in map(str, visible)
    ]
    overlay = folder / ".overlay.json"
    overlay.write_text(
        json.dumps({"version": 0, "redirecting-with": "redirect-only", "roots": roots})
    )
    return "-ivfsoverlay", str(overlay), f"-ffile-prefix-map={folder}{os.sep}="


def _folders_from_environment() -> list[str]:
    lists = (os.environ[name] for name in _SEARCH_VARIABLES if name in os.environ)
    return [folder for each in lists for folder in each.split(os.pathsep)]


def _cached(key: str) -> Compiled | None:
    header, _, bitcode = (cache.read(key) or b"").partition(b"\n")
    inputs, warnings = json.loads(header) if header else (None, "")
    is_fresh = inputs is not None and inputs == _fingerprints(list(inputs))
    return Compiled(bitcode, warnings) if is_fresh else None


def is_cached(source: Path, level: str, flags: tuple[str, ...]) -> bool:
    return _cached(_command(source, level, flags)[1]) is not None


def compile_c(source: Path, level: str, flags: tuple[str, ...]) -> Compiled:
    """Compile one file, or reuse the result if neither it nor its headers have changed."""
    command, key = _command(source, level, flags)
    if found := _cached(key):
        return found
    try:
        compiled, paths = _run(command, source)
    except subprocess.TimeoutExpired:
        raise LoadError(f"{source} did not compile in {_MOST_SECONDS} seconds") from None
    own = [path for path in paths if not path.startswith(str(ZIG_FOLDER))]  # the key covers those
    if not source.is_relative_to(ZIG_FOLDER) and not source.is_relative_to(programs.LIBRARY):
        own += _rivals(command, own, paths)
    header = json.dumps([_fingerprints(own), compiled.warnings]).encode()
    cache.write(key, header + b"\n" + compiled.bitcode)
    return compiled


def _rivals(command: list[str], own: list[str], used: list[str]) -> list[str]:
    """Where a new file would be included in place of a header that was used, or was missing."""
    searched = [*_SEARCH_FLAG.findall("\0".join(command)), *_folders_from_environment()]
    folders = {Path(each) for each in searched} | {Path(each).parent for each in own}
    names = {
        path.relative_to(folder)
        for path in map(Path, used)
        for folder in folders.intersection(path.parents)
    }
    for path in filter(os.path.isfile, own):
        names.update(Path(os.fsdecode(n)) for n in _HAS_INCLUDE.findall(Path(path).read_bytes()))
    users = (folder for folder in folders if not folder.is_relative_to(ZIG_FOLDER))
    return [str(folder / name) for folder in users for name in names]


def _as_argument(path: Path) -> str:
    return f"./{path}" if str(path).startswith(("-", "@")) else str(path)


def _run(command: list[str], source: Path) -> tuple[Compiled, list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        output, rules = Path(folder, "out.bc"), Path(folder, "out.d")
        done = subprocess.run(
            [*command, "-o", str(output), "-MD", "-MT", "out", "-MF", str(rules)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
            timeout=_MOST_SECONDS,
        )
        messages = done.stderr.decode(errors="replace").rstrip()
        if done.returncode or not (output.exists() and rules.exists()):
            hint = (
                "\nnote: for old C, try --cflags=-std=gnu89" if "[-Wimplicit-" in messages else ""
            )
            if source.suffix == ".C":
                hint += "\nnote: .C is read as C; name a C++ file .cpp"
            raise LoadError(f"{source} did not compile:\n{messages}{hint}")
        listed = rules.read_text(encoding="utf-8", errors="surrogateescape").replace("\\\n", " ")
        paths = [
            re.sub(r"\\([ #])|\$(\$)", r"\1\2", path) for path in _DEPENDENCY.findall(listed)[1:]
        ]
        return Compiled(output.read_bytes(), messages), paths


def _fingerprints(paths: list[str]) -> dict[str, str]:
    def fingerprint(path: str) -> str:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest() if os.path.isfile(path) else ""

    return {path: fingerprint(path) for path in paths}


def version() -> str:
    done = subprocess.run([str(ZIG), "clang", "-dumpversion"], capture_output=True, check=True)
    return done.stdout.decode().strip()
