"""The terminal UI in a browser. Each visitor gets a process of their own."""

from __future__ import annotations

import shlex
import subprocess
import sys
from pathlib import Path

from textual_serve.server import Server

from carat_sim import UsageError

_PAGE = Path(__file__).with_name("web_page")


def serve(arguments: list[str], host: str, port: int) -> int:
    """`arguments` are those of the `tui` command that asked for this."""
    if not 0 < port < 1 << 16:
        raise UsageError(f"the port must be from 1 to 65535, not {port}")
    command = [sys.executable, "-P", "-m", "frontends.cli", "tui", "--served", *arguments[1:]]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    try:
        Server(join(command), host, port, title="carat-sim", templates_path=_PAGE).serve()
    except OSError as error:
        raise UsageError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    return 0
