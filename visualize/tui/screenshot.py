"""The README's screenshot: `python -m visualize.tui.screenshot OUT.svg`."""

from __future__ import annotations

import asyncio
import re
import sys
from pathlib import Path

from carat_sim.files import write_atomically
from visualize.tui.app import CaratSim
from visualize.tui.tour import CHAPTERS


async def screenshot() -> str:
    app = CaratSim(CHAPTERS[0].session())
    async with app.run_test(size=(132, 49)) as pilot:
        await pilot.press(*"3msssss")
        await pilot.pause()
        # Rich's page asks for a font from the web, which a README may not.
        return re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(), flags=re.DOTALL)


if __name__ == "__main__":
    write_atomically(Path(sys.argv[1]), asyncio.run(screenshot()).encode())
