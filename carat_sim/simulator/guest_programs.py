"""The programs that `exec` can load: the guest's own files, read as `run` would read them."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from contextlib import suppress
from stat import S_IFREG

from carat_sim import programs
from carat_sim.compiler import build
from carat_sim.compiler.program import Program
from carat_sim.kernel.abi import CError, Errno
from carat_sim.kernel.files.descriptors import read_whole
from carat_sim.kernel.files.nodes import Folder
from carat_sim.kernel.files.root import Command
from carat_sim.kernel.files.tree import FileSystem, Place
from carat_sim.machine.code import Code

_SUFFIXES = (".carat", ".c", ".cpp", ".cc", ".ll", ".bc")


def _file_at(files: FileSystem, start: Folder, path: str) -> Place | None:
    with suppress(CError):
        if (place := files.locate(start, path)).existing().type == S_IFREG:
            return place
    return None


def _find(files: FileSystem, start: Folder, path: str) -> Place | None:
    """A program is named as if it had been built, so `wc` may be in `wc.c`."""
    suffixes = ("",) if path.lower().endswith(_SUFFIXES) else _SUFFIXES
    return next(filter(None, (_file_at(files, start, path + each) for each in suffixes)), None)


class GuestPrograms:
    """Snapshots leave it out: it only remembers what has been compiled."""

    def __init__(self, code_for: Callable[[Program], Code]) -> None:
        self._code_for = code_for
        self._loaded: dict[tuple[str, tuple[tuple[str, bytes], ...]], Code] = {}
        self._commands: dict[str, Code] = {}
        self.started: dict[str, Code] = {}  # by name: those that the run itself began with

    def _command(self, name: str) -> Code:
        if name not in self._commands:
            self._commands[name] = self._code_for(build.load(programs.BIN / f"{name}.c"))
        return self._commands[name]

    def has(self, files: FileSystem, start: Folder, path: str) -> bool:
        return _find(files, start, path) is not None

    def load(self, files: FileSystem, start: Folder, path: str, running: Code) -> Code:
        if not (found := _find(files, start, path)):
            if path == "/proc/self/exe":
                return running
            if (place := _file_at(files, start, path)) and isinstance(place.node, Command):
                return self._command(place.node.name)
            if named := self.started.get(posixpath.basename(path)):
                return named
            if (
                posixpath.basename(path) == running.program.name
                and running not in self._commands.values()
            ):
                return running
            if (found := files.locate(start, path)).existing().type != S_IFREG:
                raise CError(Errno.EACCES)
        headers = (each for each in found.folder.names() if each.lower().endswith(build.HEADERS))
        contents = {
            name: read_whole(place.existing(), build.MAX_FILE_SIZE + 1)
            for name in (found.name, *headers)
            if (place := _file_at(files, found.folder, name))
        }
        key = found.name, tuple(contents.items())
        if key not in self._loaded:
            self._loaded[key] = self._code_for(build.load_confined(found.name, contents))
        return self._loaded[key]
