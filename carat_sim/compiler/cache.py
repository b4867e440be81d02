"""A cache of compiled code, which several runs may use at once.

An entry is a file that is written whole and carries a checksum, so one that is damaged, or that
another run has just removed, is only a miss. Its time of modification is its time of last use.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from carat_sim import files
from carat_sim.config import parse_size
from carat_sim.errors import UsageError

DEFAULT_LIMIT = "1G"
_PACKAGE = Path(__file__).parent.parent
_BLOCK = 4096  # a file takes whole blocks of the disk
_TALLY = "blocks-in-use"  # it has a byte for each, so that no run need add up the entries
_AFTER_TRIMMING = 0.8  # of the limit, so that trimming is seldom needed
# The folder may be one that the user keeps other files in. The second form is a write cut short.
_ENTRY = re.compile(r"([a-z]+_)?[0-9a-f]{40,64}(_\d+)?|\.[0-9a-f]{16}\.tmp")


class Entry(NamedTuple):
    last_use: int
    size: int
    path: str


def package_files(folders: Iterable[str], suffixes: tuple[str, ...]) -> list[str]:
    """Ours, however deep in some of this package's folders."""
    found: list[str] = []
    for folder in folders:
        for parent, inner, names in os.walk(os.path.join(_PACKAGE, folder)):
            inner[:] = set(inner) - {"__pycache__"}
            found += (os.path.join(parent, name) for name in names if name.endswith(suffixes))
    return sorted(found, key=lambda path: path.split(os.sep))


def digest_of(paths: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with open(path, "rb", buffering=0) as stream:
            digest.update(stream.read())
    return digest.hexdigest()


@cache
def _our_version() -> str:
    """Changes whenever the code that links and instruments does."""
    import llvmlite

    return f"{llvmlite.__version__} {digest_of(package_files(('compiler', 'ir'), ('.py',)))}"


@cache
def _clang_version() -> int:
    import ziglang

    return os.stat(ziglang.__file__).st_mtime_ns


def tool_key(*parts: str) -> str:
    """For what depends on clang alone."""
    return hashlib.sha256(json.dumps([_clang_version(), *parts]).encode()).hexdigest()


def key(*parts: str) -> str:
    return tool_key(_our_version(), *parts)


def read(name: str) -> bytes | None:
    path = os.path.join(files.cache_folder(), name)
    try:
        with open(path, "rb") as stream:
            checksum, data = stream.read(32), stream.read()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)
    return data if hashlib.sha256(data).digest() == checksum else None


def write(name: str, data: bytes) -> bool:
    """Returns whether it could. Without a cache, runs are only slower."""
    folder = files.cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        files.write_atomically(folder / name, entry := hashlib.sha256(data).digest() + data)
        is_counted = (folder / _TALLY).exists()
        with open(folder / _TALLY, "ab") as tally:
            tally.write(bytes(_blocks(len(entry))))
            in_use = _BLOCK * tally.tell()
        if in_use > limit() or not is_counted:
            trim(int(_AFTER_TRIMMING * limit()))
    except OSError:
        return False
    return True


def remembered(name: str, work_out: Callable[[], Any]) -> Any:
    """A result that JSON can hold."""
    if (saved := read(name)) is None:
        write(name, saved := json.dumps(work_out()).encode())
    return json.loads(saved)


def limit() -> int:
    try:
        return parse_size(os.environ.get("CARAT_SIM_CACHE_SIZE") or DEFAULT_LIMIT)
    except UsageError as error:
        raise UsageError(f"CARAT_SIM_CACHE_SIZE: {error}") from None


def _blocks(size: int) -> int:
    return -(-size // _BLOCK)


def entries() -> list[Entry]:
    """From the one that was used longest ago."""
    found = []
    with suppress(FileNotFoundError), os.scandir(files.cache_folder()) as listing:
        for each in listing:
            if _ENTRY.fullmatch(each.name):
                with suppress(FileNotFoundError):
                    status = each.stat()
                    size = _BLOCK * _blocks(status.st_size)
                    found.append(Entry(status.st_mtime_ns, size, each.path))
    return sorted(found)


def trim(most: int) -> None:
    """Remove what was used longest ago, until the rest takes at most so many bytes."""
    found = entries()
    size = sum(each.size for each in found)
    for entry in found:
        if size <= most:
            break
        with suppress(PermissionError):  # on Windows, another run has it open
            Path(entry.path).unlink(missing_ok=True)
            size -= entry.size
    if found:
        (files.cache_folder() / _TALLY).write_bytes(bytes(_blocks(size)))
