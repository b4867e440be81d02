"""Profiles and access traces: against the statistics, counts worked by hand, and Valgrind's reader."""

import io
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from carat_sim import Config, Simulator
from carat_sim.debugger import Session
from carat_sim.schemes.registry import BACKENDS
from tests.support import PROGRAMS, load_file, load_text
from tests.test_tui import using

SOURCE = """char pages[700][4096];
static void near(void) { for (int i = 0; i < 700; i++) pages[0][i]++; }
static void far(void) { for (int i = 0; i < 700; i++) pages[i][0]++; }
int main(void) { void (*volatile go)(void) = far;
  near();
  for (int i = 0; i < 3; i++) go(); }"""


def profiled(program, settings=None, **options):
    trace = io.BytesIO()
    config = Config(settings=settings or {}, **options)
    simulator = Simulator(program, config, profile=True, accesses=trace)
    simulator.run()
    return simulator, trace.getvalue()


@pytest.mark.parametrize("backend", BACKENDS)
def test_totals_are_the_statistics_and_nothing_is_changed(backend):
    program = load_file("example:threads")
    settings = {"cache.model": "on" if len(backend) % 2 else "off"}
    plain = Simulator(program, Config(backend=backend, move_every=900, settings=settings))
    plain.run()
    simulator, trace = profiled(program, settings, backend=backend, move_every=900)
    stats = simulator.stats()
    assert stats == plain.stats()
    expected = {name: stats[name] for name in ("instructions", "loads", "stores", "library_words")}
    expected |= {f"cycles_{cause}": each for cause, each in stats["cycles"].items()}
    expected |= {"cycles": expected.pop("cycles_total"), "guards": stats["guards"]["executed"]}
    expected |= stats["protection"] | (stats["caches"] or {})
    totals = {name: sum(lines.values()) for name, lines in simulator.profile().events.items()}
    assert totals == {n: e for n, e in expected.items() if e and not re.search("bytes|regions", n)}
    assert trace.count(b"\n") == stats["loads"] + stats["stores"] + stats["library_words"]


def test_each_cost_is_at_its_line_in_both_tiers():
    engines = ({"machine.engine": each} for each in ("interpreter", "native"))
    (first, trace), (second, again) = (
        profiled(load_text(SOURCE), each, backend="paging") for each in engines
    )
    profile = first.profile()
    assert (profile, trace) == (second.profile(), again)

    def at(event):
        return {line: cost for (_, line), cost in profile.by_line(event).items() if line in (2, 3)}

    assert at("stores") == {2: 700, 3: 2100}
    assert at("tlb_lookups") == {2: 1401, 3: 4899}  # a fault makes its access again
    assert at("cycles_page_faults") == {2: 1000, 3: 699_000}
    assert at("tlb_misses")[2] == 2 and at("tlb_misses")[3] > 2700
    calls = {(line.line, callee.name): count for (line, callee), count in profile.calls.items()}
    assert calls == {(5, "near"): 1, (6, "far"): 3}
    addresses = [int(e[3:-2], 16) for e in trace.splitlines() if re.fullmatch(rb" S \w{8,},1", e)]
    assert [each - addresses[0] for each in addresses[699:703]] == [699, 0, 4096, 8192]


def test_a_python_back_ends_counter_is_at_its_line(tmp_path):
    (tmp_path / "b.py").write_text(
        "from carat_sim.backends import *\nclass B(Backend):\n name, writes = 'b', 0\n"
        " def permit(*_): pass\n def switch(*_): pass\n"
        " def check(self, address, size, access, _):\n"
        "  self.writes += access == Access.WRITE and address % 4096 == 0\n  return Reach(0, 1 << 40)\n"
        " def counters(self): return {'writes': self.writes}"
    )
    simulator, _ = profiled(load_text(SOURCE), backend=f"{tmp_path / 'b.py'}:B")
    by_line = simulator.profile().by_line("writes")
    assert {line: cost for (_, line), cost in by_line.items()} == {2: 1, 3: 2100}


@pytest.mark.skipif(not shutil.which("callgrind_annotate"), reason="it needs Valgrind")
def test_callgrind_annotate_reads_it(cli):
    Path("my prog.c").write_text(SOURCE)
    assert cli("run", "my prog.c", "--profile", "p.out", "--stats", "s.json")[0] == 0
    total = int(re.search(r'"instructions": (\d+)', Path("s.json").read_text())[1])
    command = ["callgrind_annotate", "--inclusive=yes", "--show=instructions", "p.out"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert re.search(rf"{total:,} \(100.0%\) +my prog.c:main", done.stdout) and not done.stderr
    assert "far (3x)" in done.stdout


def test_results_are_written_after_a_fault_and_never_over_each_other(cli):
    overflow = "run", "example:overflow", "--backend", "bounds"
    assert cli(*overflow, "--profile", "p", "--accesses", "a")[0] == 139
    assert "fn=fill" in Path("p").read_text() and Path("a").read_text().count(",4\n") == 10
    assert "two results" in cli(*overflow, "--profile", "p", "--accesses", "./p")[2]


def test_the_heat_column_follows_the_run_backwards():
    session = Session(load_file(PROGRAMS / "movable" / "ring.c"))
    session.step("line")
    session.begin_move(session.memory.newest().address)

    @using(session)
    async def _(user):
        await user.press("c")
        stats = session.stats()
        assert re.search(r"\d+%[▁-█] ", await user.press("H")) and session.stats() == stats
        await user.press("C")
        assert not session.profile().by_line("instructions")
        assert "with cycles" not in await user.press("H")
