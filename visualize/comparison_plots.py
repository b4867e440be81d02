"""A comparison's plots: curves against each swept key, or else a bar for each scheme."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import cycle

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from carat_sim.config import format_size
from carat_sim.experiments.compare import Row
from visualize import pages, plots
from visualize.comparison_words import COLOURS, cache_name, cause_name, overhead, ranked, share
from visualize.plots import Plot

_PERCENT = "{:.1%}"
_OVERHEAD = "cycles beyond the ideal machine's"
_MARKERS = "os^Dv"
Measure = Callable[[Row], float | None]  # None if a run has no such figure


def plots_of(program: str, rows: list[Row]) -> list[Plot]:
    caches = dict.fromkeys(cache for row in ranked(rows) for cache in row["miss_rates"])
    made = []
    for key in dict.fromkeys(key for row in rows for key in row["swept"]):
        title = f"{program}: modelled overhead against {key}"
        made.append(_curves(title, rows, key, _OVERHEAD, overhead))
        for cache in caches:
            title = f"{program}: {cache_name(cache)} miss rate against {key}"
            made.append(
                _curves(title, rows, key, "misses for each look-up", partial(_misses, cache))
            )
    stopped = [row for row in rows if not row["finished"] and not row["error"]]
    if measured := [*ranked(rows), *stopped]:
        made += [_overheads(program, measured), _table_bytes(program, measured)]
    return made


def _name(row: Row) -> str:
    return row["variant"] if row["finished"] else f"{row['variant']} (stopped early)"


def _overheads(program: str, rows: list[Row]) -> Plot:
    """A run that stopped early has no bar, or it would look cheap."""
    shares = {c: [share(row, c) * row["finished"] for row in rows] for c in COLOURS}
    causes = [each for each in COLOURS if any(shares[each])] or ["protection"]
    series = {cause_name(each): shares[each] for each in causes}
    colours = [COLOURS[each] for each in causes]
    title = f"{program}: modelled overhead, by cause"
    names = list(map(_name, rows))
    blank = [row for row, each in enumerate(rows) if not each["finished"]]
    return plots.bars(title, names, series, _OVERHEAD, _PERCENT, colours, True, blank)


def _table_bytes(program: str, rows: list[Row]) -> Plot:
    series = {
        "tables": [(row["table_bytes"] - row["tracking_bytes"]) / 1024 for row in rows],
        "tracking": [row["tracking_bytes"] / 1024 for row in rows],
    }
    names = list(map(_name, rows))
    return plots.bars(f"{program}: table bytes", names, series, "KB", "{:,.1f}", is_stacked=True)


def _misses(cache: str, row: Row) -> float | None:
    rate: float | None = row["miss_rates"].get(cache)
    return rate


def _series_of(row: Row, key: str) -> str:
    others = (f"{other}={value}" for other, value in row["swept"].items() if other != key)
    return " ".join([row["scheme"], *others])


def _place_values(axes: Axes, key: str, values: list[int | str]) -> dict[int | str, float]:
    """Numbers go where they belong, on a scale of doublings if they are far apart."""
    numbers = sorted(each for each in values if isinstance(each, int))
    if len(numbers) < len(values):
        axes.set_xticks(range(len(values)), [plots.label(str(each), 12) for each in values])
        axes.set_xlabel(key)
        return {value: place for place, value in enumerate(values)}
    if numbers[0] > 0 and numbers[-1] >= 8 * numbers[0]:
        axes.set_xscale("log", base=2)
    is_size = key.endswith(("memory", "size", "limit", "line"))
    axes.set_xticks(numbers, [format_size(each) if is_size else f"{each:,}" for each in numbers])
    axes.set_xticks([], minor=True)
    axes.set_xlabel(f"{key}, in bytes" if is_size else key)
    return {each: each for each in numbers}


def _curves(title: str, rows: list[Row], key: str, unit: str, measure: Measure) -> Plot:
    """A scheme that lacks the key is a level line."""
    curves: dict[str, dict[int | str | None, float]] = {}
    for row in rows:
        if row["finished"] and (figure := measure(row)) is not None:
            curves.setdefault(_series_of(row, key), {})[row["swept"].get(key)] = figure
    swept = [row for row in rows if key in row["swept"]]
    stopped = list(dict.fromkeys(row["swept"][key] for row in swept if not row["finished"]))
    columns = 2 if max(map(len, curves), default=0) < 30 else 1

    def draw(axes: Axes) -> None:
        places = _place_values(axes, key, list(dict.fromkeys(row["swept"][key] for row in swept)))
        entries: dict[str, Artist] = {}
        styles = zip(cycle(pages.COLOURS), cycle(_MARKERS))
        for (name, points), (colour, marker) in zip(curves.items(), styles, strict=False):
            if None in points:
                entries[name] = axes.axhline(points[None], color=colour, linestyle="--")
                continue
            known = sorted((place, points[v]) for v, place in places.items() if v in points)
            across, up = zip(*known, strict=True)
            (entries[name],) = axes.plot(across, up, color=colour, marker=marker, fillstyle="none")
        if stopped:
            across_only = axes.get_xaxis_transform()
            marks = [places[each] for each in stopped], [0.96] * len(stopped)
            (entries["a run did not finish"],) = axes.plot(*marks, "rX", transform=across_only)
        figures = [0.0, *(figure for each in curves.values() for figure in each.values())]
        axes.set_ylim(1.1 * min(figures), 1.1 * max(figures) or 1)
        axes.set_ylabel(unit)
        axes.yaxis.set_major_formatter(plots.ticks(_PERCENT))
        plots.legend(axes, entries, columns)

    return Plot(title, 3.2 + plots.LINE * -(-(len(curves) + 1) // columns), draw)
