"""The manual's commands and code run, and print what it says they do."""

import csv
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import carat_sim
from carat_sim.backends.contract import check_contract
from carat_sim.schemes.registry import BACKENDS
from carat_sim.simulator.setup import COMMON_SETTINGS
from tests.support import load_file, run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = "\n".join(each.read_text(encoding="utf-8") for each in PAGES if each.name[0] > "9")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


SESSIONS = [
    part.split("\n", 1) for block in blocks("console") for part in block.split("$ carat-sim ")[1:]
]


@pytest.mark.parametrize("command, shown", SESSIONS, ids=[command for command, _ in SESSIONS])
def test_console_sessions(command, shown, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    arguments = [sys.executable, "-m", "frontends.cli", *shlex.split(command)]
    done = subprocess.run(
        arguments, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert re.fullmatch(re.escape(shown).replace(re.escape("...\n"), "(.*\n)*"), done.stdout), (
        done.stdout
    )
    assert done.returncode not in (2, 125) and "Traceback" not in done.stdout, done.stdout


(PLOT,) = (each for each in blocks("python") if "sweep.csv" in each)


@pytest.mark.parametrize(
    "code", [each for each in blocks("python") if each != PLOT], ids=lambda code: code.split()[1]
)
def test_python_samples(code):
    names = {}
    exec(code, names)
    assert len(names) > 1
    for name, value in names.items():
        if name.startswith("test_"):
            value()
        elif name.startswith("Test"):
            value().runTest()


def test_the_page_on_adding_a_scheme(cli):
    (code,) = (each for each in blocks("python") if "(MmuBackend)" in each)
    Path("ranges.py").write_text(code)
    Path("plot.py").write_text(PLOT)
    page = (ROOT / "docs" / "new-scheme.md").read_text(encoding="utf-8")
    for line in "".join(re.findall(r"```bash\n(.*?)```", page, re.DOTALL)).splitlines():
        command, *arguments = shlex.split(line)
        if command == "python":
            subprocess.run([sys.executable, *arguments], check=True)
        else:
            assert cli(*arguments)[0] == 0
    assert len(PLOT.splitlines()) <= 10 and Path("sweep.png").stat().st_size > 10_000
    assert re.search(r"events: instructions .* range_misses", Path("bfs.out").read_text())
    paging, ranges = list(csv.DictReader(Path("sweep.csv").read_text().splitlines()))[::3]
    assert len(code.splitlines()) <= 50 and int(ranges["cycles"]) < int(paging["cycles"])
    Path("broken.py").write_text(re.sub(r" +self.ranges = list.*\n", "", code))
    with pytest.raises(AssertionError, match=r"reached|changes a count"):
        check_contract("broken.py:Ranges")


def test_the_sample_back_end_runs_programs(tmp_path):
    (code,) = (each for each in blocks("python") if "(Backend)" in each)
    assert len(code.splitlines()) < 50
    (tmp_path / "sample.py").write_text(code)
    backend = f"{tmp_path / 'sample.py'}:LastRegion"
    simulator = run(load_file("example:protect"), {"cost.misses": 7}, backend=backend, move_every=5)
    stats = simulator.stats()
    assert (stats["fault"]["line"], stats["cycles"]["protection"]) == (
        10,
        7 * stats["protection"]["misses"],
    )
    simulator.restore(simulator.snapshot())
    assert simulator.stats() == stats


def test_the_configuration_sample_is_toml():
    assert [min(tomllib.loads(text)) for text in blocks("toml")] == [
        "carat",
        "program",
        "due",
        "toast",
    ]


def test_every_public_name_and_setting_is_documented():
    members = [name for name in vars(carat_sim.Simulator) if name[0] != "_"]
    settings = [
        *COMMON_SETTINGS,
        *(each for backend in BACKENDS.values() for each in backend.all_settings()),
    ]
    for name in (
        *carat_sim.__all__,
        *members,
        *(
            re.sub(r"^(cost|energy|toast.type.\*)\.|_(entries|ways|policy)$", "", each.key)
            for each in settings
        ),
    ):
        assert f"`{name}" in MANUAL


def test_the_reading_guide_names_real_files():
    names = re.findall(
        r"`(?!carat_sim/)(\w+/[\w/.]*)`", (ROOT / "docs" / "reading.md").read_text("utf-8")
    )
    assert len(names) > 25 and all((ROOT / "carat_sim" / name).exists() for name in names)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([\w./-]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
