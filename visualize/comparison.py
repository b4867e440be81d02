"""A comparison as a table, as CSV, or as one self-contained page."""

from __future__ import annotations

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from carat_sim.experiments.compare import CAUSES, Row
from carat_sim.reports.text import printable
from visualize import pages, spreadsheets

Comparison = dict[str, Any]

_BAR_WIDTH = 16
_ROOM_FOR_MISS_RATES = 120  # columns; on a narrower screen they go below
# Each colour is doubled by a letter.
_MARKS = dict(zip(CAUSES, "PTFMSCDKR", strict=True))
_COLOURS = dict(
    zip(
        CAUSES,
        (
            "#0072b2",
            "#e69f00",
            "#009e73",
            "#cc79a7",
            "#d55e00",
            "#56b4e9",
            "#b5a800",
            "#888888",
            "#7b3294",
        ),
        strict=True,
    )
)


def _measured(comparison: Comparison) -> list[Row]:
    return [row for row in comparison["runs"] if not row["error"]]


def _overhead(row: Row) -> float:
    return float(sum(row["modelled_overhead"].values()))


def _size(count: int) -> str:
    return f"{count / 1024:,.1f}K" if count >= 1024 else str(count)


def _misses(row: Row) -> str:
    rates = row["miss_rates"].items()
    return ", ".join(f"{name.replace('accelerator_', 'io-')} {rate:.1%}" for name, rate in rates)


def findings(comparison: Comparison) -> list[str]:
    """Whether the runs agree, and which of them caught a bug."""
    runs = _measured(comparison)
    clean = [row["variant"] for row in runs if not row["fault"]]
    caught: dict[str, list[str]] = {}
    for row in runs:
        if fault := row["fault"]:
            place = f" at {fault['file']}:{fault['line']}" * bool(fault["line"])
            caught.setdefault(f"Stopped by a {fault['kind']} fault{place}", []).append(
                row["variant"]
            )
    lines = [f"{where}: {', '.join(names)}." for where, names in caught.items()]
    if not comparison["agree"]:
        lines.append(f"The output DIFFERS under: {', '.join(comparison['differing'])}.")
    elif clean:
        lines.append(
            f"Noticed nothing: {', '.join(clean)}."
            if caught
            else f"All {len(clean)} runs print the same."
        )
    lines += (
        f"{row['variant']} could not run: {row['error']}"
        for row in comparison["runs"]
        if row["error"]
    )
    return [printable(line) for line in lines]


def print_table(comparison: Comparison, console: Console) -> None:
    for line in findings(comparison):
        console.print(Text(line))
    rows = _measured(comparison)
    has_moves, longest = (
        any(row["moves"] for row in rows),
        max(map(_overhead, rows), default=0) or 1,
    )
    has_forks = any(row["forks"] for row in rows)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("back end", no_wrap=True)
    for heading in (
        "extra\nrefs",
        "table\nbytes",
        *["cycles\na move"] * has_moves,
        *["bytes\na fork", "cycles\na fork"] * has_forks,
        "modelled\noverhead",
    ):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("by cause", no_wrap=True)
    if is_wide := console.width >= _ROOM_FOR_MISS_RATES:
        table.add_column("miss rates", overflow="fold")
    for row in rows:
        bar = Text()
        for cause, share in row["modelled_overhead"].items():
            bar.append(_MARKS[cause] * round(_BAR_WIDTH * share / longest), _COLOURS[cause])
        cells = [f"{row['extra_references']:.1%}", _size(row["table_bytes"])]
        cells += [f"{row['modelled_cycles_per_move']:,}"] * has_moves
        if has_forks:
            cells += _size(row["bytes_copied_per_fork"]), f"{row['modelled_cycles_per_fork']:,}"
        table.add_row(
            Text(printable(row["variant"])),
            *cells,
            f"{_overhead(row):.1%}",
            bar,
            *[Text(_misses(row))] * is_wide,
        )
    console.print(table)
    if not is_wide and (cached := [row for row in rows if row["miss_rates"]]):
        rates = Table("back end", "miss rates", box=box.SIMPLE_HEAD, pad_edge=False)
        for row in cached:
            rates.add_row(Text(printable(row["variant"])), Text(_misses(row)))
        console.print(rates)
    console.print(Text(", ".join(f"{_MARKS[c]} {c.replace('_', ' ')}" for c in CAUSES) + "."))
    console.print(
        Text("References, bytes and misses are exact. Cycles and overheads are modelled.")
    )


def as_csv(comparison: Comparison) -> str:
    rows = []
    for run in comparison["runs"]:
        flat = {
            key: value
            for key, value in run.items()
            if not isinstance(value, dict) and key != "fault"
        }
        for group in ("miss_rates", "modelled_overhead", "fault"):
            flat |= {f"{group}_{name}": value for name, value in (run.get(group) or {}).items()}
        rows.append(flat)
    return spreadsheets.as_csv(rows)


def as_html(comparison: Comparison) -> str:
    helpers = {"overhead": _overhead, "size": _size, "misses": _misses, "colours": _COLOURS}
    rows = _measured(comparison)
    longest = max(map(_overhead, rows), default=0) or 1
    return pages.render(
        "comparison.html",
        **helpers,
        program=comparison["program"],
        rows=rows,
        findings=findings(comparison),
        longest=longest,
    )
