"""Identity mapping (DVM section 4.3): memory gets contiguous frames, and has their address."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.hardware.mapping import MappingPolicy

# The heap grows by whole fields of a permission entry. It also keeps out of the first entry's
# range, where the odd pages of globals and stacks would stop that entry from ever forming.
_FIELD, _FIRST_ENTRY = 128 << 10, 2 << 20
_PLENTY = 16  # a stack is mostly never used, so it may take at most this part of the free frames


@dataclass(frozen=True, kw_only=True)
class IdentityMapping(MappingPolicy):
    memory_size: int
    maps_stacks: bool

    def heap_unit(self) -> int:
        return _FIELD if self.memory_size >= 8 * _FIRST_ENTRY else 0

    def identity_from(self, size: int, is_stack: bool, free: int) -> int | None:
        if is_stack and not (self.maps_stacks and free >= _PLENTY * size):
            return None
        return _FIRST_ENTRY if self.heap_unit() == _FIELD and size % _FIELD == 0 else 0
