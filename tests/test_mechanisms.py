"""Each mechanism that is written in C, against a naive model of it in Python."""

import random
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carat_sim.hardware.bus import shortcut_of
from carat_sim.kernel.memory.extents import Extents
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import NOWHERE, PAGE, Access, Pointer
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.state import State
from carat_sim.machine.traps import Denied
from tests.support import bus_for, kernel_of, load_file, start

NONE, READ, WRITE = Access
seeds = st.integers(0, 1 << 30)
policies = st.sampled_from(["lru", "fifo", "random"])


class NaiveCache:
    """Each set is a list, with its next victim first."""

    def __init__(self, sets, ways, policy, stream):
        self.sets, self.ways, self.policy = [[] for _ in range(sets)], ways, policy
        self.random = random.Random(f"0 {stream}")

    def has(self, key):
        line = self.sets[key % len(self.sets)]
        if key in line and self.policy == "lru":
            line.append(line.pop(line.index(key)))
        return key in line

    def add(self, key):
        line = self.sets[key % len(self.sets)]
        if len(line) == self.ways:
            line.remove(self.random.choice(line) if self.policy == "random" else line[0])
        line.append(key)

    def hits(self, key):
        return self.has(key) or bool(self.add(key))


def sized(name, sets, ways, policy, per_way=1):
    return {
        f"{name}_entries": sets * ways * per_way,
        f"{name}_ways": ways,
        f"{name}_policy": policy,
    }


def access(bus, address, register=0, kind=READ):
    """As native code would make it: the shortcut first."""
    shortcut = getattr(c, shortcut_of(type(bus.backend), bus.settings, has_profile=False))
    at = bus.machine.call(shortcut, address, 1, kind, register)
    return bus.consult(address, kind, register) if at == NOWHERE else at


def counted(bus, expected):
    counts = bus.counters()
    return {name: counts.get(name, 0) for name in expected}


@given(seeds, st.sampled_from([1, 2, 7, 1999, 1 << 32, (1 << 63) + 5]))
def test_the_twister_is_pythons(seed, limit):
    machine = bus_for("none").machine
    twister, naive = machine.twister(str(seed)), machine.random(str(seed))
    for _ in range(400):
        assert c.twister_below(twister, limit) == naive.randrange(limit)
        assert c.twister_fraction(twister) == naive.random()


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(1, 14), st.integers(0, 2)), max_size=30))
def test_the_range_map(changes):
    ranges, naive = RangeMap(State()), [0] * 64
    for first, size, value in changes:
        ranges.set(first, first + size, value)
        naive[first : first + size] = [value] * size
        assert [v for low, high, v in ranges.within(0, 64) for _ in range(low, high)] == naive
        assert len(ranges) == sum(
            1 for at in range(64) if naive[at] and naive[at] != naive[at - 1] * bool(at)
        )
        words = [v for low, high, v in ranges.in_units(0, 64, 4) for _ in range(low, high, 4)]
        assert words == [max(naive[at : at + 4]) for at in range(0, 64, 4)]


@given(seeds)
def test_the_heap_takes_the_lowest_best_fit(seed):
    choose, extents, free, taken = random.Random(seed), Extents(State()), [True] * 200, []
    extents.release(0, 200)
    for _ in range(150):
        if taken and choose.random() < 0.45:
            low, high = taken.pop(choose.randrange(len(taken)))
            extents.release(low, high)
            free[low:high] = [True] * (high - low)
        starts = [at for at in range(200) if free[at] and (at == 0 or not free[at - 1])]
        holes = [([*free, False].index(False, at) - at, at) for at in starts]
        size = choose.randint(1, 12)
        best = min((hole for hole in holes if hole[0] >= size), default=(0, None))[1]
        assert (extents.find(size, 1), extents.largest) == (best, max(holes, default=[0])[0])
        if best is not None:
            extents.claim(best, best + size)
            free[best : best + size] = [False] * size
            taken.append((best, best + size))


@given(seeds)
def test_the_escape_map(seed):
    """The model keeps, for each byte, which byte of which pointer it is."""
    choose, kernel = random.Random(seed), kernel_of(start(load_file("example:hello")))
    holder, *targets = (kernel.allocator.allocate(1, "heap", 96) for _ in range(4))
    for each in targets:  # so that nothing is kept of a pointer once part of it has gone
        kernel.table.observe(each.pointer)
    base, cells, peaks = holder.address, [None] * 96, Counter()

    def whole():
        return {
            base + at: cells[at][0]
            for at in range(89)
            if cells[at]
            and cells[at : at + 8] == [(cells[at][0], cells[at][1], i) for i in range(8)]
        }

    for serial in range(60):
        at, source = (choose.randrange(0, 72, choose.choice([8, 8, 1])) for _ in range(2))
        size, action = choose.choice([8, 16, 24, choose.randint(1, 24)]), choose.random()
        if action < 0.5:
            pointer = choose.choice(targets).pointer + choose.randrange(9)
            kernel.escapes.store(base + at, pointer)
            cells[at : at + 8] = [(pointer, serial, i) for i in range(8)]
        elif action < 0.75:
            kernel.escapes.clobber(base + at, size)
            cells[at : at + size] = [None] * size
        else:
            kernel.escapes.copy(base + at, base + source, size)
            copied = cells[source : source + size]
            cells[at : at + size] = [
                each and (each[0], (serial, each[1]), each[2]) for each in copied
            ]
        assert {
            slot: kernel.escapes.at(slot) for slot in kernel.escapes.overlapping(base, 96)
        } == whole()
        for target in targets:
            slots = sorted(slot for slot, to in whole().items() if to.identity == target.identity)
            peaks[target] = max(peaks[target], len(slots))
            if serial > 40:  # this makes an index, and with one there are no quick ways
                assert kernel.escapes.slots_to(target) == slots
            assert (target.escape_count, target.raw.peak_escapes) == (len(slots), peaks[target])
    assert all(isinstance(each, Pointer) for each in whole().values())


@given(seeds, policies, st.sampled_from([(1, 4), (3, 2), (4, 4), (2, 8)]))
def test_the_data_caches(seed, policy, shape):
    settings = sized("cache.l1", *shape, policy) | sized("cache.l2", 4, 4, "lru")
    bus = bus_for("none", settings | sized("cache.l3", 4, 8, "lru") | {"cache.model": "on"})
    levels = {"l1": NaiveCache(*shape, policy, "l1"), "l2": NaiveCache(4, 4, "lru", "l2")}
    levels["l3"] = NaiveCache(4, 8, "lru", "l3")
    choose, expected = random.Random(seed), Counter()
    for _ in range(300):
        address, size = choose.randrange(4000), choose.choice([1, 8, 100])
        c.caches_touch(bus.caches.raw, address, size, WRITE)
        for line in range(address // 64, (address + size - 1) // 64 + 1):
            for name, cache in levels.items():
                expected[f"{name}_lookups"] += 1
                if cache.hits(line):
                    break
                expected[f"{name}_misses"] += 1
    assert {name: bus.caches.counters()[name] for name in expected} == expected


def walk_slots(address):
    """Tables are made in order, a page each: the root, then one of each level, for the first 2 MB;
    and then another table of pages for each further 2 MB."""
    return [0x1000, 0x2000, 0x3000 + 8 * (address >> 21), 0x4000 + 8 * (address >> 12)]


@given(seeds, policies)
def test_the_tlbs_and_the_walker(seed, policy):
    settings = sized("paging.tlb", 2, 4, policy) | sized("paging.tlb2", 3, 4, policy)
    bus = bus_for("paging", settings | sized("paging.pwc", 1, 3, policy, per_way=8))
    bus.backend.permit(1, 0, 40 << 20, WRITE, 8 * PAGE)
    tlb, tlb2 = NaiveCache(2, 4, policy, "tlb"), NaiveCache(3, 4, policy, "tlb2")
    pwc, choose, expected = NaiveCache(1, 3, policy, "pwc"), random.Random(seed), Counter()
    pages = choose.sample(range(10_000), 20)
    for _ in range(1500):
        page = choose.choice(pages[: choose.choice([3, 20])])
        assert access(bus, page * PAGE + 9) == (page + 8) * PAGE + 9
        expected["tlb_lookups"] += 1
        if tlb.hits(page):
            continue
        expected.update(tlb_misses=1, tlb2_lookups=1)
        if not tlb2.hits(page):
            misses = sum(not pwc.hits(slot // 64) for slot in walk_slots(page * PAGE)[:3])
            expected.update(tlb2_misses=1, pwc_lookups=3, pwc_misses=misses, walk_refs=misses + 1)
    assert counted(bus, expected) == expected


@given(seeds, policies)
def test_the_avc(seed, policy):
    bus = bus_for("dvm", sized("dvm.avc", 2, 3, policy, per_way=8) | {"dvm.variant": "pe-preload"})
    bus.switch(1, accelerator=True)  # which has no TLB
    bus.backend.permit(1, 0, 4 << 20, WRITE, PAGE)  # which needs tables of pages
    bus.backend.permit(1, 4 << 20, 40 << 20, WRITE, 0)
    avc, choose, expected = (
        NaiveCache(2, 3, policy, "accelerator_avc"),
        random.Random(seed),
        Counter(),
    )
    addresses = [choose.randrange(limit << 20) for limit in (4, 40) * 4]
    for _ in range(300):
        address, kind = (
            choose.choice(addresses[: choose.choice([2, 8])]),
            choose.choice([READ, WRITE]),
        )
        is_translated = address < 4 << 20
        assert access(bus, address, kind=kind) == address + PAGE * is_translated
        slots = walk_slots(address)[: 3 + is_translated]
        misses = sum(not avc.hits(slot // 64) for slot in slots)
        expected.update(avc_lookups=len(slots), avc_misses=misses, walk_refs=misses)
        expected.update(preloads=kind == READ, squashes=kind == READ and is_translated)
        expected["avc_waits"] += len(slots) * (kind == WRITE or is_translated)
    expected = Counter({f"accelerator_{name}": count for name, count in expected.items()})
    assert counted(bus, expected) == expected


@given(seeds, policies, st.sampled_from([0, 2, 3]))
def test_the_sidecars_and_the_plb(seed, policy, count):
    """With vectors and whole pages, an entry is a page, and takes two reads to find."""
    settings = {"mmp.table": "vector", "mmp.sidecars": count, "mmp.plb_policy": policy}
    bus = bus_for("mmp", settings | {"mmp.plb_entries": 9})
    bus.backend.permit(1, PAGE, 12 * PAGE, WRITE, 0)
    choose, victims = random.Random(seed), random.Random("0 plb")
    sidecars, plb, expected = {}, [], Counter()
    for _ in range(1500):
        page, register = choose.randrange(1, choose.choice([3, 12])), choose.randrange(5)
        access(bus, page * PAGE + choose.randrange(PAGE), register)
        expected["sidecar_lookups"] += count > 0
        if count and sidecars.get(register % count) == page:
            continue
        sidecars[register % max(count, 1)] = page
        expected.update(sidecar_misses=count > 0, plb_lookups=1)
        if page not in plb:
            expected.update(plb_misses=1, walk_refs=2)
            if len(plb) == 5:
                del plb[int(victims.random() * 5) if policy == "random" else 0]
            plb.append(page)
        elif policy == "lru":
            plb.append(plb.pop(plb.index(page)))
    assert counted(bus, expected) == expected


@pytest.mark.parametrize(
    "backend, settings",
    [
        ("carat", {"carat.regions": "allocation"}), ("carat", {"carat.guard": "mpx"}), ("toast", {}),
        ("paging", {}), ("paging", {"cache.model": "on"}), ("dvm", {}), ("dvm", {"dvm.variant": "bitmap"}),
        ("mmp", {}), ("mmp", {"mmp.grain": "fine", "mmp.table": "sst"}),
    ],
)  # fmt: skip
def test_no_shortcut_outlives_a_permission(backend, settings):
    bus, choose = bus_for(backend, settings), random.Random(backend)
    levels = {domain: [NONE] * 16 for domain in (1, 2)}
    for _ in range(3000):
        page, domain, action = choose.randrange(16), choose.choice([1, 2]), choose.random()
        if action < 0.1:
            levels[domain][page] = level = choose.choice(list(Access))
            bus.backend.permit(domain, (256 + page) * PAGE, (257 + page) * PAGE, level, 0)
        elif action < 0.12:
            bus.switch(domain)
        kind, address, found = choose.choice([READ, WRITE]), (256 + page) * PAGE + 40, None
        with suppress(Denied):
            found = access(bus, address, choose.randrange(3), kind)
        assert found == (address if levels[bus.domain][page] >= kind else None)
