"""A cache of compiled code. Entries carry a checksum, so a damaged one is just a miss."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from functools import cache
from pathlib import Path

from carat_sim import files


@cache
def _our_version() -> str:
    """Changes whenever the code that links does."""
    import llvmlite

    ours = sorted(Path(__file__).parent.parent.glob("[ci]*/*.py"))  # compiler/ and ir/
    return f"{llvmlite.__version__} {[path.stat().st_mtime_ns for path in ours]}"


def tool_key(*parts: str) -> str:
    """For what depends on clang alone."""
    import ziglang

    stamp = Path(ziglang.__file__).stat().st_mtime_ns
    return hashlib.sha256(json.dumps([stamp, *parts]).encode()).hexdigest()


def key(*parts: str) -> str:
    return tool_key(_our_version(), *parts)


def read(name: str) -> bytes | None:
    try:
        entry = (files.cache_folder() / name).read_bytes()
    except OSError:
        return None
    return entry[32:] if hashlib.sha256(entry[32:]).digest() == entry[:32] else None


def write(name: str, data: bytes) -> None:
    with suppress(OSError):  # without a cache, runs are only slower
        files.cache_folder().mkdir(parents=True, exist_ok=True)
        files.write_atomically(files.cache_folder() / name, hashlib.sha256(data).digest() + data)
