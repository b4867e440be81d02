"""Loading the user's own Python, named as `file.py:member`."""

from __future__ import annotations

import hashlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from carat_sim.errors import CaratSimError, UsageError

_MODULE_PREFIX = "carat_sim_plug_in_"


@cache
def plug_in(name: str, what: str) -> Any:
    path, _, member = name.rpartition(":")
    if not path:
        raise UsageError(f"name the {what} as file.py:name, not as '{name}'")
    try:
        module = module_at(path)
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot load the {what} {name}{_place_of(error)}: {error}") from None
    if not hasattr(module, member):
        raise UsageError(f"cannot load the {what}: {path} has no function or class named {member}")
    return getattr(module, member)


def module_at(path: str) -> ModuleType:
    return _module(Path(path).read_bytes(), path)


@cache
def _module(source: bytes, path: str) -> ModuleType:
    """It goes in `sys.modules`, so that snapshots can pickle its classes."""
    digest = hashlib.sha256(source + path.encode(errors="replace")).hexdigest()
    module = ModuleType(_MODULE_PREFIX + digest[:16])
    module.__file__, sys.modules[module.__name__] = path, module
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def _place_of(error: BaseException, culprit: object = None) -> str:
    """The innermost line of a plug-in that was running, or else where the culprit is defined."""
    places = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith(_MODULE_PREFIX)
    ]
    if not places and (code := getattr(culprit, "__code__", None)):
        places = [(code.co_filename, code.co_firstlineno)]
    return " at {}:{}".format(*places[-1]) if places else ""


@contextmanager
def blaming(what: str, culprit: object) -> Iterator[None]:
    """A plug-in's failure, or an answer of the wrong shape, is a message and not a traceback."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise blame(what, culprit, error) from None


def blame(what: str, culprit: object, error: BaseException) -> CaratSimError:
    if isinstance(error, CaratSimError):
        return error
    return UsageError(f"{what} failed{_place_of(error, culprit)}: {error!r}")
