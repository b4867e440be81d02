"""Run every experiment at full size, for the manual and for `reproduce --quick` to cite."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from carat_sim.experiments.reproduce import EXPERIMENTS, FULL_SIZE, reproduce
from carat_sim.experiments.scale import Scale
from visualize import reproduction
from visualize.pages import Origin

PAGE = Path(__file__).parent.parent / "docs" / "reproduction.md"


def main() -> None:
    reports = reproduce(list(EXPERIMENTS.values()), Scale())
    if errors := [error for each in reports for error in each["errors"]]:
        sys.exit("\n".join(errors))
    origin = Origin("make results", "our own programs at -O2, with full-size inputs")
    PAGE.write_text(reproduction.as_markdown(reports, origin), encoding="utf-8")
    claims = [claim for each in reports for claim in each["claims"]]
    FULL_SIZE.write_text(json.dumps(claims, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
