"""C and C++ to bitcode, with the clang and the headers that the `ziglang` package brings."""

from __future__ import annotations

import json
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

import ziglang

from carat_sim import programs
from carat_sim.compiler import cache, inputs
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
# gcc 12 only warns of these, so a course's programs are full of them.
_C_FLAGS = tuple(
    f"-Wno-error={each}"
    for each in (
        "implicit-function-declaration", "implicit-int", "int-conversion", "return-mismatch",
        "incompatible-function-pointer-types", "incompatible-pointer-types",
    )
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
_CPP_FLAGS = (
    "-std=gnu++20", "-D_GNU_SOURCE", *(f"-D_LIBCPP_{each}" for each in _LIBCPP.split()),
    # g++ only warns of these.
    *(f"-Wno-error={e}" for e in ("register", "c++11-narrowing", "reserved-user-defined-literal")),
)  # fmt: skip
HIDE_PATHS = tuple(
    f"-fdebug-prefix-map={folder}={LIBRARY_PREFIX}"
    for folder in (programs.LIBRARY, programs.INCLUDE, ZIG_FOLDER)
)
_MOST_SECONDS = 300
_DEPENDENCY = re.compile(r"(?:\\[ #]|\S)+")
_MOST_TRIES = 3


@dataclass(frozen=True)
class Compiled:
    bitcode: bytes
    warnings: str


def is_cpp(source: Path) -> bool:
    return source.suffix.lower() in _CPP_SUFFIXES


def _command(source: Path, level: str, flags: tuple[str, ...]) -> tuple[list[str], str]:
    """And the key of its result in the cache."""
    headers = (*_CPP_HEADERS, *_HEADERS) if is_cpp(source) else _HEADERS
    language_flags = _CPP_FLAGS if is_cpp(source) else _C_FLAGS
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
    return command, cache.tool_key("compile", where, *command, *inputs.folders_from_environment())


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


def _cached(key: str) -> tuple[Compiled | None, dict[str, inputs.Look]]:
    """The result, if its files have not changed since; and those files as they are now."""
    header, _, bitcode = (cache.read(key) or b"").partition(b"\n")
    if not header:
        return None, {}
    fingerprints, warnings = json.loads(header)
    looks = inputs.look_at(fingerprints)
    is_fresh = all(look.fingerprint == fingerprints[path] for path, look in looks.items())
    return Compiled(bitcode, warnings) if is_fresh else None, looks


def cached(source: Path, level: str, flags: tuple[str, ...]) -> Compiled | None:
    return _cached(_command(source, level, flags)[1])[0]


def compile_c(source: Path, level: str, flags: tuple[str, ...]) -> Compiled:
    """Compile one file, or reuse the result if neither it nor its headers have changed.

    If one is saved while clang runs, we cannot tell which bytes it read, so it runs again.
    """
    command, key = _command(source, level, flags)
    if any(flag.startswith(("@", "--config")) for flag in flags):  # it has flags that we cannot see
        return _run(command, source)[0]
    found, before = _cached(key)
    if found:
        return found
    before |= inputs.look_at([str(source), *inputs.named_by(source)])
    for _ in range(_MOST_TRIES):
        started = time.time_ns()
        compiled, used = _run(command, source)
        own = [path for path in used if not path.startswith(str(ZIG_FOLDER))]  # the key has those
        is_library = source.is_relative_to(ZIG_FOLDER) or source.is_relative_to(programs.LIBRARY)
        rivals = [] if is_library else inputs.rivals(command, own, used, ZIG_FOLDER)
        after = inputs.look_at(str(Path(each)) for each in own + rivals)
        if all(map(os.path.exists, own)) and inputs.held_still(before, after, started):
            fingerprints = {path: look.fingerprint for path, look in after.items()}
            header = json.dumps([fingerprints, compiled.warnings]).encode()
            cache.write(key, header + b"\n" + compiled.bitcode)
            break
        before = after
    return compiled


def _as_argument(path: Path) -> str:
    name = path.as_posix()  # or on Windows the debug information spells it in two ways
    return f"./{name}" if name.startswith(("-", "@")) else name


def _run(command: list[str], source: Path) -> tuple[Compiled, list[str]]:
    import subprocess  # a warm run needs neither
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        output, rules = Path(folder, "out.bc"), Path(folder, "out.d")
        try:
            done = subprocess.run(
                [*command, "-o", str(output), "-MD", "-MT", "out", "-MF", str(rules)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                check=False,
                timeout=_MOST_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise LoadError(f"{source} did not compile in {_MOST_SECONDS} seconds") from None
        messages = done.stderr.rstrip()
        if done.returncode or not (output.exists() and rules.exists()):
            is_ambiguous = source.suffix == ".C"
            hint = "\nnote: .C is read as C; name a C++ file .cpp" if is_ambiguous else ""
            raise LoadError(f"{source} did not compile:\n{messages}{hint}")
        listed = rules.read_text(encoding="utf-8", errors="surrogateescape").replace("\\\n", " ")
        paths = [
            re.sub(r"\\([ #])|\$(\$)", r"\1\2", path) for path in _DEPENDENCY.findall(listed)[1:]
        ]
        return Compiled(output.read_bytes(), messages), paths


def version() -> str:
    import subprocess

    done = subprocess.run([str(ZIG), "clang", "-dumpversion"], capture_output=True, check=True)
    return done.stdout.decode().strip()
