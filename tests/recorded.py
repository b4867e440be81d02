"""Recordings that a release made, each with what that release showed on opening it.

With a release on `PYTHONPATH`, `python tests/recorded.py FILE.json.xz` stores one for each back end
and each program in `stored/recorded/`. A comment in a program says where to stop. It uses only the
public API.
"""

import gzip
import json
import lzma
import os
import sys
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import carat_sim
from carat_sim import CaratSimError, Config
from carat_sim.debugger import Moment, Session, open_recording, record

PROGRAMS = Path(__file__).parent / "stored" / "recorded"
BACKENDS = ("none", "carat", "paging", "mmp", "dvm", "toast", "bounds")
TYPED = ["3\n", "ada 2.5\n", "grace 19.25\n", "edsger 7\n"]
MOUNTED = {"numbers.txt": "3\n1\n4\n15\n92\n6\n", "data/words.txt": "alpha\nbravo\ncharlie\n"}
MOST_STOPS = 6


def shown(session):
    blocks = session.memory.blocks(0, session.memory.count)
    change, move = session.change, session.move
    is_running = session.status is None and not session.awaits_input
    return {
        "moment": list(session.moment),
        "status": session.status,
        "stopped_by": session.stopped_by,
        "transcript": session.transcript.decode(),
        "frames": [[each.function, each.line] for each in session.frames()] if is_running else [],
        "variables": {each.name: each.text for each in session.variables()} if is_running else {},
        "globals": {each.name: each.text for each in session.globals()} if is_running else {},
        "allocations": [[each.id, each.address, each.size] for each in blocks],
        "move": move and move.phase,
        "moves": session.stats()["moves"]["done"],
        "change": change and [change.old.text, change.new.text],
        "breakpoints": sorted(map(list, session.breakpoints)),
        "conditions": sorted(map(list, session.conditional_breakpoints)),
        "watchpoints": sorted(map(list, session.watchpoints)),
    }


def stops(session):
    """What is shown at once, at the next few stops, at the end, and at the stop before that."""
    yield shown(session)
    for _ in range(MOST_STOPS):
        session.step("breakpoint")
        yield shown(session)
    session.go_to(Moment(10**6))
    yield shown(session)
    session.step("breakpoint", backwards=True)
    yield shown(session)


def requests(session):
    """A back end may refuse some of these."""
    for ask in (
        lambda: session.begin_move(session.memory.newest().address, "allocation"),
        lambda: session.swap_out(session.memory.newest().address),
        session.compact,
    ):
        with suppress(CaratSimError):
            ask()
        session.go_to(Moment(session.moment.instruction + 3))


def recorded(source, backend, folder):
    with chdir(PROGRAMS):
        program = carat_sim.load(source.name, cflags=["-fdebug-compilation-dir=."])
    number = BACKENDS.index(backend)
    config = Config(
        backend=backend,
        move_every=[None, 97, 211][(number + len(source.stem)) % 3],
        seed=number,
        mount=folder if source.stem.startswith("folder") else None,
        settings={"kernel.quantum": 40} if source.stem == "workers" else {},
    )
    is_typed = source.stem == "dialogue" and number % 2
    stdin = None if is_typed else "".join([*TYPED, "the rest\n"]).encode()
    session = Session(program, config, args=["one", "twö"], stdin=stdin)
    lines = dict(enumerate(source.read_text().splitlines(), 1))
    (save,) = (number for number, line in lines.items() if line.endswith("// SAVE"))
    session.break_at(source.name, save)
    for number, line in lines.items():
        if line.endswith("// BREAK"):
            session.break_at(source.name, number)
        elif "// WHEN " in line:
            session.break_at(source.name, number, line.partition("// WHEN ")[2])
    typed = list(TYPED)
    while True:
        session.step("breakpoint")
        if session.awaits_input:
            session.type(typed.pop(0))
        elif session.frames()[0].line == save:
            break
        else:
            requests(session)
    session.watch("mean")
    if backend in ("carat", "dvm"):
        session.begin_move(session.memory.newest().address)
        session.step("phase")
    return record(session)


def store(file):
    stored = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in MOUNTED.items():
            (path := Path(folder, name)).parent.mkdir(exist_ok=True)
            path.write_text(text)
            os.utime(path, (1_600_000_000, 1_600_000_000))
        for source in sorted(PROGRAMS.glob("*.c")):
            for backend in BACKENDS:
                data = recorded(source, backend, folder)
                stored[f"{source.stem}-{backend}"] = {
                    "recording": gzip.decompress(data).decode().replace(folder, "/course/input"),
                    "stops": list(stops(open_recording(data))),
                }
    Path(file).write_bytes(lzma.compress(json.dumps(stored).encode()))


if __name__ == "__main__":
    store(*sys.argv[1:])
