"""A user's flags for clang, which come as lines of text."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterable

from carat_sim.errors import UsageError

IS_WINDOWS = sys.platform == "win32"
_QUOTED_OR_BACKSLASH = re.compile(r"""('[^']*')|\\(?!")""")


def split_flags(lines: Iterable[str], what: str) -> list[str]:
    """As a shell would, except that on Windows a backslash escapes only a double quote."""
    if IS_WINDOWS:
        lines = (_QUOTED_OR_BACKSLASH.sub(lambda found: found[1] or r"\\", each) for each in lines)
    try:
        return [flag for line in lines for flag in shlex.split(line)]
    except ValueError as error:
        raise UsageError(f"cannot split {what}: {error}") from None
