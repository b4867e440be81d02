"""The entries of Mondrian's multi-level table (sections 3.4 and 5.1), as 32-bit words.

An entry *owns* sixteen sub-blocks. A mini-SST entry has up to four segments in and around them:

    | 11 | first: back 5, perm 2 | mid0: offset 4, perm 2 | mid1: offset 4, perm 2 |
                                                       | last: offset 4, length 5, perm 2 |

`first` starts `back` sub-blocks before the owned range. An offset of 0 means 16. `last` reaches
`length` sub-blocks past the owned range, or one more if it starts at 16, since it cannot be empty.
So an entry spans at most 31 + 16 + 32 = 79 sub-blocks.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from carat_sim.machine.pointers import Access

TABLE, VECTOR, RECORD, MINI_SST = range(4)  # the two top bits (Table 2)
SUB_BLOCKS, MAX_BACK, MAX_FORWARD = 16, 31, 32
WORD_SIZE = 4
RECORD_WORDS = 6
PAYLOAD = (1 << 30) - 1


class Segment(NamedTuple):
    start: int
    end: int
    permission: Access
    shift: int = 0


def joined(segments: list[Segment]) -> list[Segment]:
    """Without empty segments, and with equal neighbours made one."""
    result: list[Segment] = []
    for each in segments:
        if result and result[-1][2:] == each[2:] and each.start < each.end:
            result[-1] = result[-1]._replace(end=each.end)
        elif each.start < each.end:
            result.append(each)
    return result


def encode_vector(permissions: list[Access]) -> int:
    return sum(permission << 2 * index for index, permission in enumerate(permissions))


def decode_vector(bits: int, base: int, sub_block: int, count: int) -> list[Segment]:
    starts = range(base, base + count * sub_block, sub_block)
    return joined(
        [Segment(at, at + sub_block, Access(bits >> 2 * i & 3)) for i, at in enumerate(starts)]
    )


def _slots(segments: list[Segment]) -> list[Segment]:
    """Two to four segments as first, mid0, mid1 and last. A repeat makes an empty segment."""
    first, second, *rest = segments
    return [first, second, *[second] * (2 - len(rest)), *rest]


def encode_mini_sst(segments: list[Segment]) -> int:
    """Segments are measured in sub-blocks, from the start of the owned range."""
    if len(segments) == 1:
        (only,) = segments
        cut = SUB_BLOCKS - (only.end == SUB_BLOCKS)
        segments = [only._replace(end=cut), only._replace(start=cut)]
    first, *others = _slots(segments)
    bits = -first.start << 2 | first.permission
    for each in others[:2]:
        bits = bits << 6 | each.start % SUB_BLOCKS << 2 | each.permission
    last = others[2]
    length = min(last.end - SUB_BLOCKS - (last.start == SUB_BLOCKS), MAX_FORWARD - 1)
    return bits << 11 | last.start % SUB_BLOCKS << 7 | length << 2 | last.permission


def _fields(bits: int, base: int, sub_block: int) -> list[Segment]:
    starts = [-(bits >> 25 & 31), *((bits >> at & 15) or SUB_BLOCKS for at in (19, 13, 7))]
    starts.append(SUB_BLOCKS + (bits >> 2 & 31) + (starts[3] == SUB_BLOCKS))
    edges = [base + sub_block * each for each in starts]
    return [
        Segment(edges[i], edges[i + 1], Access(bits >> at & 3))
        for i, at in enumerate((23, 17, 11, 0))
    ]


@lru_cache(maxsize=1 << 14)
def decode_mini_sst(bits: int, base: int, sub_block: int) -> list[Segment]:
    return joined(_fields(bits, base, sub_block))


def encode_record(segments: list[Segment], base: int, sub_block: int) -> list[int]:
    """Translated segments of the owned range, in bytes: an entry, four shifts and two seams.

    A segment that ends inside a word keeps that *seamed* word, and the last word of the record says
    how many of its bytes are really its own.
    """
    slots = _slots(segments * (1 + (len(segments) == 1)))
    starts = [0, *(-((base - each.start) // sub_block) or SUB_BLOCKS - 1 for each in slots[1:])]
    ends = [*starts[1:], max(SUB_BLOCKS, starts[3] + 1)]
    entry = encode_mini_sst(
        [Segment(s, e, each.permission) for s, e, each in zip(starts, ends, slots, strict=True)]
    )
    seams = slots[1].start % WORD_SIZE, slots[3].start % WORD_SIZE * (slots[3] != slots[2])
    flags = bool(seams[0]) << 31 | bool(seams[1]) << 30
    return [flags | entry, *(each.shift % (1 << 32) for each in slots), seams[0] << 16 | seams[1]]


def decode_record(words: list[int], base: int, sub_block: int) -> list[Segment]:
    fields = _fields(words[0], base, sub_block)
    edges = [*(each.start for each in fields), base + SUB_BLOCKS * sub_block]
    for slot, own_bytes in ((3, words[5] & 0xFFFF), (1, words[5] >> 16)):
        if own_bytes:
            seam = edges[slot]
            edges[slot:4] = (
                edge - (WORD_SIZE - own_bytes) * (edge == seam) for edge in edges[slot:4]
            )
    return joined(
        [
            Segment(
                edges[i],
                edges[i + 1],
                fields[i].permission,
                (base + words[1 + i] + sub_block * SUB_BLOCKS) % (1 << 32)
                - base
                - sub_block * SUB_BLOCKS,
            )
            for i in range(4)
        ]
    )
