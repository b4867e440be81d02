"""Turn the user's files into a `Program`."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from carat_sim import programs
from carat_sim.compiler import archive, cache, clang, libcxx, restrictions, signing
from carat_sim.compiler.parallel import build_all
from carat_sim.compiler.program import Program, is_users_file
from carat_sim.compiler.units import Unit
from carat_sim.config import choose
from carat_sim.errors import LoadError, UsageError

MAX_FILE_SIZE = 64 << 20

_KINDS = (*clang.SUFFIXES, ".ll", ".bc", ".carat")
_CPP_SYMBOLS = (b"_Zn", b"_Zd", b"_ZNSt", b"_ZTV", b"__cxa_", b"__gxx_personality")
_EXECUTABLES = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90")
HEADERS = (".h", ".hpp", ".hh", ".hxx", ".inc", ".def", ".tcc", ".inl")
_SOURCES = (*clang.SUFFIXES, *HEADERS)


def load(
    *files: str | os.PathLike[str],
    optimize: str | int = "g",
    include: Sequence[str | os.PathLike[str]] = (),
    define: Sequence[str] = (),
    cflags: Sequence[str] = (),
    confined: Path | None = None,
) -> Program:
    """Compile and link C, C++, `.ll` and `.bc` files, or open one signed `.carat` file.

    A source in the folder `confined` can include nothing of the host's from outside it.
    """
    if not files:
        raise UsageError("name at least one file to load")
    level = choose("optimisation level", str(optimize).removeprefix("-O"), clang.LEVELS)
    paths = [_resolve(os.fspath(file)) for file in files]
    contents = [_read(path) for path in paths]
    if any(path.suffix.lower() == ".carat" for path in paths):
        if len(paths) > 1:
            raise UsageError("a signed .carat file is a whole program, so give it alone")
        return signing.verify(contents[0], str(paths[0]))
    flags = (*(f"-I{os.fspath(each)}" for each in include), *(f"-D{d}" for d in define), *cflags)
    in_c = [each for each in paths if each.suffix.lower() in clang.SUFFIXES]
    sources = _compile_all(in_c, level, flags, confined)
    units, warnings = [], []
    for path, content in zip(paths, contents, strict=True):
        if compiled := sources.get(path):
            units.append(Unit(str(path), compiled.bitcode, level == "g", is_clangs=True))
            warnings.append(compiled.warnings)
        elif path.suffix.lower() == ".ll":
            units.append(Unit(str(path), content.decode("utf-8-sig", errors="replace")))
        else:
            units.append(Unit(str(path), content))
    foreign = any(path.suffix.lower() not in clang.SUFFIXES for path in paths)
    program = _link(paths, units, foreign, confined)
    is_as_written = level in ("g", "0") and not foreign
    return replace(program, warnings="\n".join(filter(None, warnings)), is_as_written=is_as_written)


def _compile_all(
    paths: list[Path], level: str, flags: Sequence[str], confined: Path | None
) -> dict[Path, clang.Compiled]:
    walls = clang.confined_to(confined) if confined else ()

    def flags_for(path: Path) -> tuple[str, ...]:
        if path.parent == confined:
            return *clang.HIDE_PATHS, *walls, *flags
        short = (f"-ffile-prefix-map={path.parent}{os.sep}=",) if _is_bundled(path) else ()
        return *clang.HIDE_PATHS, *short, *flags

    def compiled(path: Path) -> clang.Compiled:
        return clang.compile_c(path, level, flags_for(path))

    found = {path: each for path in paths if (each := clang.cached(path, level, flags_for(path)))}
    changed = [path for path in paths if path not in found]
    return found | dict(zip(changed, build_all(compiled, changed), strict=True))


def load_confined(name: str, contents: dict[str, bytes]) -> Program:
    """One of a guest's files, with the headers beside it. It can include no other host file."""
    import tempfile  # a warm run needs neither this nor the linker

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        try:
            for each, content in contents.items():
                if Path(each).name == each:
                    (folder / each).write_bytes(content)
            program = load(folder / name, confined=folder)
        except LoadError as error:
            raise LoadError(str(error).replace(f"{folder}{os.sep}", "")) from None
    named = program.module.debug.files().keys() & contents.keys()
    sources = {each: contents[each].decode("utf-8-sig", errors="replace") for each in named}
    return program if name.lower().endswith(".carat") else replace(program, sources=sources)


def from_ir(name: str, ir: str, sources: dict[str, str]) -> Program:
    """A program that was linked earlier, and has been through hands that we do not know."""
    key = cache.key("verify", Unit(name, ir).digest)
    if not (text := cache.read(key)):
        from carat_sim.compiler.link import link_apart

        cache.write(key, text := link_apart([Unit(name, ir)], None).encode())
    program = Program(name, text.decode(), sources)
    return replace(program, violations=restrictions.violations(program, is_foreign=True))


def _resolve(name: str) -> Path:
    kind, colon, short = name.partition(":")
    if not colon or kind not in ("example", "workload"):
        return Path(name)
    bundled = programs.examples() if kind == "example" else programs.workloads()
    return bundled[choose(kind, short, bundled)]


def _is_bundled(path: Path) -> bool:
    return path.is_relative_to(programs.FOLDER)


def _read(path: Path) -> bytes:
    if path.is_dir():
        raise LoadError(f"{path} is a folder; name the files in it")
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_FILE_SIZE + 1)
    except OSError as error:
        raise LoadError(f"cannot read {path}: {error.strerror}") from None
    if content.startswith(_EXECUTABLES):
        raise LoadError(f"{path} is machine code; give the C source or LLVM IR that it came from")
    if path.suffix.lower() not in _KINDS:
        raise LoadError(f"{path} is not a kind of file that can be run: {', '.join(_KINDS)}")
    if len(content) > MAX_FILE_SIZE:
        raise LoadError(f"{path} is larger than the limit of {MAX_FILE_SIZE >> 20} MB")
    if not content:
        raise LoadError(f"{path} is empty")
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise LoadError(f"{path} is saved as UTF-16; save it as UTF-8")
    return content


def _is_cpp(path: Path, unit: Unit) -> bool:
    content = unit.content.encode() if isinstance(unit.content, str) else unit.content
    is_ir = path.suffix.lower() not in clang.SUFFIXES
    return clang.is_cpp(path) or (is_ir and any(each in content for each in _CPP_SYMBOLS))


def _link(paths: list[Path], units: list[Unit], is_foreign: bool, confined: Path | None) -> Program:
    is_cpp = any(map(_is_cpp, paths, units))
    key = cache.key("link", *(each.digest for each in units), str(is_cpp), archive.version())
    name = paths[0].stem
    if entry := cache.read(key):
        header_end = entry.index(b"\n")
        violations, named = json.loads(entry[:header_end])
        ir = str(memoryview(entry)[header_end + 1 :], "utf-8")
    else:
        from carat_sim.compiler import musl
        from carat_sim.compiler.link import link, link_apart

        library = archive.own_members() + musl.members(is_foreign)
        if is_cpp:
            library = libcxx.replacements() + library + libcxx.members()
        ir = (link_apart if is_foreign else link)(units, library)
        linked = Program(name, ir, {})
        violations = restrictions.violations(linked, is_foreign)
        named = linked.module.debug.files()
        cache.write(key, f"{json.dumps([violations, named])}\n{ir}".encode())
    return Program(name, ir, _sources(named, paths, confined), tuple(violations))


def _sources(named: dict[str, str], paths: list[Path], confined: Path | None) -> dict[str, str]:
    """The text of each of the user's files that the debug information names."""
    folders = [path.parent for path in paths if _is_bundled(path) or path.parent == confined]
    sources = {}
    for name, folder in named.items():
        path = next((f / name for f in folders if (f / name).is_file()), Path(folder, name))
        # IR from elsewhere can name any path, so only files that look like C are read.
        wanted = is_users_file(name) and path.suffix.lower() in _SOURCES
        if wanted and os.path.isfile(path) and os.access(path, os.R_OK):
            sources[name] = path.read_bytes().decode("utf-8-sig", errors="replace")
    return sources
