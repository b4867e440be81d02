"""The papers' experiments, rerun. Each finished trial is kept until the whole run has finished."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from carat_sim import files, programs
from carat_sim.compiler import cache
from carat_sim.config import choose
from carat_sim.experiments.claims import Claim, Experiment, about
from carat_sim.experiments.jobs import Failure, run_jobs
from carat_sim.experiments.measures import Results, ideal_cycles, ratio
from carat_sim.experiments.papers import (
    blocks,
    carat_guards,
    carat_moves,
    dvm,
    mondrian,
    mondrian_packets,
    tlbs,
    toast,
)
from carat_sim.experiments.scale import Scale
from carat_sim.experiments.trials import Key, Stats, Trial, carry_out

_PAPERS = (carat_guards, carat_moves, tlbs, mondrian, mondrian_packets, dvm, blocks, toast)
EXPERIMENTS = {each.name: each for paper in _PAPERS for each in paper.EXPERIMENTS}
Report = dict[str, Any]
# `make results` writes the claims of a run at full size here, so that a quick run can cite them.
FULL_SIZE = Path(__file__).with_name("full_size.json")


def reproduce(
    experiments: Sequence[Experiment],
    scale: Scale,
    scheduler: str | None = None,
    progress: Callable[[int], object] = id,
) -> list[Report]:
    known = [name for each in EXPERIMENTS.values() for name in each.figures]
    for name, _ in (figure for subject in scale.suite for figure in subject.published):
        choose("published figure", name, known)
    plans = [each.trials(scale) for each in experiments]
    trials = {repr(trial): trial for plan in plans for trial in plan.values()}
    outcomes = _carry_out_all(trials, _version(scale), scheduler, progress)
    reports = [
        _report(experiment, plan, {key: outcomes[repr(trial)] for key, trial in plan.items()})
        for experiment, plan in zip(experiments, plans, strict=True)
    ]
    if scale.is_quick and not scale.suite:
        _cite_full_size(claim for report in reports for claim in report["claims"])
    return reports


def _cite_full_size(claims: Iterable[Report]) -> None:
    """Small inputs can hide a cause that large ones show."""
    stored = json.loads(FULL_SIZE.read_text(encoding="utf-8"))
    at_full_size = {(each["experiment"], each["claim"]): each for each in stored}
    for claim in claims:
        full = at_full_size.get((claim["experiment"], claim["claim"]))
        if not full or not claim["cause"].startswith("Unconfirmed"):
            continue
        if full["verdict"] == "holds":
            claim["cause"] = (
                f"These inputs are small. At full size it holds, with {full['measured']}."
            )
        elif control := next((each for each in full["controls"] if each["confirms"]), None):
            figures = f"{full['measured']}, and {control['change']} {control['measured']}"
            claim["cause"] = f"{full['cause']} A run at full size confirms that: it is {figures}."


def _version(scale: Scale) -> str:
    """It changes when the simulator does, or any source in a folder of a suite's."""
    folders = {Path(file).parent for each in scale.suite for file in each.files if ":" not in file}
    folders |= {Path(folder) for each in scale.suite for folder in each.include}
    paths = [*programs.FOLDER.parent.rglob("*.*"), *(p for f in folders for p in f.glob("*.*"))]
    sources = (p for p in paths if p.suffix in (".py", ".c", ".h", ".cpp", ".hpp", ".ll", ".bc"))
    return str(max(map(os.path.getmtime, sources)))


def _carry_out_all(
    trials: Mapping[str, Trial],
    version: str,
    scheduler: str | None,
    progress: Callable[[int], object],
) -> dict[str, Stats | Failure]:
    keys = {name: cache.key(version, name) for name in trials}
    outcomes: dict[str, Stats | Failure] = {
        name: json.loads(data) for name, key in keys.items() if (data := cache.read(key))
    }
    waiting = [trial for name, trial in trials.items() if name not in outcomes]

    def finished(trial: Trial, result: Stats | Failure) -> None:
        if not isinstance(result, Failure):
            cache.write(keys[repr(trial)], data := json.dumps(result).encode())
            result = json.loads(data)
        outcomes[repr(trial)] = result
        progress(len(waiting))

    run_jobs(carry_out, waiting, scheduler, finished)
    if not any(isinstance(each, Failure) for each in outcomes.values()):
        for key in keys.values():
            Path(files.cache_folder(), key).unlink(missing_ok=True)
    return outcomes


def _report(
    experiment: Experiment, plan: Mapping[Key, Trial], outcomes: Mapping[Key, Stats | Failure]
) -> Report:
    failures = {key: each for key, each in outcomes.items() if isinstance(each, Failure)}
    report: Report = {
        "name": experiment.name,
        "source": experiment.source,
        "method": experiment.method,
        "settings": _settings(plan.values()),
        "runs": list(map(str, plan.values())),
        "errors": [f"{plan[key]}: {failure.reason}" for key, failure in failures.items()],
        "claims": [],
        "lessons": [],
    }
    # Where any programs will do, one that fails is left out, and the others still count.
    failed = {program for program, _ in failures}
    usable = {
        key: each
        for key, each in outcomes.items()
        if not isinstance(each, Failure) and key[0] not in failed
    }
    if not usable or (failed and not experiment.takes_suite):
        return report
    found = experiment.findings(results := Results(usable))
    claims = [*_suites_own(experiment, plan, results), *found.claims]
    cached = [each["kernel"] for each in usable.values() if each["caches"]]
    rates = [ratio(ideal_cycles(each), each["instructions"]) for each in cached]
    return report | {
        "columns": dict(found.columns),
        "rows": dict(found.rows),
        "plotted": list(found.plotted),
        "unit": found.unit,
        "published": [claim.published for claim in claims],
        "claims": [_as_data(experiment, claim) for claim in claims],
        "lessons": [sentence for is_borne_out, sentence in found.lessons if is_borne_out],
        "ideal_cycles_per_instruction": (min(rates), max(rates)) if rates else None,
    }


def _suites_own(experiment: Experiment, plan: Mapping[Key, Trial], results: Results) -> list[Claim]:
    """The claims that a suite makes of its programs."""
    subjects = {
        name: trial.subject for (name, _), trial in plan.items() if name in results.programs
    }
    return [
        Claim(
            f"{figure.text}, in {name}",
            about(value, form=figure.form),
            figure.measure(results, name),
            suspect="The paper's compiler, library or input may differ from this run's.",
        )
        for name, subject in subjects.items()
        for key, value in subject.published
        if (figure := experiment.figures.get(key.lower()))
    ]


def _settings(trials: Collection[Trial]) -> str:
    """Each value that the runs give to each choice that any of them makes."""
    keys = dict.fromkeys(["backend", *(key for trial in trials for key in trial.choices)])
    given = [{**vars(trial.config), **trial.config.settings} for trial in trials]
    values = {key: dict.fromkeys(_shown(each.get(key)) for each in given) for key in keys}
    listed = "; ".join(f"{key} = {', '.join(each)}" for key, each in values.items())
    return f"{listed}; otherwise the defaults"


def _shown(value: object) -> str:
    return "default" if value is None else str(value)


def _as_data(experiment: Experiment, claim: Claim) -> Report:
    is_tested = claim.measured is not None
    kind = "exact count" if claim.is_exact else "modelled"
    trend = claim.trend
    return {
        "experiment": experiment.name,
        "claim": claim.text,
        "published": claim.published.text,
        "measured": claim.published.form.format(claim.measured) if is_tested else "",
        "value": claim.measured,
        "kind": kind if is_tested else "",
        "verdict": claim.verdict,
        "trend": f"{trend.question} {'Yes' if trend.answer else 'No'}."
        if trend and is_tested
        else "",
        "cause": claim.cause,
        "controls": [
            {
                "cause": each.cause,
                "change": each.change,
                "measured": claim.published.form.format(each.figure),
                "confirms": claim.confirms(each),
            }
            for each in claim.tried
        ],
    }
