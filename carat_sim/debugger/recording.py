"""Recordings: a run's inputs, a moment in it and all that the user set, as gzipped JSON.

Opening one replays it. Its digests tell whether the replay is the same run, and its saved view is
there to show if it is not.
"""

from __future__ import annotations

import gzip
import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass, field, replace
from io import BytesIO
from typing import Any

from carat_sim.compiler.build import from_ir
from carat_sim.config import Config
from carat_sim.debugger.diagram import Diagram
from carat_sim.debugger.digests import Digest
from carat_sim.debugger.goals import Condition
from carat_sim.debugger.history import Moment
from carat_sim.debugger.old_recordings import migrated
from carat_sim.debugger.replay import DEFAULTS
from carat_sim.debugger.saved_view import SavedFrame, SavedVariable, SavedView
from carat_sim.debugger.session import Session
from carat_sim.debugger.shapes import shaped
from carat_sim.debugger.watches import MOST_WATCHED, InRegister, NamedWatch
from carat_sim.errors import LoadError, UsageError
from carat_sim.kernel.files.image import MountImage
from carat_sim.simulator.setup import plug_in_files, settings_of
from carat_sim.variables.values import Value

FORMAT = 3
MAX_SIZE = 256 << 20  # once unpacked
_MOST_OUTPUT, _MOST_GLOBALS = 1 << 20, 200  # in the saved view
_LARGEST = 1 << 48  # of an allocation's number, or an offset in it
_DAMAGED = "this is not a recording, or it is damaged"
_DAMAGE = (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, RecursionError)


@dataclass
class _Program:
    name: str
    ir: str
    sources: dict[str, str]


@dataclass
class _Config:
    backend: str
    memory: str | int
    move_every: int | None
    move_unit: str
    move_policy: str
    seed: int
    max_steps: int | None
    settings: dict[str, str]  # every one, so that no later default can change the run


@dataclass(kw_only=True)
class _Recording:
    """The members of the JSON. Bytes are in base 64. An older format lacks those with defaults."""

    recording: str = "carat-sim"
    format: int = FORMAT
    version: str = ""
    caveat: str = ""

    # What decides the run
    programs: list[_Program]
    config: _Config
    args: list[str]
    stdin: str | None
    mount: dict[str, Any]
    requests: list[tuple[Moment, list[Any]]]
    steps_every_move: bool

    # What the user set
    moment: Moment
    breakpoints: list[tuple[str, int]]
    conditions: list[tuple[str, int, str]]
    watchpoints: list[tuple[int, int, int]]
    named_watches: list[NamedWatch] = field(default_factory=list)
    register_watches: list[InRegister] = field(default_factory=list)
    expressions: list[str] = field(default_factory=list)
    selection: tuple[int, int] = (0, 0)

    # What the run did
    digests: list[tuple[Moment, Digest]] = field(default_factory=list)
    view: SavedView | None = None


# Saving


def record(session: Session) -> bytes:
    replay, view = session._replay, _view_of(session)
    config = {name: getattr(replay.config, name) for name in _Config.__annotations__}
    config["settings"] = replay.kernel.settings.written()
    digests = replay.trail.digests | {replay.moment: replay.digest()}
    recording = _Recording(
        version=view.version,
        programs=[_Program(each.name, each.ir, each.sources) for each in replay.programs],
        config=_Config(**config),
        args=list(replay.args),
        stdin=_encoded(replay.stdin),
        mount=replay.mount.saved() if replay.mount else {},
        requests=[(at, list(request)) for at, request in sorted(replay.requests.items())],
        steps_every_move=replay.steps_every_move,
        moment=replay.moment,
        breakpoints=sorted(session.breakpoints),
        conditions=sorted((*place, each.text) for place, each in session._conditions.items()),
        watchpoints=sorted(session.watchpoints),
        named_watches=session._watches.saved(session.watchpoints),
        register_watches=sorted(session._watches.registers),
        expressions=session.expressions,
        selection=session.selection,
        digests=sorted(digests.items()),
        view=view,
    )
    text = json.dumps(asdict(recording), default=str).encode()
    if len(text) > MAX_SIZE:
        raise UsageError(
            f"its programs, input and files come to more than the limit of {MAX_SIZE >> 20} MB"
        )
    return gzip.compress(text, mtime=0)


def _view_of(session: Session) -> SavedView:
    from importlib import metadata  # slow to import

    def saved(values: list[Value]) -> list[SavedVariable]:
        return [SavedVariable(each.name, each.type, each.text) for each in values]

    has_thread = session._replay.kernel.scheduler.current is not None
    places = enumerate(session.frames())
    return SavedView(
        metadata.version("carat-sim"),
        session.moment,
        session.status,
        session.transcript[-_MOST_OUTPUT:].decode(errors="replace"),
        session.fault_report,
        [SavedFrame(place, saved(session.variables(number))) for number, place in places],
        saved(session.globals()[:_MOST_GLOBALS] if has_thread else []),
        session.diagram(*session.selection) if session.status is None else Diagram({}, 0, 0),
    )


def _encoded(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data).decode()


# Opening


def open_recording(data: bytes, trust_plug_ins: bool = False) -> Session:
    """The session, at the moment that was saved. If it replays differently, see its `departure`."""
    try:
        recording = _read(data)
        session = _session(recording, trust_plug_ins)
        _set_stops(session, recording)
    except _DAMAGE:
        raise LoadError(_DAMAGED) from None
    session.saved, session._caveat = recording.view, recording.caveat
    session.expressions, session.selection = recording.expressions, recording.selection
    session._replay.follow(dict(recording.digests), Moment(*(max(0, n) for n in recording.moment)))
    session.note_saved()
    return session


def check_recording(data: bytes) -> None:
    """Raise `LoadError` for the damage that can be seen without replaying it."""
    try:
        _read(data)
    except _DAMAGE:
        raise LoadError(_DAMAGED) from None


def _read(data: bytes) -> _Recording:
    text = gzip.GzipFile(fileobj=BytesIO(data)).read(MAX_SIZE + 1)
    if len(text) > MAX_SIZE:
        raise LoadError(f"the recording is larger than the limit of {MAX_SIZE >> 20} MB")
    fields = json.loads(text)
    if (number := shaped(int, fields["format"])) not in range(1, FORMAT + 1):
        raise LoadError(f"the recording is from a newer carat-sim (its format is {number})")
    return shaped(_Recording, migrated(fields))


def _config(recording: _Recording, trust_plug_ins: bool) -> Config:
    """It names only the settings that are not today's defaults, as a user's own would."""
    config = Config(**asdict(recording.config))
    if (files := plug_in_files(config)) and not trust_plug_ins:
        raise LoadError(
            f"the recording runs Python from {', '.join(files)}; if you trust that, add --trust"
        )
    usual = settings_of(replace(config, settings=DEFAULTS)).written()
    chosen = {key: value for key, value in config.settings.items() if usual.get(key) != value}
    config = replace(config, settings=chosen)
    try:
        settings_of(config)
    except UsageError as error:
        maker = f"carat-sim {recording.version}".strip()
        raise LoadError(f"the recording, from {maker}, cannot be replayed: {error}") from None
    return config


def _session(recording: _Recording, trust_plug_ins: bool) -> Session:
    config = _config(recording, trust_plug_ins)
    program, *others = (from_ir(each.name, each.ir, each.sources) for each in recording.programs)
    stdin = _decoded(recording.stdin)
    mount = MountImage.opened(recording.mount) if recording.mount else None
    session = Session(
        program, config, args=recording.args, stdin=stdin, others=others, _mount=mount
    )
    session._replay.steps_every_move = recording.steps_every_move
    session._replay.requests = {
        at: (shaped(str, name), *rest) for at, (name, *rest) in recording.requests
    }
    return session


def _set_stops(session: Session, recording: _Recording) -> None:
    for allocation, offset, *_ in (recording.selection, *recording.watchpoints):
        if not 0 <= allocation < _LARGEST or abs(offset) >= _LARGEST:
            raise ValueError
    session.breakpoints |= set(recording.breakpoints)
    session._conditions = {
        (file, line): Condition(text) for file, line, text in recording.conditions
    }
    session.watchpoints |= {
        (block, offset, min(size, MOST_WATCHED)) for block, offset, size in recording.watchpoints
    }
    session._watches.restore(recording.named_watches)
    session._watches.registers |= set(recording.register_watches)


def _decoded(text: str | None) -> bytes | None:
    return None if text is None else b64decode(text)
