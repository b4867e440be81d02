"""Plug-ins that are made of the public parts, in Python and in C."""

import json
import re
from pathlib import Path

import pytest

from carat_sim import CaratSimError
from carat_sim.backends import Access
from carat_sim.backends.contract import check_contract
from tests.support import bus_for, load_file, run, start

ROOT = Path(__file__).parent.parent
SCHEMES = ROOT / "benchmarks" / "plug_in" / "schemes.py"
MANUAL = (ROOT / "docs" / "backends.md").read_text(encoding="utf-8")
(FENCE_C,) = re.findall(r"```c\n(.*?)```", MANUAL, re.DOTALL)
FENCE_PY = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)[0]
TINY = {"paging.tlb_entries": 2, "paging.tlb2_entries": 4}
NESTED = """
from carat_sim.backends import *

class Nested(MmuBackend):
    name = "nested"
    settings = cache_settings("nested.ntlb", "the nested TLB", 0, 4)

    def __init__(self, hardware):
        super().__init__(hardware)
        self.host, self.ntlb = RadixTable(hardware), Tlb(hardware, "nested.ntlb")
        self.host.set(0, 0, hardware.memory_size + (1 << 20), Access.WRITE, 0)

    def below(self, address):
        if not self.ntlb.lookup(0, address):
            self.ntlb.fill(0, address, self.mmu.walker.walk(self.host, 0, address))

    def miss(self, domain, address, access):
        for step in self.table.steps(domain, address):
            self.below(self.hardware.memory_size + step.slot)
        found = super().miss(domain, address, access)
        if found:
            self.below(address + found.shift)
        return found

    def counters(self):
        return super().counters() | self.ntlb.counters()
"""


def fence(folder, c=FENCE_C):
    (folder / "fence.c").write_text(c)
    (folder / "fence.py").write_text(FENCE_PY)
    return f"{folder / 'fence.py'}:Fence"


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_a_miss_in_python_counts_as_paging_does(engine):
    options = {"move_every": 997, "max_steps": 30_000}
    ours, theirs = (
        run(
            load_file("example:tree"), TINY | {"machine.engine": engine}, backend=each, **options
        ).stats()
        for each in (f"{SCHEMES}:Walking", "paging")
    )
    assert theirs["protection"].pop("walks") > 20
    assert (ours["protection"], ours["cycles"]) == (theirs["protection"], theirs["cycles"])


def test_nested_paging_from_the_parts_reads_what_the_built_in_does(tmp_path):
    (tmp_path / "nested.py").write_text(NESTED)
    backend, bare = f"{tmp_path / 'nested.py'}:Nested", TINY | {"paging.pwc_entries": 0}
    check_contract(backend, {"nested.ntlb_entries": 4})
    ours = run(load_file("example:tree"), bare, backend=backend).stats()
    nested = bare | {"paging.nested": "on", "paging.nested_tlb_entries": 0}
    theirs = run(load_file("example:tree"), nested, backend="paging").stats()
    assert ours["protection"]["walk_refs"] == theirs["protection"]["walk_refs"]


def test_a_check_in_c_is_asked_once_for_each_access_in_either_tier(tmp_path):
    check_contract(backend := fence(tmp_path))
    runs = [
        run(
            load_file("example:rbtree"),
            {"machine.engine": each},
            backend=backend,
            move_every=997,
            max_steps=20_000,
        )
        for each in ("interpreter", "native")
    ]
    assert runs[0].stats() == runs[1].stats() and runs[0].stats()["protection"]["searches"] > 20
    refused = run(load_file("example:protect"), {"machine.engine": "native"}, backend=backend)
    assert "no region allows it" in refused.faults[0].message
    ours, theirs = (
        run(load_file("example:tree"), {"machine.engine": "native"}, backend=each).stats()
        for each in (f"{SCHEMES}:BaseAndBound", "segments")
    )
    assert ours["protection"]["segment_checks"] == theirs["protection"]["segment_checks"]


def test_a_snapshot_has_its_state(tmp_path):
    simulator = start(load_file("example:tree"), backend=fence(tmp_path))
    simulator.run(500)
    snapshot, before = simulator.snapshot(), simulator.stats()
    simulator.run()
    simulator.restore(snapshot)
    assert simulator.stats() == before


@pytest.mark.parametrize(
    "old, new, words",
    [
        ("fence->searches++;", "searches++;", r"fence\.c:13.*undeclared"),
        ("fence->searches++;", "static volatile int n; n++;", "a snapshot would miss"),
        ("fence->searches++;", "void gone(void); gone();", "calls gone"),
        ("fence_permit", "fence_allow", "no C function fence_permit"),
    ],
)
def test_a_mistake_in_c_is_a_message(tmp_path, old, new, words):
    with pytest.raises(CaratSimError, match=words):
        run(load_file("example:hello"), backend=fence(tmp_path, FENCE_C.replace(old, new)))


def test_a_mistake_in_a_miss_is_a_message(cli):
    Path("bad.py").write_text(NESTED.replace("step.slot", "step.slit"))
    status, _, error = cli("run", "example:tree", "--backend", "bad.py:Nested")
    assert status == 2 and re.search(r"nested failed at bad\.py:19.*slit", error)


def test_a_setting_goes_to_each_scheme_that_knows_it(cli):
    Path("n.py").write_text(NESTED)
    command = (
        "compare",
        "example:ring",
        "--backend",
        "paging,n.py:Nested",
        "--set",
        "paging.page=4K",
    )
    output = cli(
        *command,
        "--set",
        "nested.ntlb_ways=1",
        "--sweep",
        "nested.ntlb_entries=1,8",
        "--format",
        "json",
    )[1]
    labels = [each["variant"] for each in json.loads(output)["runs"] if each["finished"]]
    assert labels == ["paging", "nested nested.ntlb_entries=1", "nested nested.ntlb_entries=8"]
    assert cli(*command, "--set", "nested.nonsense=1")[0] == 2


def test_a_table_can_be_peeked_at_and_an_absent_page_is_none():
    bus = bus_for("paging")
    bus.backend.permit(1, 1 << 44, (1 << 44) + 4096, Access.READ, -(1 << 44))
    before = bus.counters()
    assert bus.backend.table.peek(1, (1 << 44) + 9) == (1 << 44, (1 << 44) + 4096, -(1 << 44), 1)
    assert bus.backend.table.peek(1, 1 << 45) is None and bus.counters() == before
    assert bus.backend.miss(1, 1 << 45, Access.READ) is None
