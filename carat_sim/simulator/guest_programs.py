"""The programs that `exec` can load: the guest's own files, read as `run` would read them."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from stat import S_IFDIR

from carat_sim.compiler import build
from carat_sim.compiler.program import Program
from carat_sim.libc.abi import CError, Errno
from carat_sim.libc.filesystem import FileSystem
from carat_sim.machine.code import Code

_SUFFIXES = (".carat", ".c", ".cpp", ".cc", ".ll", ".bc")


class GuestPrograms:
    """Snapshots leave it out: it only remembers what has been compiled."""

    def __init__(self, code_for: Callable[[Program], Code]) -> None:
        self._code_for = code_for
        self._loaded: dict[tuple[str, tuple[tuple[str, bytes], ...]], Code] = {}

    def find(self, files: FileSystem, path: str) -> str | None:
        """A program is named as if it had been built, so `wc` may be in `wc.c`."""
        if path.lower().endswith(_SUFFIXES):
            return path if files.find(path) else None
        return next((path + each for each in _SUFFIXES if files.find(path + each)), None)

    def load(self, files: FileSystem, path: str, running: Code) -> Code:
        if not (found := self.find(files, path)):
            if path == "/proc/self/exe" or posixpath.basename(path) == running.program.name:
                return running
            if files.existing(path).type == S_IFDIR:
                raise CError(Errno.EACCES)
            found = path
        folder, name = posixpath.split(found)
        headers = (each for each in files.listing(folder) if each.lower().endswith(build.HEADERS))
        contents = {
            each: files.read(file, 0, len(file.data))
            for each in (name, *headers)
            if (file := files.find(posixpath.join(folder, each)))
        }
        if name not in contents:
            raise CError(Errno.EACCES)
        key = name, tuple(contents.items())
        if key not in self._loaded:
            self._loaded[key] = self._code_for(build.load_confined(name, contents))
        return self._loaded[key]
