"""C to bitcode, with the clang and the musl headers that the `ziglang` package brings."""

from __future__ import annotations

import hashlib
import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import ziglang

from carat_sim import programs
from carat_sim.compiler import cache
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
_DEPENDENCY = re.compile(r"(?:\\[ #]|\S)+")


@dataclass(frozen=True)
class Compiled:
    bitcode: bytes
    warnings: str


def compile_c(source: Path, level: str, flags: tuple[str, ...]) -> Compiled:
    """Compile one file, or reuse the result if neither it nor its headers have changed."""
    command = [
        str(ZIG), "clang", *_FLAGS,
        *(f"-isystem{ZIG_FOLDER / 'lib' / folder}" for folder in _HEADERS),
        f"-isystem{programs.INCLUDE}",
        *(("-O0", "-Xclang", "-disable-O0-optnone") if level == "g" else (f"-O{level}",)),
        *flags, "-c", "-emit-llvm", "-x", "c", _as_argument(source),
    ]  # fmt: skip
    place = "" if source.is_absolute() and not flags else str(Path.cwd())
    key = cache.key("clang", place, *command)
    if entry := cache.read(key):
        header, _, bitcode = entry.partition(b"\n")
        inputs, warnings = json.loads(header)
        if inputs == _fingerprints(list(inputs)):
            return Compiled(bitcode, warnings)
    compiled, paths = _run(command, source)
    header = json.dumps([_fingerprints(paths), compiled.warnings]).encode()
    cache.write(key, header + b"\n" + compiled.bitcode)
    return compiled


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
        )
        messages = done.stderr.decode(errors="replace").rstrip()
        if done.returncode or not (output.exists() and rules.exists()):
            hint = "\nnote: for old C, try --cflags=-std=gnu89" * ("[-Wimplicit-" in messages)
            raise LoadError(f"{source} did not compile:\n{messages}{hint}")
        listed = rules.read_text(encoding="utf-8", errors="surrogateescape").replace("\\\n", " ")
        paths = [
            re.sub(r"\\([ #])|\$(\$)", r"\1\2", path) for path in _DEPENDENCY.findall(listed)[1:]
        ]
        return Compiled(output.read_bytes(), messages), paths


def _fingerprints(paths: list[str]) -> dict[str, str]:
    def fingerprint(path: Path) -> str:
        return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""

    return {path: fingerprint(Path(path)) for path in paths}


def version() -> str:
    done = subprocess.run([str(ZIG), "clang", "-dumpversion"], capture_output=True, check=True)
    return done.stdout.decode().strip()
