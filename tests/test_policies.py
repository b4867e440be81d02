"""Replacement, placement and move policies: the textbook's figures, oracles, and bad plug-ins."""

import io
import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carat_sim import Config, Simulator, UsageError
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.memory.replacement import POLICIES
from carat_sim.machine.state import State
from carat_sim.testing import check_invariants
from tests.support import kernel_of, load_file, load_text, run, start
from tests.test_docs import blocks

BELADY = [1, 2, 3, 4, 1, 2, 5, 1, 2, 3, 4, 5]
SILBERSCHATZ = [7, 0, 1, 2, 0, 3, 0, 4, 2, 3, 0, 3, 2, 1, 2, 0, 1, 7, 0, 1]
STALLINGS = [2, 3, 2, 1, 5, 2, 4, 5, 3, 2, 5, 2]
HOT_AND_COLD = """char pages[60][4096];
int main(void) { long sum = 0; unsigned x = 1;
  for (int i = 0; i < 600; i++) { x = x * 1103515245 + 12345;
    sum += ++pages[i % 2 ? (x >> 16) % 6 : (x >> 16) % 60][100]; }
  printf("%ld\\n", sum); }"""
SCATTERED = """int main(void) { int *blocks[24], sum = 0; unsigned x = 1;
  for (int i = 0; i < 24; i++) blocks[i] = calloc(4000, 4);
  for (int i = 0; i < 200; i++) { x = x * 1103515245 + 12345; blocks[(x >> 16) % (i % 2 ? 3 : 24)][i % 4 * 1000] += i; }
  for (int i = 0; i < 96; i++) sum += blocks[i / 4][i % 4 * 1000];
  printf("%d", sum); }"""


def faults(name, references, frames):
    policy, resident, count = POLICIES[name](Random(0)), set(), 0
    for page in references:
        if page not in resident:
            count += 1
            if len(resident) == frames:
                resident.remove(victim := policy.victim(frozenset()))
                policy.removed(victim)
            resident.add(page)
            policy.loaded(page)
        policy.used(page)
    return count


@pytest.mark.parametrize(
    "name, references, frames, expected",
    [
        ("fifo", BELADY, 3, 9),
        ("fifo", BELADY, 4, 10),  # the anomaly
        ("lru", BELADY, 3, 10),
        ("lru", BELADY, 4, 8),
        ("fifo", SILBERSCHATZ, 3, 15),
        ("lru", SILBERSCHATZ, 3, 12),
        ("fifo", STALLINGS, 3, 9),
        ("lru", STALLINGS, 3, 7),
        ("clock", STALLINGS, 3, 8),
    ],
)
def test_the_textbooks_reference_strings(name, references, frames, expected):
    assert faults(name, references, frames) == expected


@pytest.mark.parametrize("engine", ["interpreter", "native"])
@pytest.mark.parametrize("name", ["fifo", "lru"])
def test_a_real_run_faults_as_its_trace_says_it_must(name, engine):
    settings = {"kernel.replacement": name, "machine.engine": engine, "kernel.swap": "4M"}
    trace, config = io.BytesIO(), Config(backend="paging", memory="192K", settings=settings)
    simulator = Simulator(load_text(HOT_AND_COLD), config, accesses=trace)
    space = kernel_of(simulator).space
    held = [page for _, _, page in space.replacer.resident]  # the code, and what was loaded
    frames = len(held) + space.frames.total // 4096
    simulator.run()
    pages = [int(line[3:].split(b",")[0], 16) & -4096 for line in trace.getvalue().splitlines()]
    expected = faults(name, sorted(held) + pages, frames) - len(held)
    assert simulator.stats()["paging"]["page_faults"] == expected > 100


@pytest.mark.parametrize("backend", ["carat", "paging", "dvm"])
def test_every_replacement_prints_the_same(backend):
    outs = set()
    for name in ("sweep", *POLICIES):
        settings = {"kernel.replacement": name}
        simulator = start(SCATTERED, settings, backend=backend, memory="256K")
        simulator.run(2000)
        check_invariants(simulator)
        assert (simulator.run(), simulator.output) == (0, b"19900")
        outs.add(simulator.stats()["swap"]["outs"])
    assert len(outs) > 1


def test_a_word_across_two_pages_survives_the_eviction_of_the_first(tmp_path):
    (tmp_path / "p.py").write_text(next(e for e in blocks("python") if "MostRecent" in e))
    source = """char pages[80][4096] __attribute__((aligned(4096)));
    typedef struct __attribute__((packed)) { long n; } Word;
    int main(void) { long sum = 0;
      for (int i = 0; i < 80; i += 2) pages[i][0] = 1;
      for (int i = 0; i < 79; i += 2) { pages[i][0] = 2; ((Word *)&pages[i][4092])->n = i * 0x100000001; }
      for (int i = 0; i < 79; i += 2) sum += ((Word *)&pages[i][4092])->n;
      printf("%lx", sum); }"""
    settings = {"kernel.replacement": f"{tmp_path / 'p.py'}:MostRecent", "kernel.swap": "4M"}
    assert run(source, settings, backend="paging", memory="256K").output == b"61800000618"


@given(
    st.sampled_from(["first-fit", "next-fit"]),
    st.lists(st.integers(1, 40), min_size=2, max_size=30),
    st.lists(st.tuples(st.integers(1, 30), st.sampled_from([1, 4, 16])), max_size=12),
)
def test_fits_against_a_linear_search(name, lengths, requests):
    extents, at, rover = Extents(State()), 0, 0
    for length in lengths:
        extents.release(at, at + length)
        at += length + 1
    for size, align in requests:
        holes = [(-(-start // align) * align, end) for start, end in extents]
        fitting = [each for each in holes if each[0] + size <= each[1]]
        later = [each for each in fitting if each[1] > rover and name == "next-fit"]
        expected = (later or fitting or [(None, 0)])[0][0]
        assert extents.fit(name, size, align) == expected
        if expected is not None:
            extents.claim(expected, rover := expected + size)


@pytest.mark.parametrize(
    "name, place", [("best-fit", 2), ("first-fit", 0), ("next-fit", -1), ("p.py:worst_fit", -1)]
)
def test_malloc_follows_the_placement(name, place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.py").write_text(next(e for e in blocks("python") if "worst_fit" in e))
    source = """int main(void) { int sizes[] = {300, 8, 100, 8}; char *p[4];
      for (int i = 0; i < 4; i++) printf("%p ", p[i] = malloc(sizes[i]));
      free(p[0]); free(p[2]); printf("%p", malloc(90)); }"""
    *made, last = run(source, {"kernel.placement": name}).output.split()
    assert last == made[place] if place >= 0 else last > max(made)


def test_the_users_move_policy_chooses(tmp_path):
    (tmp_path / "p.py").write_text(next(e for e in blocks("python") if "largest_block" in e))
    source = "int main(void) { malloc(8); malloc(999); malloc(8); for (volatile int i = 0; i < 99; i++); }"
    policy = f"{tmp_path / 'p.py'}:largest_block"
    simulator = start(source, move_policy=policy, move_every=50, move_unit="allocation")
    assert [each.size for each in simulator.run_to_move().finish().allocations] == [999]


FIFO = "from carat_sim.kernel.memory.replacement import Fifo\nclass it(Fifo):\n"


@pytest.mark.parametrize(
    "key, source, line, cause",
    [
        ("kernel.replacement", FIFO + " def victim(self, busy):\n  return 1 / 0", 4, "ZeroDivision"),
        ("kernel.replacement", FIFO + " def victim(self, busy):\n  return 7", 3, "not a page"),
        ("kernel.replacement", FIFO + " def victim(self, busy):\n  return min(busy)", 3, "busy"),
        ("kernel.replacement", FIFO + " def removed(self, page):\n  exit(3)", 4, "SystemExit"),
        ("kernel.placement", "def it(holes, size):\n return holes[0] if size < 60000 else 5", 1, "not one of"),
        ("move_policy", "\ndef it(allocations, random):\n return allocations[99]", 3, "IndexError"),
        ("move_policy", "def it(allocations):\n pass", 1, "argument"),
    ],
)  # fmt: skip
def test_a_bad_plug_in_is_named_and_corrupts_nothing(key, source, line, cause, tmp_path):
    (path := tmp_path / "bad.py").write_text(source)
    name, options = f"{path}:it", {"backend": "paging", "memory": "1M"}
    if key == "move_policy":
        options |= {"move_policy": name, "move_every": 100}
    elif key == "kernel.placement":
        options["backend"] = "carat"
    simulator = start(load_file("example:swap"), {} if key in options else {key: name}, **options)
    with pytest.raises(UsageError, match=f"{re.escape(str(path))}:{line}: .*{cause}"):
        simulator.run()
    check_invariants(simulator)
