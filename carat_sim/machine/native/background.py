"""Compiling on the host's other cores, while the run goes on.

A *worker* is a process that compiles what it is asked to, and leaves the
result in the cache. The run looks there when it next needs that function, and compiles the
function itself if it finds nothing. So a worker that is slow, or dead, costs only time.
"""

from __future__ import annotations

import atexit
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from carat_sim.machine.code import Code
from carat_sim.machine.mechanisms import PACKAGE

if TYPE_CHECKING:
    import subprocess

_MOST_WORKERS = 4
# It reads the program before its slow imports, so that the run need not wait for them.
_START = f"""import pickle, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
program = pickle.load(sys.stdin.buffer)
sys.path.insert(0, sys.argv[1])
from {__package__} import worker
worker.serve(program, sys.stdin.buffer)"""


class Request(NamedTuple):
    number: int  # among the functions of its own Code
    version: str
    is_owed: bool = False  # the run waits for it at exit, so that the next run finds it


class Workers:
    """For one program. They start only when there is enough to do to pay for starting them."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._waiting: list[Request] = []
        self._asked: set[Request] = set()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._owing: set[subprocess.Popen[bytes]] = set()
        self._parent: int | None = None  # the process that started them

    @property
    def are_running(self) -> bool:
        is_ours = self._parent == os.getpid()
        return is_ours and any(each.poll() is None for each in self._processes)

    def ask(self, requests: list[Request]) -> None:
        self._waiting += (each for each in requests if each not in self._asked)
        self._asked.update(requests)
        if self._waiting and self.are_running:
            self._send()

    def start(self) -> None:
        if self._parent is not None:
            return
        self._parent = os.getpid()
        if not (count := _free_cores()) or self._code.pipeline.passes.optimiser:
            return
        import pickle  # a warm run needs neither
        import subprocess

        code = self._code
        if code.is_library in _busy:  # the cores go to the newest program
            _busy[code.is_library].dismiss()
        _busy[code.is_library] = self
        program = pickle.dumps((code.program.ir, code.pipeline.passes, code.wiring))
        command = [sys.executable, "-P", "-c", _START, str(PACKAGE.parent)]
        unheard = subprocess.DEVNULL
        with suppress(OSError):
            for _ in range(count):
                process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=unheard, stderr=unheard
                )
                self._processes.append(process)
            for process in self._processes:
                _tell(process, program)
            self._send()

    def _send(self) -> None:
        """Each function always goes to the same worker, so that no two repeat each other."""
        for at, process in enumerate(self._processes):
            share = [each for each in self._waiting if each.number % len(self._processes) == at]
            if any(each.is_owed for each in share):
                self._owing.add(process)
            _tell(process, share)
        self._waiting.clear()

    def finish(self) -> None:
        if self.are_running:
            for process in self._owing:
                _tell(process, None)
            with suppress(KeyboardInterrupt):
                for process in self._owing:
                    process.wait()
        self.dismiss()

    def dismiss(self) -> None:
        for process in self._processes if self._parent == os.getpid() else ():
            process.kill()
            process.communicate()
        self._processes = []


_busy: dict[bool, Workers] = {}  # for a program, and for the shared library


@atexit.register
def _finish() -> None:
    for each in _busy.values():
        each.finish()


def _free_cores() -> int:
    """One of a pool of processes, as under `compare`, has none: the others have taken them."""
    pools = sys.modules.get("multiprocessing")
    if pools and pools.parent_process():
        return 0
    return min((os.cpu_count() or 1) - 1, _MOST_WORKERS)


def _tell(process: subprocess.Popen[bytes], message: object) -> None:
    import pickle

    assert process.stdin
    with suppress(OSError):  # it has died
        pickle.dump(message, process.stdin)
        process.stdin.flush()
