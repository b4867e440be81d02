"""The papers' own examples, and the encodings of table entries."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carat_sim.hardware.translation.page_table import x86_table
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.schemes.mondrian import entries
from carat_sim.schemes.mondrian.entries import Segment
from tests.support import bus_for, run

NONE, RO, RW = Access
permissions = st.sampled_from(Access)


def mondrian(table="minisst"):
    return bus_for("mmp", {"mmp.table": table})


def pieces(bus, address, size):
    words = bus.machine.collect_words(c.bus_pieces, address, size, RO, 0)
    return list(zip(words[::2], words[1::2], strict=True))


def listed(segments):
    return c.ffi.new("SegmentList *", {"count": len(segments), "each": segments})


def decoded(decoder, *arguments):
    decoder(*arguments, found := listed([]))
    return [(e.start, e.end, e.permission, e.shift) for e in found.each[0 : found.count]]


def test_mondrians_segment_takes_three_permission_vectors():
    backend = mondrian("vector").backend
    backend.permit(1, 0xFFC, 0xFFC + 0x50, RW, 0)
    reaches = {backend.check(address, 4, RW, 0)[:2] for address in range(0xFFC, 0x104C, 4)}
    assert reaches == {(0xFFC, 0x1000), (0x1000, 0x1040), (0x1040, 0x104C)}
    assert [row[1:3] for row in backend.describe()[1].rows[4:]] == [
        ("0xfc0-0xfff", "vector"), ("0x1000-0x103f", "vector"), ("0x1040-0x107f", "vector"),
    ]  # fmt: skip


def test_mondrians_plb_tag_and_sidecar():
    backend = mondrian().backend
    backend.permit(1, 0xFFC, 0xFFC + 0x50, RW, 0)
    backend.check(0x1040, 4, RW, 5)
    sidecars, plb, _ = backend.describe()
    assert sidecars.rows == [("5", "<0xffc, 0x50, RW>")]
    assert [row[1] for row in plb.rows] == ["wired"] * 4 + ["0x1000-0x107f"]
    backend.check(0xFFC, 4, RW, 5)
    assert backend.counters()["plb_lookups"] == 1  # the sidecar hits, where the PLB would miss
    backend.check(0xFFC, 4, RW, 6)
    assert backend.counters()["plb_misses"] == 2


def test_an_update_rewrites_overlapping_neighbours_and_reclaims_tables():
    backend = mondrian().backend
    backend.permit(1, 0xFFC, 0xFFC + 0x50, RW, 0)
    backend.permit(1, 0x1040, 0x104C, NONE, 0)
    assert backend.check(0x1000, 4, RW, 0)[:2] == (0xFFC, 0x1040)
    backend.permit(1, 0, 0x2000, NONE, 0)
    assert backend.hardware.tables.raw.in_use == 4096  # just the root


def test_five_segments_escape_to_a_vector():
    backend = mondrian().backend
    for word in (1, 3):
        backend.permit(1, 0x1000 + 4 * word, 0x1004 + 4 * word, RO, 0)
    assert backend.check(0x100C, 4, RO, 0)[:2] == (0x100C, 0x1010)
    assert backend.describe()[1].rows[-1][2] == "escape to vector"


def test_a_mini_sst_entry_spans_at_most_79_sub_blocks():
    widest = entries.encode_mini_sst([Segment(-31, 48, RW)])
    assert entries.decode_mini_sst(widest, 0, 1) == [Segment(-31, 48, RW)]
    extremes = (
        entries.decode_mini_sst(
            0x3FFFFFFF & ~(mask << 7) & ~(3 << 23) & ~(3 << 17) & ~(3 << 11) & ~1, 0, 1
        )
        for mask in range(16)
    )
    assert max(each[-1].end - each[0].start for each in extremes) == 79


def test_mondrians_figure_11():
    bus = mondrian()
    bus.backend.permit(1, 0x1000, 0x1200, RO, 0x80001000)
    bus.backend.permit(1, 0x1200, 0x1300, RO, 0x80001600)
    assert pieces(bus, 0x1000, 0x300) == [
        (0x80002000, 0x200),
        (0x80002800, 0x100),
    ]


def test_the_seamed_word_at_0x11fc():
    bus = mondrian()
    bus.backend.permit(1, 0x1000, 0x11FF, RO, 0x80001000)
    bus.backend.permit(1, 0x11FF, 0x1300, RO, 0x80001601)
    assert pieces(bus, 0x11FC, 4) == [(0x800021FC, 3), (0x80002800, 1)]
    assert bus.counters()["seamed_accesses"] == 1


def segments_between(edges, values):
    segments = []
    for low, high, value in zip(edges, edges[1:], values, strict=False):
        if segments and segments[-1][2:] == Segment(0, 0, *value)[2:]:
            low = segments.pop().start
        segments.append(Segment(low, high, *value))
    return segments


@given(
    st.integers(0, 31),
    st.sets(st.integers(1, 15), max_size=3),
    st.integers(0, 31),
    st.lists(st.tuples(permissions), min_size=4),
)
def test_mini_sst_round_trip(back, cuts, forward, values):
    segments = segments_between([-back, *sorted(cuts), 16 + forward], values)
    bits = entries.encode_mini_sst(segments)
    assert bits < 1 << 30 and entries.decode_mini_sst(bits, 0, 1) == segments


@given(
    st.sets(st.integers(1, 63), max_size=2),
    st.lists(st.tuples(st.just(RO), st.integers(-4000, 10**9)), min_size=3),
)
def test_translation_record_round_trip(cuts, values):
    segments = segments_between([0x1000 + each for each in (0, *sorted(cuts), 64)], values)
    c.encode_record(listed(segments), 0x1000, 4, words := c.ffi.new("u32[6]"))
    assert decoded(c.decode_record, words, 0x1000, 4) == segments


@given(st.lists(permissions, min_size=16, max_size=16))
def test_vector_and_permission_entry_round_trips(fields):
    segments = segments_between(range(17), [(each,) for each in fields])
    assert decoded(c.decode_vector, c.encode_vector(listed(segments), 0, 1), 0, 1, 16) == segments
    table, size = x86_table(has_permission_entries=True), 128 << 10
    for start, end, permission, _ in [Segment(16, 17, RO), *segments]:
        table.set(0, start * size, end * size, permission, 0)
    level, _, entry = table.steps(0, 0)[-1]
    letters = "permissions " + "".join("-rw"[each] for each in fields)
    assert (level, table.describe_entry(entry, 2)) == (2, letters if any(fields) else "absent")


@given(st.integers(0, 1 << 20), st.sampled_from([RO, RW]), st.integers(1, 3))
def test_page_table_entry_round_trip(frame, permission, level):
    size = PAGE * 512 ** (level - 1)
    table = x86_table(largest=size)
    table.set(0, 5 * size, 6 * size, permission, (frame - 5) * size)
    found, _, entry = table.steps(0, 5 * size + 7)[-1]
    told = f"frame {frame * size:#x} {permission.label}"
    assert (found, table.describe_entry(entry, level)) == (level, told)


def test_a_permission_entry_holds_sixteen_regions():
    backend = bus_for("dvm").backend
    backend.switch(1, accelerator=True)  # a TLB would hold only a page of it
    backend.permit(1, 2 << 20, (2 << 20) + (128 << 10), RW, 0)
    backend.permit(1, 1 << 30, (1 << 30) + (64 << 20), RW, 0)
    for address, size, levels in ((2 << 20, 128 << 10, 3), (1 << 30, 64 << 20, 2)):
        assert backend.check(address, 1, RW, 0)[:2] == (address, address + size)
        assert len(backend.describe()[1].rows) == levels


def test_permission_entries_split_and_merge():
    table, sizes = x86_table(has_permission_entries=True), []
    for start, end, permission in (
        (64 << 20, 128 << 20, RW),
        (65 << 20, 66 << 20, RO),
        (70 << 20, (70 << 20) + PAGE, RO),
        (64 << 20, 71 << 20, RW),
    ):
        table.set(0, start, end, permission, 0)
        sizes.append(table.memory.raw.in_use // PAGE)
    assert sizes == [2, 3, 4, 2]


@pytest.mark.sweep
def test_dvms_table_1_for_a_288_megabyte_heap():
    source = "int main(void) { volatile char *p = malloc(288 << 20); for (long i = 0; i < 288 << 20; i += 4096) p[i] = 1; }"
    ordinary, compact = (
        run(source, backend=each, memory="1G").stats()["protection"]["table_bytes"]
        for each in ("paging", "dvm")
    )
    assert 576 << 10 <= ordinary <= 620 << 10
    assert compact <= 68 << 10
