"""The user's folders, and writes that leave either the old file or the new one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs

from carat_sim.errors import UsageError


def cache_folder() -> Path:
    return Path(os.environ.get("CARAT_SIM_CACHE") or platformdirs.user_cache_dir("carat-sim"))


def config_folder() -> Path:
    return Path(os.environ.get("CARAT_SIM_HOME") or platformdirs.user_config_dir("carat-sim"))


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete."""
    if path.exists() and not path.is_file():
        # A device or a pipe is written to, never replaced.
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            yield stream
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    with replacing(path, mode) as stream:
        stream.write(data)


def unused_path(stem: str, suffix: str) -> Path:
    """In the working folder: `stem.suffix`, or else `stem-2.suffix`, and so on."""
    path = Path(f"{stem}.{suffix}")
    numbers = count(2)
    while path.exists() or path.is_symlink():
        path = Path(f"{stem}-{next(numbers)}.{suffix}")
    return path


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib  # few runs need it

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
