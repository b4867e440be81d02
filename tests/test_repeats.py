"""The contract test catches a use of `repeat` that changes a count, and passes a right one."""

import pytest

from carat_sim.backends.contract import check_contract
from tests.support import load_file, run

TLB = """
from carat_sim.backends import Backend, Denied, Reach

class Tlb(Backend):
    name, granule, moves_by = "tlb", 4096, "remapping"

    def __init__(self, hardware):
        super().__init__(hardware)
        self.grants, self.domain, self.entries, self.counts = [], 0, {}, {"lookups": 0, "misses": 0}

    def permit(self, domain, start, end, permission, shift):
        self.grants.insert(0, (domain, start, end, permission, shift))
        self.flush()

    def switch(self, domain, accelerator):
        self.domain = domain
        self.flush()

    def flush(self):
        self.entries.clear()
        self.hardware.expire("all")  # flush

    def check(self, address, size, access, register):
        page = address & -4096
        self.counts["lookups"] += 1
        if page != next(reversed(self.entries), None):
            self.hardware.expire("all")  # newest
        if page not in self.entries:
            self.counts["misses"] += 1
            found = (g[3:] for g in self.grants if g[0] == self.domain and g[1] <= page < g[2])
            self.entries[page] = next(found, (0, 0))
            if len(self.entries) > ENTRIES:
                self.hardware.expire(oldest := next(iter(self.entries)))  # eviction
                del self.entries[oldest]
        self.entries[page] = self.entries.pop(page)  # LRU
        permission, shift = self.entries[page]
        if permission < access:
            raise Denied(address, size, access, "no page allows it")
        return Reach(page, page + 4096, shift, ("lookups",), ("all", page))

    def counters(self):
        return super().counters() | self.counts
"""


def plug_in(path, entries=64, **changes):
    """Each change replaces the line that ends in a comment."""
    lines = [f"ENTRIES = {entries}"]
    for line in TLB.splitlines():
        new = changes.get(line.partition("  # ")[2])
        lines.append(line.removesuffix(line.lstrip()) + new if new else line)
    path.write_text("\n".join(lines))
    return f"{path}:Tlb"


@pytest.mark.parametrize(
    "changes",
    [
        {"newest": "pass"},
        {"newest": "pass", "entries": 1536},
        {"newest": "pass", "LRU": "pass", "eviction": "oldest = next(iter(self.entries))"},
        {"flush": "pass"},
    ],
    ids=["hidden from LRU", "hidden from a large LRU", "evicted", "flushed by a grant"],
)
def test_a_repeat_that_changes_a_count_is_caught(changes, tmp_path):
    with pytest.raises(AssertionError, match=r"`repeat` changes a count.*misses is"):
        check_contract(plug_in(tmp_path / "tlb.py", **changes))


@pytest.mark.parametrize("changes", [{}, {"newest": "pass", "LRU": "pass"}], ids=["LRU", "FIFO"])
def test_the_manuals_ways_to_repeat_change_no_count(changes, tmp_path):
    repeating = plug_in(tmp_path / "tlb.py", 4, **changes)
    check_contract(repeating)
    asking = tmp_path / "asking.py"
    asking.write_text((tmp_path / "tlb.py").read_text().replace('("lookups",)', "None"))
    found, expected = (
        run(load_file("example:swap"), backend=each).stats()["protection"]
        for each in (repeating, f"{asking}:Tlb")
    )
    assert found == expected and expected["misses"] > 100
