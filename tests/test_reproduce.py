"""The workloads, the job runner, and the report that sets our figures beside the papers'."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from carat_sim import programs
from carat_sim.experiments import reproduce as reproducing
from carat_sim.experiments.claims import Claim, Control, Trend, about, share, under
from carat_sim.experiments.jobs import Failure, run_jobs
from carat_sim.experiments.reproduce import EXPERIMENTS, reproduce
from carat_sim.experiments.scale import SIZES, Scale
from carat_sim.experiments.suites import Subject, probe
from carat_sim.experiments.trials import Trial, carry_out, machine
from frontends.cli.main import main
from tests.support import PROGRAMS, load_file, run

QUICK = Scale(is_quick=True)


@pytest.mark.parametrize("name", programs.workloads())
@pytest.mark.one_in(3)
def test_a_workload_prints_what_it_prints_natively(name):
    simulator = run(load_file(f"workload:{name}", "2"), move_every=1009)
    assert simulator.output == (PROGRAMS / "workloads" / f"{name}.expected").read_bytes()
    assert name in SIZES


@pytest.mark.parametrize(
    "published, measured, trend, verdict",
    [
        (about(0.10), 0.149, False, "holds"),
        (about(0.10), 0.151, True, "holds in trend only"),
        (about(0.10), 0.06, False, "does not hold"),
        (share(0.8, 0.9), 0.71, False, "holds"),
        (share(0.8, 0.9), 0.69, True, "holds in trend only"),
        (share(0.113), 0.035, True, "holds in trend only"),
        (under(0.01), 0.011, False, "does not hold"),
    ],
)
def test_the_rule(published, measured, trend, verdict):
    assert Claim("", published, measured, trend=Trend("", trend)).verdict == verdict


@pytest.mark.parametrize(
    "figure, is_shown",
    [(0.22, True), (0.05, True), (0.23, False), (0.04, False), (0.9, False), (None, False)],
)
def test_a_cause_is_stated_only_if_its_control_closes_half_the_gap(figure, is_shown):
    claim = Claim("", about(0.10), 0.5, controls=[Control("The cause.", "without it", figure)])
    assert claim.cause.startswith(
        "The cause." if is_shown else "Unconfirmed: The cause." if figure else "Unconfirmed"
    )


def test_the_formats(tmp_path, capsys):
    assert main(["reproduce", "mmp-zero-copy", "--quick", "--format", "json"]) == 0
    saved, *_, untested = json.loads(capsys.readouterr().out)
    assert saved.keys() >= {"experiment", "claim", "published", "measured", "verdict"}
    assert 0 < saved["value"] < 2 / 3  # at best it saves a read and a write of each word it reads
    assert (untested["verdict"], untested["value"]) == ("not tested", None)
    assert main(["reproduce", "toast-transitions", "--quick", "-o", str(tmp_path / "r.html")]) == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 6 + 1 and "reproduce toast-transitions --quick" in page
    assert "small, quick inputs" in page and "Failed runs: 0 of 10" in page


@pytest.mark.sweep
def test_every_experiment():
    reports = reproduce(list(EXPERIMENTS.values()), QUICK)
    assert all(report["claims"] and not report["errors"] for report in reports)
    assert sum(c["verdict"] != "not tested" for each in reports for c in each["claims"]) >= 70


def test_a_failed_run_loses_no_other_and_is_all_that_is_redone(monkeypatch):
    good = EXPERIMENTS["mmp-zero-copy"]
    faulting = Trial(Subject("protect", ("example:protect",)), machine("carat"))
    first, second = reproduce([good, replace(good, trials=lambda _: {("a", "b"): faulting})], QUICK)
    assert first["claims"] and "status 139" in second["errors"][0]
    asked = []
    monkeypatch.setattr(reproducing, "run_jobs", lambda _, jobs, *rest: asked.extend(jobs))
    assert reproduce([good], QUICK) == [first] and asked == []


def halve(number):
    if number == 3:
        os._exit(1)
    return 8 // number


def test_a_job_that_fails_or_dies_costs_only_itself():
    results = run_jobs(halve, range(6))
    assert [each for each in results if not isinstance(each, Failure)] == [8, 4, 2, 1]


@pytest.mark.sweep
def test_a_dask_cluster_gives_the_same_results(capsys):
    from distributed import LocalCluster

    def printed(*more):
        assert (
            main(["compare", "example:list", "--backend", "carat,dvm", "--format", "json", *more])
            == 0
        )
        assert main(["reproduce", "mmp-zero-copy", "--quick", "--format", "json", *more]) == 0
        return capsys.readouterr().out

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert printed("--scheduler", cluster.scheduler_address) == printed()


def test_the_settings_include_a_default_that_is_one_of_several():
    trials = EXPERIMENTS["mmp-coarse"].trials(QUICK).values()
    assert "mmp.table = default, sst;" in reproducing._settings(trials)


def test_a_control_that_overshoots_is_shown_and_confirms_nothing():
    controls = [Control("Large blocks.", "over those", 802_768), Control("Nothing.", "so", None)]
    claim = Claim("", about(79_214), 49_270, controls=controls, suspect="Few programs.")
    assert (claim.cause, claim.tried) == ("Unconfirmed: Few programs.", controls[:1])


def test_the_stored_results_have_something_to_say_of_each_difference():
    claims = json.loads(reproducing.FULL_SIZE.read_text())
    assert {each["experiment"] for each in claims} == set(EXPERIMENTS)
    assert all(len(each["cause"]) > 20 for each in claims if each["verdict"] != "holds")


def test_a_quick_run_keeps_a_cause_that_the_full_size_shows():
    known = next(
        e
        for e in json.loads(reproducing.FULL_SIZE.read_text())
        if any(c["confirms"] for c in e["controls"])
    )
    reproducing._cite_full_size([quick := known | {"cause": "Unconfirmed: something."}])
    assert quick["cause"].startswith(known["cause"]) and "full size" in quick["cause"]


def test_a_suite_carries_published_figures(cli):
    suite = (
        '[[program]]\nfiles = "workload:hospital"\npublished = {{ {} = 0.08, references = 3 }}\n'
    )
    Path("s.toml").write_text(suite.format("table_space"))
    claims = json.loads(
        cli("reproduce", "mmp-overheads", "--suite", "s.toml", "--format", "json")[1]
    )
    assert [(e["claim"].partition(",")[0], e["published"]) for e in claims[:2]] == [
        ("Space for tables", "8.0%"),
        ("The program's own references", "3"),
    ]
    Path("s.toml").write_text(suite.format("table_spade"))
    assert "table_space" in cli("reproduce", "mmp-overheads", "--suite", "s.toml")[2]


def kernel_of(backend, name, *args, **settings):
    return carry_out(Trial(probe(name, *args), machine(backend, settings)))["kernel"]


def test_toast_s_probes_make_the_copies_and_the_checks_that_they_claim():
    copies = kernel_of("toast", "transitions", 64)
    host, counters = copies["memory_types"]["host"], copies["protection"]
    assert (host["reads"], host["writes"]) == (200, 200)
    assert (counters["transitions"], counters["capability_checks"]) == (200, 400)
    keys = kernel_of("toast", "transitions", 64, **{"toast.protection": "mpk"})
    assert keys["protection"]["pkru_writes"] == 400
    log = kernel_of("toast", "log", 64)["memory_types"]
    assert (log["host"]["reads"], log["persistent"]["writes"]) == (200, 200)
    store = kernel_of("toast", "store", 100, 90)["memory_types"]["host"]
    assert store["reads"] + store["writes"] == 5000 and 400 < store["writes"] < 600


@pytest.mark.parametrize("how", ["flat", "naive", "iterator"])
@pytest.mark.parametrize("order, pages", [("linear", 4), ("strided", 256), ("random", 256)])
def test_the_array_probe_reads_as_often_and_as_widely_as_it_claims(how, order, pages):
    stats = kernel_of("paging", "arrays", 1024, how, order, 4096)
    assert 4096 <= stats["loads"] < (4200 if how == "flat" else 8 * 4096)
    assert pages <= stats["paging"]["page_faults"] <= pages + 2


def test_the_other_probes_do_what_they_claim():
    regions = kernel_of("carat", "regions", 100, "random", **{"carat.regions": "allocation"})
    assert regions["loads"] >= 2 << 20 and regions["protection"]["regions"] > 100
    copying, translating = (kernel_of("mmp", "packets", 10, how) for how in ("copy", "translate"))
    assert copying["library_words"] - translating["library_words"] == 10 * 2 * 183
    assert min(copying["loads"], translating["loads"]) >= 10 * 1460 // 4
    assert 64 << 20 <= kernel_of("dvm", "heap", 64)["paging"]["identity_bytes"] < 80 << 20
    flat, tree = (
        carry_out(Trial(probe("pricing", 50, e), machine("none"))) for e in ("flat", "tree")
    )
    assert flat["output"] == tree["output"] and flat["kernel"]["loads"] == 4 * 50
    filled = carry_out(Trial(probe("fill", 100, 1000, 1 << 24, "no"), machine("dvm", memory="16M")))
    assert 8 << 20 < int(filled["output"]) < 16 << 20
