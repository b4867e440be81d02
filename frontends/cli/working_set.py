"""`run --working-set`: how many pages a program uses in each window of time."""

from __future__ import annotations

import argparse
from pathlib import Path

from carat_sim import Simulator, UsageError
from carat_sim.config import choose
from frontends.cli.output import IMAGES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--working-set",
        type=Path,
        metavar="FILE",
        help="plot the pages in use, or list them as CSV",
    )
    add(
        "--window", type=int, default=10_000, metavar="N", help="instructions in each of its points"
    )


class Watcher:
    def __init__(self, options: argparse.Namespace) -> None:
        suffix = options.working_set.suffix[1:].lower().replace("jpeg", "jpg") or "csv"
        self._kind = choose("kind of file for --working-set", suffix, ("csv", *IMAGES))
        if options.window < 1:
            raise UsageError(f"--window must be at least 1, not {options.window}")
        self._window: int = options.window
        self._points: list[tuple[int, int]] = []  # the end of each window, and its pages

    def run(self, simulator: Simulator, instructions: int | None) -> int | None:
        """As `Simulator.run`, but in whole windows."""
        start = simulator.instructions
        while simulator.status is None:
            simulator.run(self._window)
            self._points.append((simulator.instructions, simulator.pages_used()))
            if instructions is not None and simulator.instructions - start >= instructions:
                break
        return simulator.status

    def result(self, program: str) -> bytes:
        if self._kind == "csv":
            lines = (f"{instructions},{pages}\n" for instructions, pages in self._points)
            return "".join(["instructions,pages\n", *lines]).encode()
        from visualize import plots  # slow to import

        title = f"{program}: the working set, in windows of {self._window:,} instructions"
        return plots.image([plots.steps(title, self._points, "instructions", "pages")], self._kind)
