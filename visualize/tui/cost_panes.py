"""The back end's own tables, and what the run has cost."""

from __future__ import annotations

from rich.text import Text

from carat_sim.debugger import LastAccess
from visualize.narration import count
from visualize.tui.pane import Pane

# The counters that are steps of a check, in the order that hardware takes them.
_CACHES = {
    "sidecar": "sidecar", "plb": "PLB", "bitmap": "bitmap cache", "tlb": "TLB",
    "tlb2": "second TLB", "pwc": "page-walk cache", "avc": "validation cache",
    "nested_tlb": "nested TLB",
}  # fmt: skip
_STEPS = {
    "guards": "guard", "region_probes": "region probe", "walk_refs": "table read",
    "update_refs": "table update", "avc_waits": "wait", "segment_checks": "bound check",
}  # fmt: skip
_AFTER_THE_CHECK = {"page_faults": 1, "swap_ins": 2, "update_refs": 3, "shootdowns": 4}
_MOST_ROWS = 300


def path_of(access: LastAccess, has_guards: bool) -> list[str]:
    counted = {name.removeprefix("accelerator_"): n for name, n in access.counted.items()}
    counted.pop("walks", None)  # its reads are shown
    steps = []
    for key, name in _CACHES.items():
        misses = counted.pop(f"{key}_misses", 0)
        if lookups := counted.pop(f"{key}_lookups", 0):
            if misses == lookups:
                steps.append(f"{name} miss")
            elif misses:
                steps.append(f"{name} {lookups - misses} hit, {misses} missed")
            else:
                steps.append(f"{name} hit")
    for key, amount in sorted(counted.items(), key=lambda step: _AFTER_THE_CHECK.get(step[0], 0)):
        steps.append(count(amount, _STEPS.get(key, key.replace("_", " ").removesuffix("s"))))
    steps = steps or ["an earlier guard covers it" if has_guards else "nothing to look up"]
    return [*steps, "REFUSED" if access.physical is None else f"allowed, at {access.physical:#x}"]


class BackendPane(Pane):
    heading = "Back end"

    def label(self) -> tuple[str, str]:
        return f"Back end: {self.shown.session.backend}", "↑↓ scroll"

    def lines(self, width: int, height: int) -> list[Text]:
        session = self.shown.session
        if access := session.last_access:
            where = f" on line {access.location.line}" if access.location else ""
            what = f"{access.kind} of {count(access.size, 'byte')} at {access.address:#x}{where}"
            path = " → ".join(path_of(access, session.backend == "carat"))
            lines = [Text(f"Last access: {what}", "bold")]
            lines += self.wrapped(path, width, self.colour("active"))
        else:
            lines = [self.quiet("Step over a load or a store, to see the path of its check.")]
        for title, columns, rows in session.describe():
            lines += [
                Text(),
                Text(f"{title}: {count(len(rows), 'row') if rows else 'empty'}", "bold"),
            ]
            if rows:
                lines += self._whole(columns, rows[:_MOST_ROWS], width)
        return self.window(lines, height)

    def _whole(
        self, columns: tuple[str, ...], rows: list[tuple[str, ...]], width: int
    ) -> list[Text]:
        """A long row goes on below, since every part of an entry matters."""
        lines = []
        for line in self.table(columns, rows, 10_000):
            line.rstrip()
            first, *rest = line.wrap(self.app.console, width - 2)
            lines += [first, *(Text("  ").append(each) for each in rest)]
        return lines


class CostPane(Pane):
    heading = "Costs"

    def label(self) -> tuple[str, str]:
        return self.heading, "counts are exact; cycles are modelled"

    def lines(self, width: int, height: int) -> list[Text]:
        stats = self.shown.session.stats()
        moves, cycles = stats["moves"], stats["cycles"]
        counts = (
            f"{count(stats['instructions'], 'instruction')}, {count(stats['loads'], 'load')}, "
            f"{count(stats['stores'], 'store')}, {count(stats['guards']['executed'], 'guard')}, "
            f"{count(stats['protection'].get('table_refs', 0), 'table reference')}. "
            f"{count(moves['done'], 'move')} done and {moves['vetoed']} vetoed; "
            f"{count(moves['escapes_patched'], 'escape')} and "
            f"{count(moves['registers_patched'], 'register')} patched."
        )
        causes = {k.replace("_", " "): v for k, v in cycles.items() if v and k != "total"}
        buckets: dict[str, int] = {}
        for escapes, blocks in stats["tracking"]["escapes_per_allocation"].items():
            low = 1 << int(escapes).bit_length() >> 1
            name = escapes if int(escapes) < 4 else f"{low}-{2 * low - 1}"
            buckets[name] = buckets.get(name, 0) + blocks
        lines = [
            *self.wrapped(counts, width),
            Text(),
            Text(f"Modelled cycles: {cycles['total']:,}", "bold"),
            *self._bars(("cause", "cycles"), causes, "guard", width),
            Text(),
            Text("Escapes per allocation, at its peak", "bold"),
            *self._bars(("escapes", "allocations"), buckets, "tracking", width),
        ]
        return self.window(lines, height)

    def _bars(
        self, heads: tuple[str, str], values: dict[str, int], role: str, width: int
    ) -> list[Text]:
        most, room = max(values.values(), default=1), max(width - 32, 1)
        rows = [
            (name, f"{value:>11,}", Text("█" * (room * value // most) or "▏", self.colour(role)))
            for name, value in values.items()
        ]
        return self.table((heads[0], heads[1].rjust(11), ""), rows, width)
