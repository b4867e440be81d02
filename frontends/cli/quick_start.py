"""A fast path for starting the command.

`dataclasses` writes each class's methods as text and compiles them, in every process. For our
hundred classes that is a fifth of a short run, so the compiled code is kept in the cache, as Python
keeps a module's. If a version of Python does this differently, we only lose the time.
"""

from __future__ import annotations

import dataclasses
import marshal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import CodeType
from typing import Any

from carat_sim.compiler import cache
from carat_sim.errors import UsageError


@contextmanager
def remembering_dataclasses() -> Iterator[None]:
    key = cache.key("dataclasses", sys.version)
    saved = cache.read(key)
    compiled: dict[str, CodeType] = marshal.loads(saved) if saved else {}
    known = len(compiled)

    def execute(text: str, *namespaces: dict[str, Any]) -> None:
        if text not in compiled:
            compiled[text] = compile(text, "<string>", "exec", dont_inherit=True)
        exec(compiled[text], *namespaces)

    vars(dataclasses)["exec"] = execute
    try:
        yield
    finally:
        del vars(dataclasses)["exec"]
    if len(compiled) > known:
        with suppress(UsageError):  # about the limit, which the command has had its say on
            cache.write(key, marshal.dumps(compiled))
