"""The user's folders, and writes that leave either the old file or the new one."""

from __future__ import annotations

import errno
import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs

from carat_sim.errors import UsageError

DRAFT_PREFIX = ".carat-sim-draft-"


def cache_folder() -> Path:
    return Path(os.environ.get("CARAT_SIM_CACHE") or platformdirs.user_cache_dir("carat-sim"))


def config_folder() -> Path:
    return Path(os.environ.get("CARAT_SIM_HOME") or platformdirs.user_config_dir("carat-sim"))


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path`, with its mode, only once it is complete.

    A device, a pipe, or a file that the caller has left open for us is written to instead.
    """
    old = path.stat() if path.exists() else None
    if old and (number := _descriptor_for(old)) is not None:
        sys.stdout.flush()
        with open(number, "wb", closefd=False) as stream:
            yield stream
    elif old and not stat.S_ISREG(old.st_mode):
        with path.open("wb") as stream:
            yield stream
    elif old and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    elif old and old.st_nlink > 1:  # a new file would part it from its other names
        yield (whole := io.BytesIO())
        path.write_bytes(whole.getbuffer())
    else:
        with _drafting(path.resolve(), old, mode) as stream:
            yield stream


def _descriptor_for(file: os.stat_result) -> int | None:
    """One that we were started with and can write to, as `>> log` and `3> log` give."""
    listed = os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ("1", "2")
    for number in sorted(map(int, listed)):
        with suppress(OSError):
            is_given = number < 3 or os.get_inheritable(number)
            if is_given and file.st_ino and os.path.samestat(file, os.fstat(number)):
                os.write(number, b"")
                return number
    return None


@contextmanager
def _drafting(path: Path, old: os.stat_result | None, mode: int) -> Iterator[BinaryIO]:
    draft = path.with_name(f"{DRAFT_PREFIX}{os.urandom(8).hex()}.tmp")
    mode = 0o600 if old else mode
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            if old:
                _keep_owner_and_mode(stream.fileno(), old)
            yield stream
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _keep_owner_and_mode(number: int, old: os.stat_result) -> None:
    if sys.platform == "win32":  # where a file's one mode is read-only, and that was refused
        return
    mode = stat.S_IMODE(old.st_mode)
    try:
        os.fchown(number, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
    except OSError:
        mode &= ~stat.S_IRWXG | mode << 3  # another group gets no more than anyone had
    with suppress(OSError):  # some file systems have no modes
        os.fchmod(number, mode)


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
