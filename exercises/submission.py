"""The parent's side of a student's code: calls into its process, under limits."""

from __future__ import annotations

import io
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

from carat_sim import CaratSimError
from exercises import worker

_START_SECONDS = 30.0
_PATIENCE = 6  # the worker times itself, but not while it sleeps or is deep in one operation
_LONGEST_REPLY = 4 << 20


class Wrong(CaratSimError):
    """Why a submission loses points, in words for its author."""


class Stuck(Wrong):
    """It hung or died, so looking for a smaller case would take too long."""


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(name)


def _listen(stream: IO[bytes], replies: SimpleQueue[Any]) -> None:
    with suppress(Exception), stream:  # whatever is not a message ends the conversation
        while 0 < (size := int.from_bytes(stream.read(4))) <= _LONGEST_REPLY:
            replies.put(tuple(_DataOnly(io.BytesIO(stream.read(size))).load()))
    replies.put(())


class Submission:
    def __init__(
        self, name: str, source: bytes, seconds: float, preamble: str, extras: Mapping[str, bytes]
    ) -> None:
        self.name, self.source, self._seconds, self._preamble = name, source, seconds, preamble
        self._files = {**extras, name: source}
        self.printed = ""  # the end of what it has printed since this was last emptied
        self._process: subprocess.Popen[bytes] | None = None
        self._make_folder()

    def _make_folder(self) -> None:
        """It holds all the files that the answer may read."""
        self._temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.folder = Path(self._temporary.name).resolve()
        for name, contents in self._files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(contents)

    def start_afresh(self) -> None:
        """The next call has a new process and a new folder."""
        self.close()
        self._make_folder()

    def __call__(self, function: str, *arguments: Any) -> Any:
        """An argument that is a function stays here, and the student's calls come back to it."""
        if not self._process:
            self._start()
        self._send((function, [worker.CALLBACK if callable(a) else a for a in arguments]))
        deadline = time.monotonic() + _PATIENCE * self._seconds
        while True:
            match self._receive(deadline, function):
                case ("result" | "error" as outcome, value, str(printed)):
                    self.printed = (self.printed + printed)[-worker.MOST_SHOWN :]
                    if outcome == "error":
                        raise Wrong(f"{function}: {value}")
                    return value
                case ("callback", int(position), tuple(passed)):
                    self._send(self._call_back(function, arguments, position, passed))
                case _:
                    if self._stop() == worker.TOO_SLOW:
                        raise self._too_slow(function)
                    raise Stuck(f"{function}: its process ended without returning a value")

    def _call_back(self, function: str, arguments: Any, position: int, passed: Any) -> object:
        try:
            return arguments[position](*passed)
        except (Wrong, TypeError, ValueError, LookupError, OverflowError) as error:
            self._stop()
            problem = error if isinstance(error, Wrong) else f"it made a bad call, with {passed}"
            raise Stuck(f"{function}: {str(problem)[:300]}") from None

    def _start(self) -> None:
        kept = {k: v for k, v in os.environ.items() if k in ("SYSTEMROOT", "LD_LIBRARY_PATH")}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-B", worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self.folder,
            env=kept | {"PYTHONHASHSEED": "0"},
        )
        self._replies: SimpleQueue[Any] = SimpleQueue()
        Thread(target=_listen, args=(self._process.stdout, self._replies), daemon=True).start()
        self._send((self.name, self.source, self._preamble, self._seconds))
        self._receive(time.monotonic() + _START_SECONDS, "starting")

    def _send(self, message: object) -> None:
        assert self._process and self._process.stdin
        with suppress(OSError):  # it has died, which the next reply will show
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def _receive(self, deadline: float, function: str) -> Any:
        with suppress(Empty):
            if (left := deadline - time.monotonic()) > 0:
                return self._replies.get(timeout=left)
        self._stop()
        raise self._too_slow(function)

    def _too_slow(self, function: str) -> Stuck:
        return Stuck(
            f"{function}: no answer in {self._seconds:g} seconds. Is there an endless loop?"
        )

    def _stop(self) -> int | None:
        """Returns its exit status."""
        process, self._process = self._process, None
        if not (process and process.stdin):
            return None
        process.kill()
        with suppress(OSError):
            process.stdin.close()
        return process.wait()

    def close(self) -> None:
        self._stop()
        self._temporary.cleanup()
