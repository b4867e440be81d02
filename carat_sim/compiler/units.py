"""What is given to the linker."""

from __future__ import annotations

import hashlib
from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    content: bytes | str  # bitcode or text
    promote: bool = False  # -Og: put scalars in registers, and nothing more
    is_clangs: bool = False  # so it needs no verifying

    @property
    def digest(self) -> str:
        text = self.content
        content = text.encode(errors="replace") if isinstance(text, str) else text
        return f"{self.promote} {hashlib.sha256(content).hexdigest()}"
