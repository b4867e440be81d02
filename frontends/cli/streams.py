"""The standard streams, made to behave alike on every system."""

from __future__ import annotations

import errno
import io
import os
import sys
from typing import Any

IS_WINDOWS = sys.platform == "win32"


class _Typed(io.RawIOBase):
    """Windows's console ends a typed line with CR LF, where a C program expects LF."""

    def __init__(self, console: Any) -> None:
        self._console = console
        self._line = b""

    def readinto(self, buffer: Any) -> int:
        line = self._line or self._console.readline().replace(b"\r\n", b"\n")
        size = min(len(line), len(buffer))
        buffer[:size], self._line = line[:size], line[size:]
        return size

    def readable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self._console.fileno())


def prepare() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # the caller closed it
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            # A file or a pipe gets UTF-8, as with -o, and not whatever the locale has.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    if IS_WINDOWS and sys.stdin and sys.stdin.isatty():
        typed = io.BufferedReader(_Typed(sys.stdin.buffer))
        sys.stdin = io.TextIOWrapper(typed, encoding=sys.stdin.encoding)


def is_closed_pipe(error: OSError) -> bool:
    """Windows calls a write to one an invalid argument."""
    is_invalid_write = error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (IS_WINDOWS and is_invalid_write)


def discard_output() -> None:
    """Or else exiting would flush it to the closed pipe again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
