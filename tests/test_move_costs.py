"""The parts of a move's cost add up to the rise in the run's total, whatever the move."""

import json

import pytest

from carat_sim import Config
from carat_sim.debugger import Session
from carat_sim.schemes.registry import BACKENDS
from tests.support import load_file, start


def total(run):
    return run.stats()["cycles"]["total"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_request_shows_what_it_was_charged(backend):
    session = Session(load_file("example:ring"), Config(backend=backend))
    while not session.transcript:
        session.step()
    for ask in (session.begin_move, session.begin_move, session.swap_out):
        before = total(session)
        ask(session.memory.newest().address)
        while not session.move.finished:
            session.step()
        assert sum(session.move.modelled_cycles.values()) == total(session) - before > 0


@pytest.mark.parametrize(
    ("name", "memory", "causes"),
    [
        ("fork", "256M", {"fork", "schedule"}),
        ("recursion", "256M", {"stack growth"}),
        ("swap", "1M", {"swap-out", "swap-in"}),
        ("compact", "1M", {"compaction"}),
        ("pinned", "256M", {"sim_move"}),
    ],
)
@pytest.mark.parametrize(
    "backend",
    [
        pytest.param(each, marks=[pytest.mark.sweep] * (each not in ("mmp", "paging")))
        for each in BACKENDS
    ],
)
def test_each_move_of_a_run_shows_what_it_was_charged(name, memory, causes, backend):
    every = 40 if name == "fork" else None
    settings = {"cache.model": "on", "kernel.swap": 0 if name == "compact" else "auto"}
    simulator = start(
        load_file(f"example:{name}"), settings, backend=backend, memory=memory, move_every=every
    )
    totals, seen = {}, set()

    def check(event):
        facts = event.data
        if facts["phase"] == "request":
            totals[facts["move"]] = total(simulator)
            seen.add(facts["cause"])
        elif facts["phase"] == "resume":
            rise = total(simulator) - totals.pop(facts["move"])
            assert sum(facts.get("modelled_cycles", {}).values()) == rise

    simulator.subscribe(check, "move")
    assert simulator.run() == 0
    has_faults = backend in ("paging", "dvm", "segments")  # which do the rest, with no move
    assert seen >= (causes & {"fork", "schedule", "sim_move"} if has_faults else causes)


def test_compares_price_of_a_move_includes_its_shootdown(cli):
    command = "compare example:ring --backend paging --set paging.page=4K --move-every 50"
    prices = [
        json.loads(cli(*command.split(), "--set", f"cost.shootdowns={each}", "--format", "json")[1])
        for each in (0, 1000)
    ]
    free, dear = (each["runs"][0]["modelled_cycles_per_move"] for each in prices)
    assert dear == free + 1000
