"""A guest obeys random commands while the kernel moves, swaps and compacts. Python is the oracle."""

import io
from dataclasses import dataclass, field

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    initialize,
    rule,
    run_state_machine_as_test,
)

from carat_sim.kernel.moves import mover
from carat_sim.runtime.escapes import EscapeMap
from carat_sim.testing import SimulatorMachine
from tests.support import PROGRAMS, layout, load_file, pointer_offsets, start

BLOCKS, LINKS = 6, 3
indices = st.integers(0, BLOCKS - 1)
sizes = st.sampled_from([0, 8, 200, 3000, 9000, 40000])
seeds = st.integers(0, 1000)


@dataclass(eq=False)
class Block:
    value: int
    links: list = field(default_factory=lambda: [None] * LINKS)
    writable: bool = True


class Pipe(io.BufferedIOBase):
    def __init__(self):
        self.waiting = b""

    def read1(self, size=-1):
        data, self.waiting = self.waiting, b""
        assert data, "the guest read ahead"
        return data


class Puppeteer(SimulatorMachine):
    has_shared = False  # through <carat_sim.h>, which rules out a fork
    run = None  # the guest runs only when it is told something

    @initialize(
        level=st.sampled_from("g02"),
        regions=st.sampled_from(["coarse", "allocation"]),
        policy=st.sampled_from(["slide", "fill"]),
        seed=seeds,
    )
    def boot(self, level, regions, policy, seed):
        self.pipe, self.blocks, self.how = Pipe(), {}, ("m", [])
        chosen = {"carat.regions": regions, "kernel.compaction": policy, "kernel.quantum": 5}
        self.simulator = start(
            load_file(PROGRAMS / "puppet.c", level), chosen, self.pipe, memory="384K", seed=seed
        )
        for index in range(3):
            self.allocate(index, 8, index)
        self.store(0, 1, 0)

    def tell(self, verb, a, b=0, c=0):
        """Send a command, and interfere at each instruction of it for as long as the plan lasts."""
        simulator, (where, plan) = self.simulator, self.how
        self.pipe.waiting = f"{where} {verb} {a} {b} {c};\n".encode()
        before, plan = len(simulator.output), list(plan)
        while len(simulator.output) == before:
            assert simulator.step() is None, simulator.report(simulator.faults[-1])
            if plan:
                self.interfere(*plan.pop())
        return int(simulator.output[before:])

    @rule(
        where=st.sampled_from("mtsc"),
        plan=st.lists(
            st.tuples(st.sampled_from(["page", "allocation", "swap"]), seeds), max_size=25
        ),
    )
    def change_plan(self, where, plan):
        """Commands are obeyed in main, a thread, a signal's handler or another context."""
        self.how = where, plan

    @rule(
        action=st.sampled_from(["page", "allocation", "swap", "compact", "everything"]), pick=seeds
    )
    def interfere(self, action, pick):
        simulator = self.simulator
        before, offsets, blocks = (
            layout(simulator),
            pointer_offsets(simulator),
            simulator.allocations(),
        )
        block = blocks[-1 - pick % len(blocks)]
        if action == "compact":
            simulator.compact()
        elif action == "swap":
            simulator.swap_out(block.address)
        elif action == "everything":
            for each in blocks:
                simulator.move(each.address, "allocation")
        elif (move := simulator.move(block.address, action)).veto:
            assert layout(simulator) == before
        else:
            assert not block.pin and move.source != move.target
        assert pointer_offsets(simulator) == offsets

    def writable(self, index):
        return index in self.blocks and self.blocks[index].writable

    @rule(a=indices, size=sizes, value=seeds)
    def allocate(self, a, size, value):
        self.free(a)
        assert self.tell("a", a, size, value) == value
        self.blocks[a] = Block(value)

    @rule(a=indices, size=sizes)
    def reallocate(self, a, size):
        if self.writable(a):
            old = self.blocks[a]
            assert self.tell("r", a, size) == old.value
            self.blocks[a] = Block(old.value, old.links)

    @rule(a=indices, b=indices, link=st.integers(0, LINKS - 1))
    def store(self, a, b, link):
        if self.writable(a) and b in self.blocks:
            assert self.tell("s", a, b, link) == self.blocks[b].value
            self.blocks[a].links[link] = self.blocks[b]

    @rule(a=indices, b=indices)
    def copy(self, a, b):
        if self.writable(a) and b in self.blocks:
            self.tell("c", a, b)
            self.blocks[a].links = list(self.blocks[b].links)

    @rule(a=indices)
    def free(self, a):
        if self.blocks.pop(a, None):
            self.tell("f", a)

    @rule()
    def follow_every_link(self):
        for a, block in self.blocks.items():
            for link, target in enumerate(block.links):
                if target in self.blocks.values():
                    assert self.tell("l", a, 0, link) == target.value

    @rule(a=indices)
    def observe(self, a):
        if a in self.blocks:
            assert self.tell("h", a) == 0

    @rule(a=indices, writable=st.booleans())
    def protect(self, a, writable):
        if a in self.blocks:
            assert self.tell("p", a, 3 if writable else 1) == 0
            self.blocks[a].writable = writable

    @rule(a=indices, permission=st.sampled_from([0, 1, 3]))
    def increment_in_another_process(self, a, permission):
        if self.writable(a) and len(self.simulator.stats()["processes"]) < 4:
            self.has_shared = True
            assert self.tell("x", a, permission) == (0 if permission == 3 else 139)
            self.blocks[a].value += 1 + (permission == 3)
            assert self.tell("i", a) == self.blocks[a].value

    @rule(a=indices)
    def add_up_in_a_child(self, a):
        if self.writable(a) and not self.has_shared:
            block, live = self.blocks[a], self.blocks.values()
            good = {at: each for at, each in enumerate(block.links) if each in live}
            total = block.value + sum(each.value + (each is block) for each in good.values())
            assert self.tell("k", a, sum(1 << at for at in good)) == total % 251
            block.value += 1
            assert self.tell("i", a) == block.value  # what the child changed was its own

    def teardown(self):
        if hasattr(self, "simulator") and self.simulator.status is None:
            self.how = "m", []
            self.interfere("everything", 0)
            self.follow_every_link()


def test_invariants_hold():
    run_state_machine_as_test(Puppeteer, settings=settings(stateful_step_count=20))


@pytest.mark.parametrize("owner, part", [(mover, "patch_register"), (EscapeMap, "patch")])
def test_the_test_can_fail(owner, part, monkeypatch):
    """With the patching of registers, or of escapes, switched off."""
    monkeypatch.setattr(owner, part, lambda *arguments: None)
    quick = settings(max_examples=100, phases=[Phase.generate], report_multiple_bugs=False)
    with pytest.raises(AssertionError):
        run_state_machine_as_test(Puppeteer, settings=quick)
