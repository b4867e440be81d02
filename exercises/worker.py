"""The process that runs a student's functions. It is run as a script, and imports none of ours.

It only answers calls: the simulator, the expected values and the score all stay in the parent.
"""

from __future__ import annotations

import io
import os
import pickle
import site
import sys
import sysconfig
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from types import CodeType, ModuleType
from typing import Any

MEMORY_LIMIT = 400 << 20
OUTPUT_LIMIT = 1 << 20
MOST_SHOWN = 1500  # characters of what it printed
TOO_SLOW = 124  # the exit status after a call that overran
CALLBACK = "\0callback"
_OURS = ("carat_sim", "exercises", "frontends", "visualize", "solutions")
_HOME = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
_FOLDERS = tuple(os.path.join(_HOME, name, "") for name in _OURS)
_PYTHONS = tuple(
    os.path.join(os.path.realpath(each), "")
    for each in (
        *map(sysconfig.get_path, ("stdlib", "platstdlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
    )
)
_OWN = os.path.join(os.path.realpath(os.getcwd()), "")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_NEW_PROCESSES = (
    "subprocess.Popen",
    "os.system",
    "os.exec",
    "os.fork",
    "os.posix_spawn",
    "os.spawn",
)
_WAYS_ROUND = ("ctypes.dlsym", "socket.__new__", "sqlite3.connect")  # of the test on `open`


class Flood(BaseException):
    """Not an Exception, so that a student's `except` does not swallow it."""


class _Output(io.StringIO):
    def write(self, text: str) -> int:
        if self.tell() + len(text) > OUTPUT_LIMIT:
            raise Flood(f"it printed more than {OUTPUT_LIMIT >> 20} MB")
        return super().write(text)


class _Stopwatch:
    """It counts processor time, so that a busy computer costs no student a mark."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.start()
        Thread(target=self._watch, daemon=True).start()

    def start(self) -> None:
        self._started = time.process_time()

    def stop(self) -> None:
        self._started = float("inf")

    def _watch(self) -> None:
        while time.process_time() - self._started < self._seconds:
            time.sleep(0.1)
        os._exit(TOO_SLOW)


def _may_use(name: Any, is_write: bool) -> bool:
    """Its own folder, and for reading, Python's modules."""
    path = os.path.join(os.path.realpath(os.fsdecode(name)), "")
    is_pythons = path.startswith(_PYTHONS) and not path.startswith(_FOLDERS)
    return path.startswith(_OWN) or (is_pythons and not is_write)


def _audit(event: str, details: tuple[Any, ...]) -> None:
    is_ours = event == "import" and details[0].partition(".")[0] in _OURS
    if is_ours or event in _NEW_PROCESSES:
        raise PermissionError("a solution may not use the simulator's own code, or start a process")
    is_refused = event in _WAYS_ROUND
    if event == "open" and not isinstance(details[0], int):
        is_refused = not _may_use(details[0], bool(details[2] & _WRITING))
    elif event in ("os.link", "os.rename"):
        is_refused = not all(_may_use(each, is_write=True) for each in details[:2])
    elif event in ("os.mkdir", "os.remove", "os.rmdir", "os.truncate"):
        is_refused = not isinstance(details[0], int) and not _may_use(details[0], is_write=True)
    if is_refused:
        raise PermissionError("a solution may use only the files in its own folder")


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | set | frozenset | range):
        return [_plain(each) for each in value]
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if value is None or type(value) in (bool, str, bytes, float):
        return value
    if not isinstance(value, int):
        raise TypeError(f"it returned a {type(value).__name__}, which is not plain data")
    return int(value)


def _explain(error: BaseException, name: str) -> str:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == name]
    where = f" on line {lines[-1]} of {name}" if lines else ""
    if isinstance(error, SyntaxError):
        return f"{name} has a syntax error on line {error.lineno}: {error.msg}"
    if isinstance(error, NotImplementedError):
        detail = f": {error}" if str(error) else ""
        return f"this is not written yet{where}{detail}"
    if isinstance(error, SystemExit):
        return f"it called sys.exit{where}; return a value instead"
    if isinstance(error, MemoryError):
        return f"it used more than {MEMORY_LIMIT >> 20} MB of memory{where}"
    if isinstance(error, Flood):
        return f"{error}{where}"
    return f"it raised {type(error).__name__}{where}: {str(error)[:300]}"


def serve() -> None:
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)

    def send(*message: object) -> None:
        data = pickle.dumps(message)
        replies.write(len(data).to_bytes(4) + data)
        replies.flush()

    def callback(position: int) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            send("callback", position, _plain(arguments))
            return pickle.load(requests)

        return call

    name, source, preamble, seconds = pickle.load(requests)
    helpers: dict[str, Any] = {}
    exec(preamble, helpers)
    stopwatch = _Stopwatch(seconds)
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # macOS takes no such limit
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    sys.addaudithook(_audit)
    send("ready")
    code: CodeType | None = None
    while True:
        stopwatch.stop()
        function, arguments = pickle.load(requests)
        stopwatch.start()
        sys.stdout = sys.stderr = output = _Output()
        given = [callback(i) if each == CALLBACK else each for i, each in enumerate(arguments)]
        try:
            code = code or compile(source, name, "exec", dont_inherit=True)
            # Fresh globals for each call, so that all state is where it can be counted.
            module = sys.modules["submission"] = ModuleType("submission")
            exec(code, vars(module))
            if function in helpers:
                given.insert(0, module)
            elif not callable(getattr(module, function, None)):
                raise NotImplementedError(f"{name} has no function named {function}")
            result = (helpers.get(function) or getattr(module, function))(*given)
            outcome = "result", _plain(result)
        except BaseException as error:
            outcome = "error", _explain(error, name)
        send(*outcome, output.getvalue()[-MOST_SHOWN:])


if __name__ == "__main__":
    serve()
