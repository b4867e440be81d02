"""Loading the user's own Python, named as `file.py:member`."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from carat_sim.errors import CaratSimError, UsageError


@cache
def plug_in(name: str, what: str) -> Any:
    path, _, member = name.rpartition(":")
    if not path:
        raise UsageError(f"name the {what} as file.py:name, not as '{name}'")
    try:
        module = module_at(path)
    except Exception as error:
        raise UsageError(f"cannot load the {what} {name}: {error}") from None
    if not hasattr(module, member):
        raise UsageError(f"cannot load the {what}: {path} has no function or class named {member}")
    return getattr(module, member)


def module_at(path: str) -> ModuleType:
    return _module(Path(path).read_bytes(), path)


@cache
def _module(source: bytes, path: str) -> ModuleType:
    """It goes in `sys.modules`, so that snapshots can pickle its classes."""
    digest = hashlib.sha256(source + path.encode(errors="replace")).hexdigest()
    module = ModuleType(f"carat_sim_plug_in_{digest[:16]}")
    module.__file__, sys.modules[module.__name__] = path, module
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """A plug-in's failure, or an answer of the wrong shape, is a message and not a traceback."""
    try:
        yield
    except CaratSimError:
        raise
    except Exception as error:
        raise UsageError(f"{what} failed: {error!r}") from None
