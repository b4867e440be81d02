"""The contract that every back end must keep, as a stateful test. It needs Hypothesis.

After any grants, revocations, moves and switches of domain or core, each answer must equal a naive
oracle's at the back end's granule. So no cache may ever serve a permission that has been revoked.

A second machine asks about every access, and both must count the same. So an answer may have a
`repeat` only if asking again would change nothing but the counters that it names.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from random import Random

from hypothesis import Phase
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from carat_sim.config import Config
from carat_sim.hardware.backend_in_c import function_in_c
from carat_sim.hardware.bus import Bus
from carat_sim.kernel.files.terminal import Host
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import FIRST_ADDRESS, PAGE, Access
from carat_sim.machine.traps import Denied
from carat_sim.simulator.setup import backend_of, boot

_MEMORY, _LOW = 256 << 20, 4 << 20
# Changes cluster around the edges of table entries, where the mistakes are.
_addresses = st.builds(
    lambda edge, unit, count: max(FIRST_ADDRESS, edge + unit * count),
    st.sampled_from([FIRST_ADDRESS + PAGE, 4 << 20, 4 << 20, 64 << 20]),
    st.sampled_from([1, 4, 4, 64, 256, PAGE, 128 << 10]),
    st.integers(-20, 20),
)
_sizes = st.builds(
    lambda unit, count: unit * count,
    st.sampled_from([1, 4, 4, 64, 256, PAGE, 128 << 10]),
    st.sampled_from([1, 2, 3, 5, 16, 20, 32]),
)
_domains = st.sampled_from([1, 1, 1, 2])


class _Oracle:
    """Every change, in order. The latest one that covers a byte decides it."""

    def __init__(self, granule: int) -> None:
        self.changes: list[tuple[int, int, int, Access, int]] = []
        self._granule = granule

    def _byte(self, domain: int, address: int) -> tuple[Access, int]:
        for owner, start, end, permission, shift in reversed(self.changes):
            if owner == domain and start <= address < end:
                return permission, shift
        return Access.NONE, 0

    def takes_away(self, domain: int, start: int, end: int, permission: Access, shift: int) -> bool:
        edges = (edge for change in self.changes for edge in change[1:3] if start < edge < end)
        olds = (self._byte(domain, place) for place in (start, *edges))
        return any(old > permission or (old and old_shift != shift) for old, old_shift in olds)

    def physical(self, domain: int, address: int, access: Access) -> int | None:
        start = address - address % self._granule
        edges = (edge for change in self.changes for edge in change[1:3])
        places = {start, *(edge for edge in edges if start < edge < start + self._granule)}
        permission = max(self._byte(domain, place)[0] for place in places)
        return address + self._byte(domain, address)[1] if permission >= access else None


def _two_machines(config: Config) -> list[Bus]:
    """The first repeats answers, and the second asks its back end every time."""
    buses = [boot(config, Host(b"", None, None)).kernel.bus for _ in range(2)]
    buses[1].repeats.is_on = False
    for bus in buses:
        bus.raw.page_fault = c.ffi.NULL
        bus.switch(1)
    return buses


def _assert_same_counts(buses: list[Bus], when: str) -> None:
    repeating, asking = (Counter(bus.counters()) for bus in buses)
    wrong = [
        f"{name} is {repeating[name]} where asking every time gives {asking[name]}"
        for name in sorted({*repeating, *asking})
        if repeating[name] != asking[name]
    ]
    assert not wrong, (
        f"`repeat` changes a count {when}: {'; '.join(wrong)}. A repeated access never reaches the "
        "back end, so it cannot refresh an LRU order, or notice an eviction that no tag expired"
    )


class _Contract(RuleBasedStateMachine):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self._buses = _two_machines(config)
        self._backend = self._buses[0].backend
        self._oracle = _Oracle(self._backend.granule)

    @rule(domain=_domains, start=_addresses, size=_sizes, permission=st.sampled_from(Access))
    def permit(
        self, domain: int, start: int, size: int, permission: Access, shift: int = 0
    ) -> None:
        end = start + size
        if self._backend.moves_by == "remapping":
            page = self._backend.hardware.page
            start, end, shift = start & -page, -(-end & -page), -(-shift & -page)
        self._probe_edges()  # so that the caches hold what is about to go stale
        self.access(start, Access.READ, 0)  # even one that holds only the last answer
        takes_away = self._oracle.takes_away(domain, start, end, permission, shift)
        self._oracle.changes.append((domain, start, end, permission, shift))
        for bus in self._buses:
            bus.permit(domain, start, end, permission, shift)
            if takes_away:  # as in the kernel, a mere grant leaves answers to be repeated
                bus.invalidate()
        self.access(start, Access.READ, 0)
        self._probe_edges()

    @rule(domain=_domains, start=_addresses, size=_sizes, by=st.sampled_from([PAGE, 8 << 20]))
    def move(self, domain: int, start: int, size: int, by: int) -> None:
        if self._backend.moves_by != "patching":
            self.permit(domain, start, size, Access.WRITE, by)
        else:
            self.permit(domain, start, size, Access.NONE)
            self.permit(domain, start + by, size, Access.WRITE)

    @rule(domain=_domains, accelerator=st.booleans(), core=st.integers(0, 2))
    def switch(self, domain: int, accelerator: bool, core: int) -> None:
        for bus in self._buses:
            bus.switch(domain, accelerator, core % bus.raw.cores)
        self._probe_edges()

    @rule(
        address=_addresses,
        access=st.sampled_from([Access.READ, Access.WRITE]),
        site=st.integers(0, 3),
    )
    def access(self, address: int, access: Access, site: int) -> None:
        for bus in self._buses:
            try:
                found = bus.consult(address, access, site % 3)
            except Denied:
                found = None
            expected = self._oracle.physical(bus.domain, address, access)
            assert found == expected, (
                f"{access.name} of {address:#x} reached {found}, not {expected}"
            )

    def _probe_edges(self) -> None:
        for site, (_, start, end, _, _) in enumerate(self._oracle.changes[-4:]):
            for address in (
                start - 70,
                start - 1,
                start,
                start,
                end - 1,
                end,
                end + 70,
                (start + end) // 2,
            ):
                for access in (Access.READ, Access.WRITE):
                    self.access(address, access, site)

    def teardown(self) -> None:
        for table in self._buses[0].describe():
            assert all(len(row) == len(table.columns) for row in table.rows)
        _assert_same_counts(self._buses, "after these steps")


def _check_full_caches(config: Config, places: range, grants: list[tuple[int, int]]) -> None:
    """A few random steps never fill a cache, and only a full one shows what it would evict."""
    buses, choose = _two_machines(config), Random(0)
    # One place is used between all the others, so that LRU would keep it. The others are written,
    # since a write never pushes the answer to a read out of the machine's own store.
    accesses = [
        each for place in places for each in ((places[0], Access.READ), (place, Access.WRITE))
    ]
    for width in (3, 12, 48, 192):  # and then working sets of several sizes
        kinds = Access.READ, Access.WRITE
        accesses += [(choose.choice(places[:width]), choose.choice(kinds)) for _ in range(400)]
    for bus in buses:
        for start, end in grants:
            bus.backend.permit(1, start, end, Access.WRITE, 0)
        for number, (address, access) in enumerate(accesses):
            with suppress(Denied):  # the stateful test has more to say of a wrong answer
                bus.consult(address, access)
                if number == len(accesses) - 1:  # a grant elsewhere may flush its entry
                    bus.backend.permit(1, FIRST_ADDRESS, FIRST_ADDRESS + PAGE, Access.WRITE, 0)
                    bus.consult(address, access)
    _assert_same_counts(buses, f"over {len(places):,} places in {len(grants):,} regions")


def check_contract(backend: str, settings: Mapping[str, object] | None = None) -> None:
    """Raises AssertionError, with a failing sequence, if a back end breaks it."""
    config = Config(backend=backend, memory=_MEMORY, settings=settings or {})

    class Contract(_Contract):
        def __init__(self) -> None:
            super().__init__(config)

    if not function_in_c(backend_of(config), "check"):  # only Python's answers are repeated
        pages = range(_LOW, _LOW + 8192 * PAGE, PAGE)
        _check_full_caches(config, pages, [(pages.start, pages.stop)])
        apart = range(_LOW, _MEMORY, 65 * PAGE)
        _check_full_caches(config, apart, [(start, start + PAGE) for start in apart])

    # Short sequences come first, because shrinking a long one would take minutes.
    examples = hypothesis_settings().max_examples
    for steps, share in ((1, 4), (3, 4), (20, 1)):
        how = hypothesis_settings(
            stateful_step_count=steps,
            max_examples=max(examples // share, 1),
            phases=[Phase.generate],
            report_multiple_bugs=False,
            deadline=None,
        )
        run_state_machine_as_test(Contract, settings=how)
