"""A comparison as a table for a terminal, as CSV, or as one self-contained page."""

from __future__ import annotations

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from carat_sim.experiments.compare import Row
from carat_sim.reports.text import printable
from visualize import comparison_words as words
from visualize import pages, spreadsheets
from visualize.comparison_words import Comparison, overhead

_BAR_WIDTH = 16
_ROOM_FOR_MISS_RATES = 120  # columns; on a narrower screen they go below
# Each colour is doubled by a letter.
_MARKS = dict(zip(words.COLOURS, "WXPTFMSCKR", strict=True))


def _size(count: int) -> str:
    return f"{count / 1024:,.1f}K" if count >= 1024 else str(count)


def _misses(row: Row) -> str:
    rates = row["miss_rates"].items()
    return ", ".join(f"{words.cache_name(name)} {rate:.1%}" for name, rate in rates)


def print_table(comparison: Comparison, console: Console) -> None:
    programs = words.by_program(comparison)
    for name, rows in programs.items():
        if len(programs) > 1:
            console.print(Text(printable(name), "bold"))
        for line in (*words.headline(comparison, rows), *words.outcomes(comparison, rows)):
            console.print(Text(line))
        stopped = [row for row in rows if not row["finished"] and not row["error"]]
        _print_runs([*words.ranked(rows), *stopped], console)
    runs = [row for row in comparison["runs"] if not row["error"]]
    causes = [c for c in _MARKS if any(words.share(row, c) > 0 for row in runs)]
    if causes:
        console.print(Text(", ".join(f"{_MARKS[c]} {words.cause_name(c)}" for c in causes) + "."))
    exact = "References, bytes and misses are exact. Cycles and overheads are modelled."
    console.print(Text(f"{exact}\n{words.omissions(comparison)}"))


def _print_runs(rows: list[Row], console: Console) -> None:
    has_moves, has_forks = (any(row[each] for row in rows) for each in ("moves", "forks"))
    longest = max((sum(_costs(row).values()) for row in words.ranked(rows)), default=0) or 1
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("back end", no_wrap=True)
    headings = ["extra\nrefs", "table\nbytes"]
    if has_moves:
        headings.append("cycles\na move")
    if has_forks:
        headings += "bytes\na fork", "cycles\na fork"
    for heading in (*headings, "modelled\ncycles", "modelled\noverhead"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("by cause", no_wrap=True)
    if is_wide := console.width >= _ROOM_FOR_MISS_RATES:
        table.add_column("miss rates", overflow="fold")
    for row in rows:
        cells = [f"{row['extra_references']:.1%}", _size(row["table_bytes"])]
        if has_moves:
            cells.append(f"{row['modelled_cycles_per_move']:,}")
        if has_forks:
            cells += _size(row["bytes_copied_per_fork"]), f"{row['modelled_cycles_per_fork']:,}"
        cells += f"{words.cycles(row):,}", f"{overhead(row):.1%}"
        name = Text(words.name_of(row) + "*" * row.get("had_no_large_page", False))
        misses = [Text(_misses(row))] if is_wide else []
        table.add_row(name, *cells, _bar(row, longest), *misses)
    console.print(table)
    if any(row.get("had_no_large_page") for row in rows):
        console.print(Text("* No page had that size, so every page was a small one."))
    if not is_wide and (cached := [row for row in rows if row["miss_rates"]]):
        rates = Table("back end", "miss rates", box=box.SIMPLE_HEAD, pad_edge=False)
        for row in cached:
            rates.add_row(Text(words.name_of(row)), Text(_misses(row)))
        console.print(rates)


def _costs(row: Row) -> dict[str, float]:
    """A bar of letters has no way to show a saving."""
    return {cause: max(words.share(row, cause), 0) for cause in _MARKS}


def _bar(row: Row, longest: float) -> Text:
    if not row["finished"]:
        return Text(
            row["verdict"] or "stopped early", "green" if row["verdict"] == "stopped it" else "red"
        )
    bar = Text()
    for cause, share in _costs(row).items():
        bar.append(_MARKS[cause] * round(_BAR_WIDTH * share / longest), words.COLOURS[cause])
    return bar


def as_csv(comparison: Comparison) -> str:
    rows = []
    for run in comparison["runs"]:
        flat = {
            k: value for k, value in run.items() if not isinstance(value, dict) and k != "fault"
        }
        for group in ("miss_rates", "modelled_overhead", "fault"):
            flat |= {f"{group}_{name}": value for name, value in (run.get(group) or {}).items()}
        if stats := run.get("stats"):
            flat |= {"instructions": stats["instructions"], "cycles": stats["cycles"]["total"]}
        rows.append(flat | run["swept"])
    return spreadsheets.as_csv(rows)


def as_html(comparison: Comparison, origin: pages.Origin) -> str:
    from visualize import comparison_plots, plots  # slow to import

    return pages.render(
        "comparison.html",
        comparison=comparison,
        origin=origin,
        words=words,
        sweep_plots=comparison_plots.sweep_plots,
        bar_plots=comparison_plots.bar_plots,
        inline=plots.inline,
        size=_size,
        misses=_misses,
    )


def as_image(comparison: Comparison, kind: str) -> bytes:
    from visualize import comparison_plots, plots  # slow to import

    made: list[plots.Plot] = []
    for name, rows in words.by_program(comparison).items():
        made += comparison_plots.sweep_plots(name, rows) + comparison_plots.bar_plots(name, rows)
    return plots.image(made, kind)
