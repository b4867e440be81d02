"""The book's figures. Each method returns the Markdown that shows one."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator, StrMethodFormatter

from carat_sim.debugger import Session
from visualize import move_page, plots
from visualize.pages import COLOURS
from visualize.picture import svg
from visualize.picture.layout import Layout
from visualize.picture.scene import Scene

_WIDTH = 90  # of a picture, in cells
_KINDS = ("code", "constant", "global", "stack", "heap", "mapping")
_MARKERS = "os^Dv"

Span = tuple[int, int, str]  # a start, an end, and what it holds


class Figures:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.files: dict[Path, str] = {}

    def _image(self, name: str, caption: str, text: str) -> str:
        self.files[self._folder / f"{name}.svg"] = text
        return f"![{caption}](figures/{name}.svg)\n\n*{caption}*"

    def heap(self, name: str, caption: str, session: Session) -> str:
        return self._image(
            f"heap-{name}", caption, svg.as_svg(Scene(session.diagram(), Layout(_WIDTH)))
        )

    def move(self, name: str, caption: str, session: Session) -> str:
        """The move that is under way. The site puts its page in place of the link."""
        self.files[self._folder / f"{name}.html"] = move_page.as_html(session)
        while session.move and not session.move.finished:
            session.step("phase")
        return f"[Step through it](figures/{name}.html)\n\n{self.heap(name, caption, session)}"

    def _plot(
        self, name: str, caption: str, data: object, height: float, draw: Callable[[Axes], None]
    ) -> str:
        """matplotlib's output varies with its version, so a plot is redrawn only for new data."""
        stamp = f"<!-- {hashlib.sha256(repr((caption, data)).encode()).hexdigest()} -->\n"
        path = self._folder / f"{name}.svg"
        text = path.read_text(encoding="utf-8") if path.is_file() else ""
        if not text.endswith(stamp):
            image = plots.image([plots.Plot(caption, height, draw)], "svg", has_titles=False)
            text = image.decode().replace("\r\n", "\n") + stamp
        return self._image(name, caption, text)

    def curves(
        self,
        name: str,
        caption: str,
        labels: tuple[str, str],
        series: Mapping[str, Sequence[tuple[float, float]]],
        is_logarithmic: bool = False,
    ) -> str:
        def draw(axes: Axes) -> None:
            for number, (label, points) in enumerate(series.items()):
                marker = _MARKERS[number] if len(points) < 20 else ""
                across, up = zip(*points, strict=True)
                axes.plot(across, up, label=label, color=COLOURS[number], marker=marker)
            if is_logarithmic:
                axes.set_xscale("log")
                axes.set_xticks(across)
                axes.xaxis.set_minor_locator(NullLocator())
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
            axes.set(xlabel=labels[0], ylabel=labels[1], ylim=(0, None))
            if len(series) > 1:
                axes.legend(frameon=False)

        return self._plot(name, caption, (labels, series), 3.0, draw)

    def memory(self, name: str, caption: str, rows: Mapping[str, Session]) -> str:
        """A bar of physical memory for each moment. What is free is left white."""
        spans: dict[str, list[Span]] = {
            label: [(each.start >> 10, each.end >> 10, each.kind) for each in session.memory.areas]
            for label, session in rows.items()
        }

        size = max(session.memory.size for session in rows.values()) >> 10

        def draw(axes: Axes) -> None:
            for row, areas in enumerate(spans.values()):
                for start, end, kind in areas:
                    colour = COLOURS[_KINDS.index(kind)]
                    axes.barh(row, end - start, 0.6, start, color=colour, edgecolor="white")
            used = {kind for areas in spans.values() for _, _, kind in areas}
            keys = [Patch(color=COLOURS[n], label=e) for n, e in enumerate(_KINDS) if e in used]
            axes.legend(
                handles=keys,
                ncols=len(keys),
                frameon=False,
                loc=(0, 1),
                columnspacing=0.8,
                handlelength=1,
            )
            axes.set_yticks(range(len(spans)), list(spans))
            top = size if size <= 1024 else 128
            axes.set_xticks(ticks := range(0, top + 1, top // 4), [hex(e << 10) for e in ticks])
            axes.set(xlabel="address in memory", xlim=(0, top))
            axes.invert_yaxis()

        return self._plot(name, caption, (size, spans), 1.0 + 0.5 * len(spans), draw)
