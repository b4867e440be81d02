"""Enclave memory: each 64-byte line is sealed with AES-GCM on its way out of the processor.

The key, and each line's nonce and tag, stay on the chip. None of them depends on an address, so
the kernel can move the ciphertext without being able to read it.
"""

from __future__ import annotations

from random import Random

from carat_sim.schemes.toast.memory_types import MemoryType
from carat_sim.schemes.toast.proxy import LINE, DeviceError, Proxy, Region, lines_of


class Enclave(Proxy):
    is_opaque = True

    def __init__(self, type_: MemoryType, random: Random) -> None:
        super().__init__(type_, random)
        self._key = random.randbytes(16)
        self._seals: dict[tuple[int, int], tuple[bytes, bytes]] = {}  # each line's nonce and tag

    def made(self, region: Region) -> None:
        self.write(region, 0, bytes(region.size))

    def freed(self, region: Region) -> None:
        for line in lines_of(0, region.size):
            del self._seals[region.id, line]

    def read(self, region: Region, offset: int, size: int) -> bytes:
        plain = b"".join(self._open(region, line) for line in lines_of(offset, size))
        return plain[offset % LINE :][:size]

    def write(self, region: Region, offset: int, data: bytes) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # slow to import

        lines = lines_of(offset, len(data))
        end = offset + len(data)
        before = self._open(region, lines[0])[: offset % LINE] if offset % LINE else b""
        after = self._open(region, lines[-1])[end % LINE :] if end % LINE else b""
        plain = before + data + after
        cipher = AESGCM(self._key)
        for at, line in zip(range(0, len(plain), LINE), lines, strict=True):
            self.counts["lines_sealed"] += 1
            nonce = self.counts["lines_sealed"].to_bytes(12)
            sealed = cipher.encrypt(nonce, plain[at : at + LINE], None)
            self._seals[region.id, line] = nonce, sealed[LINE:]
            region.store(line, sealed[:LINE])

    def _open(self, region: Region, line: int) -> bytes:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        nonce, tag = self._seals[region.id, line]
        try:
            return AESGCM(self._key).decrypt(nonce, region.load(line, LINE) + tag, None)
        except InvalidTag:
            raise DeviceError("the integrity check failed") from None
