"""The other side of `background.py`: a process that compiles functions into the cache."""

from __future__ import annotations

import gc
import os
import pickle
from itertools import count
from queue import PriorityQueue
from threading import Thread
from typing import BinaryIO

from carat_sim.compiler.pipeline import Pipeline
from carat_sim.compiler.program import Program
from carat_sim.machine.code import Code
from carat_sim.machine.native import objects
from carat_sim.machine.native.background import Request
from carat_sim.machine.native.objects import Version


def _rank(request: Request) -> int:
    """A run stops for a draft that it lacks, but goes on without a better version."""
    if request.is_owed:
        return 0
    return 1 if request.version == Version.DRAFT.value else 2


class _Worker:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._requests: PriorityQueue[tuple[int, int, Request]] = PriorityQueue()
        self._countdown = count(0, -1)
        self._owed: set[int] = set()
        self._is_finishing = False

    def listen(self, messages: BinaryIO) -> None:
        """A message is a list of requests, or None if the run has ended."""
        try:
            while True:
                requests = pickle.load(messages)
                self._is_finishing = requests is None
                for each in requests or ():
                    if each.is_owed:
                        self._owed.add(each.number)
                    self._requests.put((_rank(each), next(self._countdown), each))
                self._exit_if_finished()
        finally:  # the run has been killed
            os._exit(0)

    def work(self) -> None:
        """By rank, and then the newest first."""
        while True:
            _, _, (number, name, is_owed) = self._requests.get()
            version = Version(name)
            if (is_owed or not self._is_finishing) and objects.lacks(self._code, number, version):
                objects.build(self._code, number, version)
                if objects.lacks(self._code, number, version):  # the cache cannot be written
                    return
            if is_owed:
                self._owed.discard(number)
            self._exit_if_finished()

    def _exit_if_finished(self) -> None:
        if self._is_finishing and not self._owed:
            os._exit(0)


def serve(program: bytes, messages: BinaryIO) -> None:
    gc.set_threshold(200_000)  # decoding makes many objects, and little garbage
    ir, passes, wiring = pickle.loads(program)
    worker = _Worker(Code(Pipeline(Program("", ir, {}), passes), wiring))
    Thread(target=worker.listen, args=[messages], daemon=True).start()
    try:
        worker.work()
    finally:  # the run will meet the same error when it compiles that function, and report it
        os._exit(1)
