"""A comparison's plots: curves against each swept key, or else a bar for each scheme."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import log2
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from carat_sim.config import format_size
from carat_sim.experiments.compare import Row
from visualize import pages, plots
from visualize.comparison_words import (
    COLOURS,
    cache_name,
    cause_name,
    label_of,
    name_of,
    overhead,
    ranked,
    share,
)
from visualize.plots import Plot

_PERCENT = "{:.1%}"
_MISSES, _FAULTS = "misses for each look-up", "page faults, or returns from swap"
_OVERHEAD = "cycles beyond the ideal machine's"
_MARKERS = "os^Dv<>Ph"
_DASHES = ("--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
_MOST_LABELS = 8
_FLAT = 0.0005  # a share that changes by less than this looks level
Measure = Callable[[Row], float | None]  # None if a run has no such figure
Curves = dict[str, dict[int | str | None, float]]  # by series, and then by the value swept


def sweep_plots(program: str, rows: list[Row]) -> list[Plot]:
    """First what the key sets the size of, then the overhead, and then whatever else it changes."""
    rows = _with_their_own_page_size(rows)
    caches = dict.fromkeys(cache for row in ranked(rows) for cache in row["miss_rates"])
    keys = {key: value for row in rows for key, value in row["swept"].items()}
    made = []
    for key in sorted(keys, key=lambda each: isinstance(keys[each], str)):
        figures: list[tuple[bool, str, str, Measure]] = [
            (key in ("memory", "kernel.replacement"), "page faults", _FAULTS, _page_faults),
            (True, "modelled overhead", _OVERHEAD, overhead),
        ]
        for cache in caches:
            is_its_own = key.rpartition(".")[2].rpartition("_")[0] == cache_name(cache).replace(
                "-", ""
            )
            rate = is_its_own, f"{cache_name(cache)} miss rate", _MISSES, partial(_misses, cache)
            figures.insert(0 if is_its_own else len(figures), rate)
        for is_wanted, what, unit, measure in sorted(figures, key=lambda each: not each[0]):
            curves = _curves(rows, key, measure)
            spreads = (max(each.values()) - min(each.values()) for each in curves.values())
            if (is_wanted and curves) or max(spreads, default=0) >= _FLAT:
                made.append(_plot(f"{program}: {what} against {key}", rows, key, unit, curves))
    return made or [_plot(f"{program}: no run finished", rows, key, _OVERHEAD, {}) for key in keys]


def _with_their_own_page_size(rows: list[Row]) -> list[Row]:
    """A scheme that never had its large page would only hide the curve of small pages."""
    plain = {row["scheme"]: row["backend"] for row in rows if not row.get("had_no_large_page")}
    return [row for row in rows if row["scheme"] in plain or row["backend"] not in plain.values()]


def bar_plots(program: str, rows: list[Row]) -> list[Plot]:
    stopped = [row for row in rows if not row["finished"] and not row["error"]]
    measured = [*ranked(rows), *stopped]
    return [_overheads(program, measured), _table_bytes(program, measured)] if measured else []


def _name(row: Row) -> str:
    return label_of(row) if row["finished"] else f"{name_of(row)} (stopped early)"


def _page_faults(row: Row) -> float | None:
    return row.get("page_faults")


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
    return " ".join([name_of(row, "scheme"), *others])


def _place_values(axes: Axes, key: str, values: list[int | str]) -> dict[int | str, float]:
    """Numbers go where they belong, on a scale of doublings if they are far apart."""
    numbers = sorted(each for each in values if isinstance(each, int))
    if len(numbers) < len(values):
        is_crowded = len(values) * max(len(str(each)) for each in values) > 50
        names = [plots.label(str(each), 20 if is_crowded else 12) for each in values]
        axes.set_xticks(range(len(values)), names, rotation=90 * is_crowded)
        axes.set_xlabel(key)
        return {value: place for place, value in enumerate(values)}
    least = next((each for each in numbers if each), 1)
    places: dict[int | str, float] = {each: each for each in numbers}
    if numbers[-1] >= 8 * least:  # 0 goes one doubling before the least
        places = {each: log2(each or least / 2) for each in numbers}
    is_size = key.endswith(("memory", "size", "limit", "line", "machine.page"))
    room = (places[numbers[-1]] - places[numbers[0]]) / _MOST_LABELS
    labelled = numbers[:1]
    for each in numbers[1:]:
        if places[each] - places[labelled[-1]] >= room:
            labelled.append(each)
    names = [format_size(each) if is_size else _short(each) for each in labelled]
    axes.set_xticks([places[each] for each in labelled], names)
    axes.set_xticks(list(places.values()), minor=True)
    axes.set_xlabel(f"{key}, in bytes" if is_size else key)
    return places


def _short(number: int) -> str:
    return f"{number:,}" if number < 1_000_000 else f"{number / 1e6:.3g}M"


def _curves(rows: list[Row], key: str, measure: Measure) -> Curves:
    curves: Curves = {}
    for row in rows:
        if row["finished"] and (figure := measure(row)) is not None:
            curves.setdefault(_series_of(row, key), {})[row["swept"].get(key)] = figure
    return curves


def _style(place: int, is_level: bool) -> dict[str, Any]:
    """No two of the first thirty or so look alike."""
    round_, colour = divmod(place, len(pages.COLOURS))
    if is_level:
        return {"color": pages.COLOURS[colour], "linestyle": _DASHES[round_ % len(_DASHES)]}
    marker = _MARKERS[(colour + round_) % len(_MARKERS)]
    return {"color": pages.COLOURS[colour], "marker": marker, "fillstyle": "none"}


def _plot(title: str, rows: list[Row], key: str, unit: str, curves: Curves) -> Plot:
    """A scheme that lacks the key is a level line. Each looks the same in every plot of the key."""
    every = list(dict.fromkeys(_series_of(row, key) for row in rows))
    swept = [row for row in rows if key in row["swept"]]
    stopped = list(dict.fromkeys(row["swept"][key] for row in swept if not row["finished"]))
    columns = 2 if max(map(len, curves), default=0) < 32 else 1

    def draw(axes: Axes) -> None:
        places = _place_values(axes, key, list(dict.fromkeys(row["swept"][key] for row in swept)))
        entries: dict[str, Artist] = {}
        for name, points in curves.items():
            style = _style(every.index(name), is_level=None in points)
            if None in points:
                entries[name] = axes.axhline(points[None], **style)
                continue
            known = sorted((place, points[v]) for v, place in places.items() if v in points)
            (entries[name],) = axes.plot(*zip(*known, strict=True), **style)
        if stopped:
            across_only = axes.get_xaxis_transform()
            marks = [places[each] for each in stopped], [0.96] * len(stopped)
            (entries["a run did not finish"],) = axes.plot(*marks, "rX", transform=across_only)
        figures = [0.0, *(figure for each in curves.values() for figure in each.values())]
        axes.set_ylim(1.1 * min(figures), 1.1 * max(figures) or 1)
        axes.set_ylabel(unit)
        axes.yaxis.set_major_formatter(plots.ticks("{}" if unit == _FAULTS else _PERCENT))
        plots.legend(axes, entries, columns)

    return Plot(title, 3.2 + plots.LINE * -(-(len(curves) + 1) // columns), draw)
