"""Two plug-ins that do just what a built-in scheme does."""

from __future__ import annotations

from carat_sim.backends import Access, BackendInC, Hardware, Mapping, MmuBackend


class Walking(MmuBackend):
    name = "walking"

    def miss(self, domain: int, address: int, access: Access) -> Mapping | None:
        return super().miss(domain, address, access)


class BaseAndBound(BackendInC):
    name = prefix = "base_and_bound"
    source = "base_and_bound.c"
    moves_by = "relocating"

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.state = self.own_state("BaseAndBound")
        self.addresses = range(1 << 32, 1 << 48, 1 << 32)

    def counters(self) -> dict[str, int]:
        return {"segment_checks": self.state.checks}
