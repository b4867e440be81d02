"""Whole programs print what they print natively, whatever the kernel does to them."""

import itertools
import random

import pytest

from carat_sim import programs
from carat_sim.schemes.registry import BACKENDS
from carat_sim.testing import check_invariants
from tests.support import (
    PROGRAMS,
    assert_native_output,
    corpus,
    load_file,
    run,
    start,
)


def each(*folders):
    return pytest.mark.parametrize("path", corpus(*folders), ids=lambda path: path.stem)


levels = pytest.mark.parametrize("level", ["g", "0", "2"])


def check_moves(path, level, **options):
    stats = assert_native_output(path, level, **options).stats()
    if path.parent.name == "movable":
        assert stats["moves"]["done"] == (stats["instructions"] - 1) // options["move_every"]
        assert stats["allocations"]["pinned"] == 0
    elif level != "2":
        assert stats["allocations"]["pinned"] > 0


@each("movable", "exposed")
@levels
@pytest.mark.one_in(2)
def test_moves_are_invisible(path, level):
    check_moves(path, level, move_every=7, move_unit="page", seed=1)
    check_moves(
        path, level, move_every=101, move_unit="allocation", move_policy="worst", backend="none"
    )
    if level == "g":
        check_moves(path, level, move_every=1, move_unit="allocation", seed=2)


@pytest.mark.sweep
@each("movable", "exposed")
@levels
def test_moves_are_invisible_on_every_schedule(path, level):
    for every, unit, seed in itertools.product((1, 7, 101), ("page", "allocation"), range(3)):
        regions = {"carat.regions": "allocation" if seed == 2 else "coarse"}
        check_moves(path, level, move_every=every, move_unit=unit, seed=seed, settings=regions)


@each("movable", "exposed", "libc", "threads")
@pytest.mark.one_in(3)
def test_swap_compaction_and_a_neighbour_are_invisible(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulator = start(
        load_file(path), {"carat.regions": "allocation", "kernel.quantum": 40}, move_every=37
    )
    simulator.spawn(load_file(PROGRAMS / "puppet.c"))
    choose = random.Random(path.stem)
    while simulator.run(choose.randrange(1, 60)) is None:
        for block in choose.sample(simulator.allocations(), k=3):
            simulator.swap_out(block.address)
        if choose.random() < 0.1:
            simulator.compact()
            check_invariants(simulator)
    assert simulator.output == path.with_suffix(".expected").read_bytes()
    assert simulator.stats()["swap"]["ins"] > 0


@each("language", "libc", "threads")
@levels
@pytest.mark.one_in(3)
def test_language_and_library(path, level):
    assert_native_output(path, level, move_every=211 if level == "g" else None)


@pytest.mark.sweep
@each("language", "libc", "threads")
@pytest.mark.parametrize("level", "g0123")
def test_language_and_library_with_moves(path, level):
    for backend in BACKENDS:
        assert_native_output(path, level, backend=backend, move_every=13)


@pytest.mark.parametrize("seed", range(4))
def test_threads_on_any_schedule(seed):
    path = PROGRAMS / "threads" / "synchronisation.c"
    simulator = assert_native_output(
        path, "g", {"kernel.quantum": 1 + 5 * seed}, seed=seed, move_every=31
    )
    assert simulator.stats()["threads"]["switches"] > 50
    assert simulator.stats()["allocations"]["pinned"] == 0


@pytest.mark.parametrize("path", sorted((PROGRAMS / "language" / "ir").glob("*.ll")))
def test_ir_from_other_compilers(path):
    expected = PROGRAMS / "language" / f"{path.name.partition('.')[0]}.expected"
    assert run(load_file(path), move_every=5).output == expected.read_bytes()


@each("faults")
@levels
@pytest.mark.parametrize("regions", ["coarse", "allocation"])
def test_faults_on_the_marked_line(path, level, regions):
    lines = path.read_text().splitlines()
    simulator = run(load_file(path, level), {"carat.regions": regions})
    assert simulator.output == b"before\n"
    if regions == "coarse" and "pages miss it" in lines[0]:
        assert simulator.status == 0
    else:
        fault = simulator.stats()["fault"]
        assert (simulator.status, fault["kind"], fault["file"]) == (139, "protection", str(path))
        assert "FAULT" in lines[fault["line"] - 1]


@each("faults")
def test_no_protection_catches_nothing(path):
    assert run(load_file(path), backend="none").faults == []


@pytest.mark.parametrize(
    "name", sorted(set(programs.examples()) - {"watch", "pinned", "mountain", "reach"})
)
@pytest.mark.one_in(2)
def test_examples_do_not_notice_moves(name):
    program = load_file(f"example:{name}")
    still, moving = (
        run(program),
        run(program, move_every=997 if name in ("recursion", "accelerator") else 53),
    )
    assert (moving.output, moving.status) == (still.output, still.status)
    assert still.status == {"deadlock": 134, "protect": 139, "watchpoint": 139}.get(name, 0)


@each("movable")
def test_counts_agree_across_back_ends(path):
    runs = [run(load_file(path)), run(load_file(path), backend="none", move_every=9)]
    first, second = (
        [each.stats()[key] for key in ("instructions", "loads", "stores")] for each in runs
    )
    assert first == second
