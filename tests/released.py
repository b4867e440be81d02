"""What a released commit did, for later ones to match.

In a checkout of that commit, `python -m tests.released FOLDER` stores a spread of runs and a
recording for each back end. It uses only the public API.
"""

import gzip
import hashlib
import json
import random
import sys
from functools import cache
from pathlib import Path

import carat_sim
from carat_sim import Config, Simulator, programs
from carat_sim.debugger import Moment, Session, record

PROGRAMS = Path(__file__).parent / "programs"
BACKENDS = ("none", "carat", "paging", "mmp", "dvm", "toast")
TINY = {
    "paging.tlb_entries": 4,
    "paging.tlb_ways": 2,
    "paging.tlb2_entries": 8,
    "paging.pwc_entries": 32,
    "mmp.plb_entries": 8,
    "mmp.sidecars": 3,
    "dvm.avc_entries": 32,
    "dvm.bitmap_entries": 2,
    "dvm.tlb_entries": 2,
    "cache.l1_entries": 16,
    "cache.l2_entries": 64,
}
POLICIES = ("paging.tlb", "paging.tlb2", "paging.pwc", "mmp.plb", "dvm.avc", "dvm.tlb", "cache.l1")
VARIANTS = [
    ("none", {}),
    ("carat", {}),
    ("carat", {"carat.opts": "none"}),
    ("carat", {"carat.regions": "allocation"}),
    ("carat", {"carat.tracking": "paper"}),
    ("carat", {"kernel.stack": "split", "kernel.block_size": "4K"}),
    ("paging", {}),
    ("paging", {"paging.page": "2M"}),
    *(
        ("mmp", {"mmp.table": table, "mmp.grain": grain})
        for table in ("minisst", "vector", "sst")
        for grain in ("coarse", "fine")
    ),
    *(("dvm", {"dvm.variant": each}) for each in ("pe", "pe-preload", "bitmap")),
    *(("toast", {"toast.protection": each}) for each in ("capability", "mpk")),
]
MOST_STEPS = 60_000
_RELEASED_PARTS = ("page_expand", "patch_escapes", "patch_registers", "allocate_and_copy")


def cases(each_program, seed):
    """Each program meets a few variants, under settings and schedules drawn from the seed."""
    folders = ("movable", "exposed", "faults", "language", "libc", "threads", "speed")
    names = [f"{f}/{path.name}" for f in folders for path in sorted((PROGRAMS / f).glob("*.c"))]
    names += ["busy.c"] * 4 + [f"example:{name}" for name in programs.examples()]
    names += [f"workload:{name}" for name in programs.workloads()]
    choose = random.Random(seed)
    for name in names:
        for backend, variant in choose.sample(VARIANTS, each_program):
            settings = dict(variant)
            if choose.random() < 0.3:
                settings["cache.model"] = "on"
            if choose.random() < 0.4:
                settings |= TINY
                for structure in POLICIES:
                    settings[f"{structure}_policy"] = choose.choice(["lru", "fifo", "random"])
            config = {
                "backend": backend,
                "settings": settings | {"kernel.quantum": choose.choice([1000, 30])},
                "memory": "1M" if name in ("example:swap", "example:compact") else "256M",
                "move_every": choose.choice([None, 211, 499]),
                "move_unit": choose.choice(["page", "allocation"]),
                "move_policy": choose.choice(["random", "random", "worst"]),
                "seed": choose.randrange(100),
                "max_steps": MOST_STEPS,
            }
            if name == "busy.c":
                config["memory"] = choose.choice(["384K", "256M"])
            yield {"program": name, "level": choose.choice("gg02"), "config": config}


@cache
def load(name, level):
    if ":" in name:
        return carat_sim.load(name, optimize=level)
    return carat_sim.load(
        PROGRAMS / name, optimize=level, cflags=[f"-ffile-prefix-map={PROGRAMS}/="]
    )


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def start(case, program=None, **settings):
    config = case["config"] | {"settings": settings | case["config"]["settings"]}
    stdin = (PROGRAMS / case["program"]).with_suffix(".stdin")
    return Simulator(
        program or load(case["program"], case["level"]),
        Config(**config),
        stdin=stdin.read_bytes() if stdin.is_file() else b"",
    )


def with_released_title(table):
    right, wrong = "dirty lines, which a crash may keep or lose", "lines that a crash would lose"
    return table._replace(title=table.title.replace(right, wrong))


def with_released_costs(data):
    """A move's cost has gained parts."""
    data = json.loads(json.dumps(data))
    if (parts := data.pop("modelled_cycles", None)) is not None and "veto" not in data:
        data["modelled_cycles"] = {key: parts[key] for key in _RELEASED_PARTS if key in parts}
    return data


def outcome(simulator):
    events = []
    simulator.subscribe(lambda event: events.append((event.kind, event.instruction, event.data)))
    simulator.run()
    return {
        "stats": simulator.stats(),
        "output": digest(simulator.output.hex()),
        "events": digest([(kind, at, with_released_costs(data)) for kind, at, data in events]),
        "tables": digest([with_released_title(each) for each in simulator.describe()]),
        "addresses": digest([(each.id, each.address) for each in simulator.allocations()]),
    }


def seen_in(session):
    blocks = session.memory.blocks(0, session.memory.count)
    return {
        "moment": list(session.moment),
        "transcript": session.transcript.decode(),
        "addresses": digest([(each.id, each.address) for each in blocks]),
        "stats": session.stats(),
    }


def recorded_session(backend):
    """Threads, moves, swap, typed input and requests, saved in the middle of a move."""
    config = Config(backend=backend, memory="384K", move_every=701, seed=3)
    session = Session(load("busy.c", "g"), config)
    session.step("breakpoint")
    session.type("9\n")
    session.go_to(Moment(2000))
    session.swap_out(session.memory.newest().address)
    session.go_to(Moment(3000))
    session.compact()
    session.go_to(Moment(9000))
    session.begin_move(session.memory.newest().address)
    session.step("phase")
    return session


def store(folder, each_program=3, seed=0):
    runs = [case | outcome(start(case)) for case in cases(int(each_program), int(seed))]
    recordings = {}
    for backend in BACKENDS:
        session = recorded_session(backend)
        Path(folder, f"busy-{backend}.caratrec").write_bytes(record(session))
        saved = seen_in(session)
        session.step("breakpoint")
        recordings[backend] = {"saved": saved, "end": seen_in(session)}
    text = json.dumps({"runs": runs, "recordings": recordings})
    Path(folder, "released.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    store(*sys.argv[1:])
