"""Recordings: the inputs of a run and a moment in it, as gzipped JSON. Opening one replays it."""

from __future__ import annotations

import gzip
import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import asdict, replace
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

from carat_sim.compiler.build import from_ir
from carat_sim.config import Config
from carat_sim.debugger.history import Moment
from carat_sim.debugger.session import Session
from carat_sim.debugger.watches import MOST_WATCHED
from carat_sim.errors import LoadError
from carat_sim.libc.abi import Errno
from carat_sim.libc.mount import RememberingMount
from carat_sim.simulator.setup import plug_in_files

FORMAT = 2
MAX_SIZE = 256 << 20  # once unpacked
_CONFIG: dict[str, Any] = {
    "backend": str, "memory": str | int, "move_every": int | None, "move_unit": str,
    "move_policy": str, "seed": int, "max_steps": int | None, "settings": dict,
}  # fmt: skip
_FORMAT_1_SETTINGS = {
    "kernel.realloc": "exact",
    "kernel.busy_waits": "run",
    "kernel.main_stack": "freed",
    "dvm.stacks": "paged",
}
# These calls could give a wrong result when format 1 was current, so its runs may go otherwise now.
_CORRECTED = (
    "setvbuf",
    "setbuf",
    "setlinebuf",
    "mmap",
    "munmap",
    "stat",
    "lstat",
    "fstat",
    "llvm.frameaddress.p0",
)
Kind = TypeVar("Kind")


def _encoded(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data).decode()


def _decoded(text: str | None) -> bytes | None:
    return None if text is None else b64decode(text)


def record(session: Session) -> bytes:
    replay = session._replay
    mount = replay.mount
    fields = {
        "recording": "carat-sim",
        "format": FORMAT,
        "programs": [{"name": p.name, "ir": p.ir, "sources": p.sources} for p in replay.programs],
        "config": {key: value for key, value in asdict(replay.config).items() if key in _CONFIG},
        "args": replay.args,
        "stdin": _encoded(replay.stdin),
        "mount": {
            "root": mount.root and str(mount.root),
            "files": {path: _encoded(data) for path, data in mount.files.items()},
            "folders": mount.folders,
            "listings": mount.listings,
            "statuses": mount.statuses,
            "errors": mount.errors,
        },
        "requests": sorted(replay.requests.items()),
        "moment": replay.moment,
        "steps_every_move": replay.steps_every_move,
        "conditions": sorted((*place, each.text) for place, each in session._conditions.items()),
        "breakpoints": sorted(session.breakpoints),
        "watchpoints": sorted(session.watchpoints),
    }
    return gzip.compress(json.dumps(fields, default=str).encode(), mtime=0)


def open_recording(data: bytes, trust_plug_ins: bool = False) -> Session:
    """The session, at the moment that was saved."""
    try:
        text = gzip.GzipFile(fileobj=BytesIO(data)).read(MAX_SIZE + 1)
        if len(text) > MAX_SIZE:
            raise LoadError(f"the recording is larger than the limit of {MAX_SIZE >> 20} MB")
        fields = json.loads(text)
        if (version := _a(int, fields["format"])) not in (1, FORMAT):
            raise LoadError(f"the recording is from a newer carat-sim (its format is {version})")
        session = _session(fields, trust_plug_ins)
        moment = _moment(fields["moment"])
        for file, line, condition in fields.get("conditions", ()):
            session.break_at(_a(str, file), _a(int, line), _a(str, condition))
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, RecursionError):
        raise LoadError("this is not a recording, or it is damaged") from None
    session.go_to(moment)
    return session


def _a(kind: type[Kind], value: object) -> Kind:
    if not isinstance(value, kind):
        raise TypeError
    return value


def _moment(pair: Any) -> Moment:
    return Moment(*(max(0, _a(int, each)) for each in pair))


def _session(fields: dict[str, Any], trust_plug_ins: bool) -> Session:
    config = Config(**{key: _a(kind, fields["config"][key]) for key, kind in _CONFIG.items()})
    if fields["format"] == 1:
        config = replace(config, settings={**config.settings, **_FORMAT_1_SETTINGS})
    if (files := plug_in_files(config)) and not trust_plug_ins:
        raise LoadError(
            f"the recording runs Python from {', '.join(files)}; if you trust that, add --trust"
        )
    saved = fields["mount"]
    mount = RememberingMount(saved["root"] and Path(saved["root"]), is_present=False)
    mount.files = {path: _decoded(data) for path, data in _a(dict, saved["files"]).items()}
    mount.folders = _a(dict, saved["folders"])
    mount.listings = {
        path: _a(dict, names) for path, names in _a(dict, saved.get("listings", {})).items()
    }
    mount.statuses = {
        path: pair and [_a(int, pair[0]), _a(int, pair[1])]
        for path, pair in _a(dict, saved.get("statuses", {})).items()
    }
    mount.errors = {path: Errno(code) for path, code in _a(dict, saved["errors"]).items()}
    program, *others = (
        from_ir(
            _a(str, each["name"]),
            _a(str, each["ir"]),
            {name: _a(str, text) for name, text in _a(dict, each["sources"]).items()},
        )
        for each in fields["programs"]
    )
    args = [_a(str, each) for each in fields["args"]]
    stdin = _decoded(fields["stdin"])
    session = Session(program, config, args=args, stdin=stdin, others=others, _mount=mount)
    called = [name for name in _CORRECTED if name in program.module.declared]
    if fields["format"] == 1 and called:
        session.notice = (
            f"This recording is from before {called[0]} was corrected, so its run may differ."
        )
    session._replay.steps_every_move = _a(bool, fields.get("steps_every_move", False))
    session._replay.requests = {
        _moment(at): (_a(str, name), *rest) for at, (name, *rest) in fields["requests"]
    }
    session.breakpoints |= {(_a(str, file), _a(int, line)) for file, line in fields["breakpoints"]}
    session.watchpoints |= {
        (_a(int, block), _a(int, offset), min(_a(int, size), MOST_WATCHED))
        for block, offset, size in fields["watchpoints"]
    }
    return session
