"""The reproduced experiments, for a terminal, for the manual, as one page, or as plots alone."""

from __future__ import annotations

from collections import Counter

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from carat_sim.errors import UsageError
from carat_sim.experiments.claims import RULES, VERDICTS
from carat_sim.experiments.reproduce import Report
from carat_sim.reports.text import printable
from visualize import pages

_STARS = "Columns are exact counts, unless a star marks them as modelled."
_CLAIM_COLUMNS = ("claim", "published", "measured", "kind", "verdict")
_COLOURS = dict(zip(VERDICTS, ("green", "yellow", "red", "white"), strict=True))
_TERMS = {
    "a claim's plot": "The paper's value is a diamond, its range a bar, and its bound an arrow. "
    "Our figure is the blue dot, and it holds if it is in the grey band.",
    "exact count": "Counted in a run.",
    "modelled, or *": "Counts times the prices of the timing model.",
    "overhead": "Modelled cycles beyond those of a machine with no protection, as a share of them.",
    "control": "The same measure, with a suspected cause taken away.",
    "kernel": "The part of a program after its set-up.",
    "guard": "A check that the compiler puts before an access. It can be hoisted out of a loop, "
    "merged with those of a whole loop, or removed as redundant.",
    "MPX": "Intel's instruction that checks an address against a bounds register.",
    "if-tree": "A binary search that is laid out as code.",
    "escape": "A pointer that is stored in memory.",
    "page expansion": "Widening a move until no allocation straddles its edge.",
    "TLB, PLB": "Caches of page-table entries, and of Mondrian's permission entries.",
    "sidecar": "A register's own copy of the segment that it last pointed into.",
    "SST": "One sorted table of segments.",
    "vector, mini-SST": "Entries of a multi-level table: two bits a word, or up to four segments.",
    "extra references": "References to a scheme's tables, as a share of the program's own.",
    "seamed": "A word whose bytes come from two packets.",
    "identity mapping": "Giving memory the same virtual and physical address.",
    "GUPS": "Random accesses to one large table.",
    "naive, iterator": "Walking an array's tree for each element, or only for each leaf.",
    "MPK": "Intel's memory protection keys.",
}


def _why(claim: Report) -> str:
    return claim["cause"] and f"{claim['trend']} {claim['cause']}".strip()


def _controls(claim: Report) -> list[str]:
    """Each that was tried, after its cause, unless that has just been told."""
    told, sentences = claim["cause"], []
    for each in claim["controls"]:
        cause = "" if each["cause"] in told else f"{each['cause']} "
        verdict = "confirms it" if each["confirms"] else "does not confirm it"
        sentences.append(f"{cause}Control, {each['change']}: {each['measured']}, which {verdict}.")
        told = each["cause"]
    return sentences


def _lessons(reports: list[Report]) -> dict[str, str]:
    """By paper."""
    found: dict[str, list[str]] = {}
    for report in (each for each in reports if each["lessons"]):
        found.setdefault(report["source"].partition(",")[0], []).extend(report["lessons"])
    return {paper: " ".join(sentences) for paper, sentences in found.items()}


def _method(report: Report) -> str:
    if not (rates := report.get("ideal_cycles_per_instruction")):
        return str(report["method"])
    ideal = "The ideal machine takes {:.1f} to {:.1f} cycles for each instruction.".format(*rates)
    return f"{report['method']} {ideal}"


def _cells_of(report: Report) -> dict[str, list[str]]:
    forms = report["columns"].values()
    return {
        printable(name): [form.format(value) for form, value in zip(forms, row, strict=True)]
        for name, row in report["rows"].items()
    }


def _summary(reports: list[Report]) -> str:
    verdicts = Counter(claim["verdict"] for report in reports for claim in report["claims"])
    holds, in_trend, fails, untested = (verdicts[each] for each in VERDICTS)
    runs, failed = (sum(len(report[each]) for report in reports) for each in ("runs", "errors"))
    confirmed = sum(
        any(each["confirms"] for each in claim["controls"])
        for r in reports
        for claim in r["claims"]
    )
    hold, trend = ("holds" if each == 1 else "hold" for each in (holds, in_trend))
    return (
        f"Claims tested: {holds + in_trend + fails}. Of those, {holds} {hold}, {in_trend} {trend} "
        f"in trend only, and {fails} {'does' if fails == 1 else 'do'} not hold. "
        f"Differences with a confirmed cause: {confirmed} of {in_trend + fails}. "
        f"Not tested: {untested}. "
        f"Failed runs: {failed} of {runs}."
    )


def print_tables(reports: list[Report], console: Console) -> None:
    for paper, lesson in _lessons(reports).items():
        console.print(Text.assemble((f"{paper}. ", "bold"), lesson, "\n"))
    for report in reports:
        console.print(Text(f"{report['name']}: {report['source']}", "bold"))
        console.print(Text(f"{_method(report)}\nSettings: {report['settings']}."))
        for error in report["errors"]:
            console.print(Text(printable(f"FAILED {error}"), "red"))
        if report["claims"]:
            _print_findings(report, console)
        console.print()
    console.print(Text(f"{_summary(reports)} {_STARS} {RULES}"))


def _print_findings(report: Report, console: Console) -> None:
    heads = (Column(each, justify="right") for each in report["columns"])
    figures = Table("", *heads, box=box.SIMPLE_HEAD, collapse_padding=True)
    for name, cells in _cells_of(report).items():
        figures.add_row(Text(name), *cells)
    console.print(figures)
    for claim in report["claims"]:
        ours = "{measured} ({kind}); ".format(**claim) if claim["measured"] else ""
        told = f"{claim['claim']}: {ours}published {claim['published']}: "
        verdict = claim["verdict"], _COLOURS[claim["verdict"]]
        console.print(Text.assemble(told, verdict, ". ", _why(claim)))
        for each in _controls(claim):
            console.print(Text(f"  {each}"))


def as_markdown(reports: list[Report], origin: pages.Origin) -> str:
    lines = [
        "# The papers, reproduced",
        "",
        *(f"**{paper}.** {lesson}\n" for paper, lesson in _lessons(reports).items()),
        _summary(reports),
        "",
        f"`{origin.command}` wrote this page; `reproduce --format html` adds each table, plot and "
        "run.",
        f"Settings: {origin.settings}. No cost or workload is tuned to match a paper.",
        "",
        RULES,
    ]
    for report in reports:
        lines += ["", f"## {report['name']}", "", f"{report['source']}. {_method(report)}", ""]
        lines += [f"Settings: {report['settings']}.", ""]
        lines.append(f"| {' | '.join(map(str.capitalize, _CLAIM_COLUMNS))} | Why |")
        lines.append("|---" * 6 + "|")
        for claim in report["claims"]:
            why = " ".join([_why(claim), *_controls(claim)])
            cells = (each.replace("|", "\\|") for each in (*map(claim.get, _CLAIM_COLUMNS), why))
            lines.append(f"| {' | '.join(cells)} |")
        lines += (f"\nFailed: {error}" for error in report["errors"])
    return "\n".join(lines) + "\n"


def as_row(claim: Report) -> Report:
    return claim | {"controls": " ".join(_controls(claim))}


def as_html(reports: list[Report], origin: pages.Origin) -> str:
    from visualize import plots, reproduction_plots  # slow to import

    return pages.render(
        "reproduction.html",
        reports=reports,
        origin=origin,
        summary=_summary(reports),
        rules=RULES,
        terms=_TERMS,
        colours=_COLOURS,
        why=_why,
        controls=_controls,
        method=_method,
        lessons=_lessons(reports),
        cells_of=_cells_of,
        claim_plot=reproduction_plots.claim_plot,
        table_plot=reproduction_plots.table_plot,
        inline=plots.inline,
    )


def as_image(reports: list[Report], kind: str) -> bytes:
    from visualize import plots, reproduction_plots  # slow to import

    made = [p for each in reports if each["claims"] for p in reproduction_plots.plots_of(each)]
    if not made:
        raise UsageError(f"there is nothing to plot: {reports[0]['errors'][0]}")
    return plots.image(made, kind)
