"""The workloads, the job runner, and the report that sets our figures beside the papers'."""

import json
import os
from dataclasses import replace

import pytest

from carat_sim import programs
from carat_sim.experiments import reproduce as reproducing
from carat_sim.experiments.claims import Claim, Control, Trend, about, share, under
from carat_sim.experiments.jobs import Failure, run_jobs
from carat_sim.experiments.reproduce import EXPERIMENTS, reproduce
from carat_sim.experiments.scale import SIZES, Scale
from carat_sim.experiments.suites import Subject
from carat_sim.experiments.trials import Trial, machine
from frontends.cli.main import main
from tests.support import PROGRAMS, load_file, run

QUICK = Scale(is_quick=True)


@pytest.mark.parametrize("name", programs.workloads())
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
    "figure, is_shown", [(0.32, True), (0.01, True), (0.33, False), (0.9, False), (None, False)]
)
def test_a_cause_is_stated_only_if_its_control_closes_half_the_gap(figure, is_shown):
    claim = Claim("", about(0.10), 0.5, controls=[Control("The cause.", "without it", figure)])
    assert claim.cause.startswith("The cause." if is_shown else "No run shows")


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
