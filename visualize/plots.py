"""Plots, drawn by matplotlib: inline in a page, or several in one image."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import FuncFormatter, MaxNLocator

from carat_sim.reports.text import printable
from visualize.pages import COLOURS

WIDTH = 5.6  # inches: its text can still be read on a phone
LINE = 0.2  # inches for a bar, or for a row of a legend
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "carat-sim",  # so that the same figures give the same file
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_UNDATED: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}
_FALLBACKS = (
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "Yu Gothic",
    "Microsoft YaHei",
    "Arial Unicode MS",
)
_MOST_PIXELS = 60_000  # down a PNG or a JPEG


@dataclass(frozen=True)
class Plot:
    title: str
    height: float
    draw: Callable[[Axes], None]
    width: float = WIDTH


def image(plots: Sequence[Plot], kind: str, has_titles: bool = True) -> bytes:
    """One above the other. `kind` is svg, png, jpg or pdf."""
    titles = [fill(printable(each.title), 64) if has_titles else "" for each in plots]
    heights = [p.height + LINE * len(t.splitlines()) for p, t in zip(plots, titles, strict=True)]
    installed = {each.name for each in fontManager.ttflist} if kind != "svg" else set()
    fonts: dict[Any, Any] = {
        "font.family": ["sans-serif", *(each for each in _FALLBACKS if each in installed)]
    }
    with matplotlib.rc_context(_STYLE | fonts), warnings.catch_warnings():
        # In an SVG the viewer finds the font. Elsewhere a box shows that none had the letter.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        size = max(each.width for each in plots), sum(heights)
        figure = Figure(figsize=size, layout="constrained")
        parts = figure.subfigures(len(plots), squeeze=False, height_ratios=heights, hspace=0)
        for plot, title, (part,) in zip(plots, titles, parts, strict=True):
            if title:
                part.suptitle(title, fontsize=10, fontweight="bold")
            plot.draw(part.subplots())
        dots = min(150, _MOST_PIXELS / size[1])
        named = {"Title": printable(plots[0].title)} if kind == "svg" else {}
        metadata = _UNDATED[kind] | named if kind in _UNDATED else None
        figure.savefig(saved := io.BytesIO(), format=kind, dpi=dots, metadata=metadata)
    return saved.getvalue()


def inline(plot: Plot) -> str:
    svg = image([plot], "svg", has_titles=False).decode()
    tag, _, body = svg[svg.index("<svg") :].partition(">")
    body = re.sub(r" *<metadata>.*?</metadata>\n", "", body, flags=re.DOTALL)
    return re.sub(r' xmlns\S*="[^"]*"', "", tag) + f">{body}"  # HTML knows them


def label(text: str, width: int = 30) -> str:
    return fill(printable(text), width)


def ticks(form: str) -> FuncFormatter:
    """Short, and in the unit of a format such as `{:.1%}` or `{:,.0f} KB`."""
    if "%" in form:
        return FuncFormatter(lambda value, _: f"{100 * value:,.10g}%")
    return FuncFormatter(lambda value, _: f"{value:,.10g}")


def legend(axes: Axes, entries: Mapping[str, Artist], columns: int) -> None:
    part = axes.get_figure(root=False)
    assert part
    names = list(map(printable, entries))
    part.legend(entries.values(), names, loc="outside lower center", ncols=columns, frameon=False)


def steps(title: str, points: Sequence[tuple[int, int]], across: str, up: str) -> Plot:
    """Each value holds from the point before it."""

    def draw(axes: Axes) -> None:
        edges = [0, *(end for end, _ in points)]
        axes.stairs([value for _, value in points], edges, fill=True, color=COLOURS[0])
        axes.set(xlabel=across, ylabel=up, xlim=(0, max(edges[-1], 1)))
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.xaxis.set_major_formatter(ticks("{}"))

    return Plot(title, 2.8, draw)


def bars(
    title: str,
    rows: Sequence[str],
    series: Mapping[str, Sequence[float]],
    unit: str,
    form: str,
    colours: Sequence[str] = COLOURS,
    is_stacked: bool = False,
    blank: Sequence[int] = (),
) -> Plot:
    """A bar for each series in each row, side by side or end to end. `blank` rows lack figures."""
    lanes = 1 if is_stacked else len(series)
    names = [label(each) for each in rows]
    columns = 2 if max(map(len, series), default=0) > 14 else 3

    def draw(axes: Axes) -> None:
        ends = [0.0] * len(rows)  # what is negative goes the other way from 0, and is not stacked
        entries = dict[str, Artist]()
        for place, (name, values) in enumerate(series.items()):
            lane = 0 if is_stacked else place
            middles = [row - 0.4 + 0.8 * (lane + 0.5) / lanes for row in range(len(rows))]
            colour = colours[place % len(colours)]
            starts = [end if value >= 0 else 0 for end, value in zip(ends, values, strict=True)]
            drawn = axes.barh(middles, values, 0.8 / lanes, left=starts, color=colour)
            entries[name] = drawn[0]
            if is_stacked:
                ends = [end + max(value, 0) for end, value in zip(ends, values, strict=True)]
            if not is_stacked or place == len(series) - 1:
                shown = list(map(sum, zip(*series.values(), strict=True))) if is_stacked else values
                texts = ["" if row in blank else form.format(v) for row, v in enumerate(shown)]
                axes.bar_label(drawn, texts, padding=3, fontsize=8)
        longest = max([*ends, *(value for each in series.values() for value in each)], default=0)
        axes.set_xlim(right=1.3 * longest if longest > 0 else 1)
        axes.set_yticks(range(len(rows)), names)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.set_xlabel(unit)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.xaxis.set_major_formatter(ticks(form))
        if len(series) > 1 or is_stacked:
            legend(axes, entries, columns)

    lines = max(0.7 * lanes + 0.4, *(0.8 * len(each.splitlines()) for each in names))
    return Plot(title, 0.8 + LINE * (lines * len(rows) + -(-len(series) // columns)), draw)
