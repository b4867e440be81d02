"""The contract that every back end must keep, as a stateful test. It needs Hypothesis.

After any grants, revocations, moves and domain switches, each answer must equal a naive oracle's at
the back end's granule. So no cache may ever serve a permission that has been revoked.
"""

from __future__ import annotations

from collections.abc import Mapping

from hypothesis import Phase
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from carat_sim.config import Config
from carat_sim.kernel.files.terminal import Host
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import FIRST_ADDRESS, PAGE, Access
from carat_sim.machine.traps import Denied
from carat_sim.protection.bus import Bus
from carat_sim.simulator.setup import boot

_MEMORY = 256 << 20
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

    def physical(self, domain: int, address: int, access: Access) -> int | None:
        start = address - address % self._granule
        edges = (edge for change in self.changes for edge in change[1:3])
        places = {start, *(edge for edge in edges if start < edge < start + self._granule)}
        permission = max(self._byte(domain, place)[0] for place in places)
        return address + self._byte(domain, address)[1] if permission >= access else None


class _Contract(RuleBasedStateMachine):
    def __init__(self, config: Config) -> None:
        super().__init__()
        # The second machine asks its back end every time. Both must count the same.
        self._buses: list[Bus] = [boot(config, Host(b"", None, None)).kernel.bus for _ in range(2)]
        self._buses[1].repeats.is_on = False
        for bus in self._buses:
            bus.raw.page_fault = c.ffi.NULL
            bus.switch(1)
        self._backend = self._buses[0].backend
        self._oracle = _Oracle(self._backend.granule)

    @rule(domain=_domains, start=_addresses, size=_sizes, permission=st.sampled_from(Access))
    def permit(
        self, domain: int, start: int, size: int, permission: Access, shift: int = 0
    ) -> None:
        end = start + size
        if self._backend.moves_by == "remapping":
            start, end = start & -PAGE, -(-end & -PAGE)
        self._probe_edges()  # so that the caches hold what is about to go stale
        self.access(start, Access.READ, 0)  # even one that holds only the last answer
        self._oracle.changes.append((domain, start, end, permission, shift))
        for bus in self._buses:
            bus.backend.permit(domain, start, end, permission, shift)
            bus.invalidate()
        self.access(start, Access.READ, 0)
        self._probe_edges()

    @rule(domain=_domains, start=_addresses, size=_sizes, by=st.sampled_from([PAGE, 8 << 20]))
    def move(self, domain: int, start: int, size: int, by: int) -> None:
        if self._backend.moves_by == "remapping":
            self.permit(domain, start, size, Access.WRITE, by)
        else:
            self.permit(domain, start, size, Access.NONE)
            self.permit(domain, start + by, size, Access.WRITE)

    @rule(domain=_domains, accelerator=st.booleans())
    def switch(self, domain: int, accelerator: bool) -> None:
        for bus in self._buses:
            bus.switch(domain, accelerator)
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
        for table in self._backend.describe():
            assert all(len(row) == len(table.columns) for row in table.rows)
        if self._backend.in_hardware:
            repeating, asking = (bus.counters() for bus in self._buses)
            assert repeating == asking, (
                "`repeat` and `tags` do not describe what asking again would count"
            )


def check_contract(backend: str, settings: Mapping[str, object] | None = None) -> None:
    """Raises AssertionError, with a failing sequence, if a back end breaks it."""
    config = Config(backend=backend, memory=_MEMORY, settings=settings or {})

    class Contract(_Contract):
        def __init__(self) -> None:
            super().__init__(config)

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
