"""Hearing of system calls. The kernel lists them for us as it does for `run --syscalls`."""

from __future__ import annotations

import re
from collections.abc import Callable
from io import BytesIO
from typing import Any

_PADDING = re.compile(r"\) +=(?= [^=]*$)")  # strace lines the results up


class SystemCallTap(BytesIO):
    def __init__(self, hear: Callable[[str], None]) -> None:
        super().__init__()
        self._hear = hear

    def write(self, line: Any) -> int:
        self._hear(_PADDING.sub(") =", bytes(line).decode().rstrip()))
        return len(line)
