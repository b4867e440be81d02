"""The plots of a reproduced experiment: each claim beside its paper's figure, and its table."""

from __future__ import annotations

from math import isfinite

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from carat_sim.experiments.claims import Published
from carat_sim.experiments.reproduce import Report
from visualize import pages, plots
from visualize.plots import Plot

_THEIRS, _ACCEPTED, _OURS = "#444444", "#dddddd", pages.COLOURS[0]


def claim_plot(claim: Report, published: Published) -> Plot:
    """A value is a diamond, a range is a bar, and a bound is an arrow towards what it allows."""
    measured = claim["value"]
    figures = [0, measured, *filter(isfinite, (*published.stated, *published.accepted))]
    margin = 0.12 * (max(figures) - min(figures)) or 1
    left = min(figures) - margin
    right = max(figures) + margin

    def draw(axes: Axes) -> None:
        low, high = published.stated
        least, most = published.accepted
        axes.axvspan(max(least, left), min(most, right), color=_ACCEPTED, linewidth=0)
        axes.axvline(0, color=_THEIRS, linewidth=0.5)
        if low == high:
            axes.plot([low], [1], "D", color=_THEIRS)
        elif isfinite(low) and isfinite(high):
            axes.plot([low, high], [1, 1], "|-", color=_THEIRS, linewidth=4, markersize=11)
        else:
            bound, tip = (low, right) if isfinite(low) else (high, left)
            axes.plot([bound], [1], "|", color=_THEIRS, markersize=12, markeredgewidth=2)
            arrow = {"arrowstyle": "->", "color": _THEIRS, "shrinkB": 0, "shrinkA": 0}
            axes.annotate("", (tip, 1), (bound, 1), arrowprops=arrow)
        axes.plot([measured], [0], "o", color=_OURS, markersize=8)
        axes.set(xlim=(left, right), ylim=(-0.6, 1.6))
        axes.set_yticks([0, 1], ["measured", "published"])
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.xaxis.set_major_formatter(plots.ticks(published.form))

    return Plot(f"{claim['experiment']}: {claim['claim']}", 0.85, draw, width=3.8)


def table_plot(report: Report) -> Plot:
    columns = list(report["columns"])
    rows = report["rows"]
    series = {
        name: [row[columns.index(name)] for row in rows.values()] for name in report["plotted"]
    }
    form = report["columns"][report["plotted"][0]]
    title = f"{report['name']}: {report['source']}"
    return plots.bars(title, list(rows), series, report["unit"], form.partition(" ")[0])


def plots_of(report: Report) -> list[Plot]:
    pairs = zip(report["claims"], report["published"], strict=True)
    return [table_plot(report), *(claim_plot(*each) for each in pairs if each[0]["measured"])]
