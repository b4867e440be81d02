"""The terminal UI in a browser. Each visitor gets a process of their own."""

from __future__ import annotations

import asyncio
import shlex
import subprocess
import sys
import tempfile
from copy import copy
from pathlib import Path
from secrets import token_hex

from aiohttp import web
from textual_serve.server import Server

from carat_sim import LoadError, UsageError
from carat_sim.debugger.recording import check_recording

_PAGE = Path(__file__).with_name("web_page")
_MOST_BYTES, _MOST_UPLOADS = 64 << 20, 20


def _command(arguments: list[str]) -> str:
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([sys.executable, "-P", "-m", "frontends.cli", "tui", "--served", *arguments])


class _Server(Server):
    """A visitor can send a recording, and the page then asks for a run of that."""

    def __init__(self, arguments: list[str], host: str, port: int, folder: Path) -> None:
        super().__init__(_command(arguments), host, port, title="carat-sim", templates_path=_PAGE)
        self._folder = folder
        self._uploads: dict[str, Path] = {}

    async def _make_app(self) -> web.Application:
        app = await super()._make_app()
        app.router.add_put("/recording", self._receive)
        app.router.add_get("/recording/{key}", self._confirm)
        app.router.add_get("/ws/{key}", self._open_recording)
        return app

    async def _receive(self, request: web.Request) -> web.Response:
        data = await request.clone(client_max_size=_MOST_BYTES).read()
        try:
            await asyncio.to_thread(check_recording, data)
        except LoadError as error:
            raise web.HTTPBadRequest(text=f"That recording cannot be opened: {error}.") from None
        key = token_hex(16)
        if len(self._uploads) == _MOST_UPLOADS:
            self._uploads.pop(next(iter(self._uploads))).unlink(missing_ok=True)
        self._uploads[key] = self._folder / f"{key}.caratrec"
        self._uploads[key].write_bytes(data)
        return web.Response(text=key)

    def _upload(self, request: web.Request) -> Path:
        if not (path := self._uploads.get(request.match_info["key"])):
            raise web.HTTPNotFound
        if not path.exists():  # it could not be replayed
            raise web.HTTPGone
        return path

    async def _confirm(self, request: web.Request) -> web.Response:
        self._upload(request)
        return web.Response()

    async def _open_recording(self, request: web.Request) -> web.WebSocketResponse:
        """Without the server's own options, so that `--trust` never covers a visitor's file."""
        visit = copy(self)
        visit.command = _command(["--uploaded", str(self._upload(request))])
        return await visit.handle_websocket(request)


def serve(arguments: list[str], host: str, port: int) -> int:
    """`arguments` are those of the `tui` command that asked for this."""
    if not 0 < port < 1 << 16:
        raise UsageError(f"the port must be from 1 to 65535, not {port}")
    try:
        with tempfile.TemporaryDirectory() as folder:
            _Server(arguments[1:], host, port, Path(folder)).serve()
    except OSError as error:
        raise UsageError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    return 0
