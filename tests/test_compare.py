"""`compare`, its sweeps and plots, and the suites that it and `reproduce` can run."""

import csv
import gzip
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from visualize import comparison
from visualize.pages import Origin

STORED = Path(__file__).parent / "stored"
SUITE = """
[[program]]
name = "sum <$1$>"
files = ["my sources/*.c"]
args = [3]
define = ["START=4"]
stdin = "input.txt"

[[program]]
files = "example:list"
"""


def test_compare_agrees_and_sweeps(cli):
    command = "compare example:tree --backend carat,paging --set paging.page=4K --sweep paging.tlb_entries=4,64"
    status, out, _ = cli(*command.split(), "--move-every", 500, "--format", "json")
    result = json.loads(out)
    assert (status, result["agree"]) == (0, True)
    *guarded, small, large = result["runs"]
    assert [run["variant"] for run in guarded] == [
        "carat coarse",
        "carat mpx",
        "carat allocation",
        "carat split",
    ]
    assert small["variant"] == "paging paging.tlb_entries=4"
    assert small["miss_rates"]["tlb"] >= large["miss_rates"]["tlb"] > 0


def test_compare_says_when_outputs_differ(cli):
    status, out, _ = cli("compare", "example:watch", "--backend", "carat,paging")
    assert status == 1 and "DIFFERS" in out


def test_compare_keeps_guest_text_as_text(cli):
    Path("=[bold]<b>.c").write_text("int main(void) { return *(volatile int *)0; }")
    for name in ("out.txt", "out.csv", "out.html"):
        assert cli("compare", "=[bold]<b>.c", "--backend", "none,dvm", "-o", name)[0] == 0
    assert "at =[bold]<b>.c:1: dvm pe," in Path("out.txt").read_text()
    assert ",'=[bold]<b>.c," in Path("out.csv").read_text()
    page = Path("out.html").read_text()
    assert "&lt;b&gt;" in page and "<b>" not in page and "http" not in page


def texts_in(path):
    return [each.text for each in ElementTree.parse(path).iter() if each.tag.endswith("}text")]


def test_a_sweep_of_memory_does_not_shrink_the_swap_area(cli):
    command = "compare example:popular --backend paging --set paging.page=4K --sweep memory=128K,1M"
    runs = json.loads(cli(*command.split(), "--format", "json")[1])["runs"]
    assert [(each["finished"], each["stats"]["swap"]["size"]) for each in runs] == [
        (True, 2 << 20)
    ] * 2


def test_a_sweep_is_a_curve_and_a_run_that_faults_is_marked(cli):
    Path("big.c").write_text("void *malloc(long); int main(void) { return !malloc(9 << 20); }")
    cli("compare", "big.c", "--backend", "none", "--sweep", "memory=1M,64M", "-o", "plot.SVG")
    assert {"memory, in bytes", "1M", "64M", "a run did not finish"} <= set(texts_in("plot.SVG"))
    command = "compare example:overflow --backend carat --sweep carat.regions=coarse,allocation"
    cli(*command.split(), "-o", "plot.svg")
    assert "a run did not finish" in texts_in("plot.svg")


def test_runs_are_ranked_by_their_cycles_against_one_baseline(cli):
    command = ["compare", "example:zerocopy", "--backend", "none,mmp", "--set", "mmp.grain=coarse"]
    runs = json.loads(cli(*command, "--format", "json")[1])["runs"]
    totals = {run["variant"]: run["stats"]["cycles"]["total"] for run in runs}
    for run in runs:
        expected = totals[run["variant"]] / totals["none"] - 1
        assert sum(run["modelled_overhead"].values()) == pytest.approx(expected)
    order = sorted(totals, key=totals.get)
    assert order != list(totals)
    for kind, row in (
        ("table", r"^ (\w+(?: [a-z]+)?) .*?% +\S+ +([\d,]+) +-?[\d.]+%"),
        ("html", r'words">([\w ]+)<td>([\d,]+)'),
    ):
        text = cli(*command, "--format", kind)[1]
        assert f"cheapest protection is {order[1]}" in text
        found = re.findall(row, text, re.MULTILINE)
        assert found == [(name, f"{totals[name]:,}") for name in order]


def test_the_json_of_the_release_can_still_be_drawn():
    stored = json.loads(gzip.decompress((STORED / "compare-format-1.json.gz").read_bytes()))
    page = comparison.as_html(stored, Origin("carat-sim compare", "the defaults"))
    assert '<td>1<td class="words">mmp minisst<td>13,900' in page
    assert len(comparison.as_csv(stored).splitlines()) == 1 + len(stored["runs"])


def test_a_key_swept_twice_gets_both_lists_and_an_unused_one_a_warning(cli):
    sweeps = [
        "--sweep",
        "memory=1M",
        "--sweep",
        "MEMORY=2M,1M",
        "--sweep",
        "paging.tlb_entries=4,8",
    ]
    status, out, err = cli(
        "compare", "example:hello", "--backend", "none", *sweeps, "--format", "csv"
    )
    rows = list(csv.DictReader(out.splitlines()))
    assert status == 0 and "none of these back ends has paging.tlb_entries" in err
    assert [(row["program"], row["memory"]) for row in rows] == [
        ("hello", "1048576"),
        ("hello", "2097152"),
    ]


def test_the_finding_the_settings_and_all_of_the_metadata(cli):
    command = [
        "compare",
        "example:tree",
        "--backend",
        "none,carat,paging",
        "--set",
        "cost.page_fault=1000000",
    ]
    runs = json.loads(cli(*command, "--format", "json")[1])["runs"]
    none, carat = runs[:2]
    assert none["table_bytes"] == sum(none["modelled_overhead"].values()) == 0
    stats = carat["stats"]
    assert carat["table_bytes"] == stats["protection"]["table_bytes"] + stats["tracking"]["bytes"]
    page = cli(*command, "--format", "html")[1]
    assert (
        "cheapest protection is carat mpx" in page and "more cycles for first-touch faults" in page
    )
    assert "cost.page_fault = 1000000" in page and "<dt>mpx" in page and "<dt>minisst" not in page


@pytest.fixture
def suite(cli):
    sources = Path("a suite", "my sources")
    sources.mkdir(parents=True)
    (sources / "one.c").write_text("int twice(int n) { return 2 * n; }")
    (sources / "two.c").write_text(
        '#include <stdio.h>\nint twice(int); int main(int n, char **v) { int x; scanf("%d", &x);'
        "return twice(START) + x + v[1][0] - '0' - 16; }"
    )
    Path("a suite", "input.txt").write_text("5")
    (path := Path("a suite", "mine.toml")).write_text(SUITE, "utf-8-sig", newline="\r\n")
    return path


def test_a_suite_under_both_commands(cli, suite):
    status, out, _ = cli("compare", "--suite", suite, "--backend", "none", "--format", "csv")
    rows = [(row["program"], row["exit_status"]) for row in csv.DictReader(out.splitlines())]
    assert (status, rows) == (0, [("sum <$1$>", "0"), ("example:list", "0")])
    assert cli("reproduce", "--suite", suite, "blocks-stacks", "-o", "plots.svg")[0] == 0
    assert "sum <$1$>" in texts_in("plots.svg")
    status, _, err = cli("reproduce", "--suite", suite, "dvm-tables")
    assert status == 2 and "has programs of its own" in err


def test_a_program_that_fails_costs_a_suite_only_itself(cli, suite):
    Path("a suite", "input.txt").write_text("6")
    status, out, err = cli("reproduce", "--suite", suite, "blocks-stacks")
    assert (
        status == 1
        and "ended with status 1" in err
        and "Failed runs: 2 of 4" in " ".join(out.split())
    )
    assert "split stacks, on average" in out


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "[[program]]"), ("[program]\nfiles = ['hello.c']", "[[program]]"), ("[[program]", "not valid TOML"),
        ("[[program]]\nname = 'a'", "program 1: it names no files"),
        ("[[program]]\nfiles = ['*.cc']", "no file matches '*.cc'"),
        ("[[program]]\nfile = ['hello.c']", "files"),
        ("[[program]]\nfiles = [['hello.c']]", "files must be text"),
        ("[[program]]\nfiles = ['hello.c']\nstdin = 'x'", "cannot read stdin from 'x'"),
        ("[[program]]\nfiles = ['hello.c']\n" * 2, "two programs named 'hello'"),
    ],
)  # fmt: skip
def test_a_bad_suite(cli, text, words):
    Path("suite.toml").write_text(text)
    status, _, err = cli("compare", "--suite", "suite.toml")
    assert status == 2 and words in err


def test_a_setting_that_makes_two_variants_the_same_leaves_one(cli):
    command = "compare", "example:hello", "--backend", "carat", "--set", "carat.guard=mpx"
    runs = json.loads(cli(*command, "--format", "json")[1])["runs"]
    assert [each["variant"] for each in runs] == ["carat coarse", "carat allocation", "carat split"]
