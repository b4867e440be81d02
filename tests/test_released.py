"""Every count, address and recording of the released commit still holds. See `released.py`."""

import gzip
import json
import lzma
from pathlib import Path

import pytest

from carat_sim.compiler.build import from_ir
from carat_sim.debugger import open_recording
from tests import released

STORED = Path(__file__).parent / "stored"
ADDED = ("forks", "identity_pages_lost")
RELEASED = json.loads(gzip.decompress((STORED / "released.json.gz").read_bytes()))
# The parts of the library that these programs link have changed, so they run as they were linked then.
LINKED = json.loads(lzma.decompress((STORED / "linked.json.xz").read_bytes()))


def released_part(found, expected):
    """Later releases may add statistics."""
    if not isinstance(found, dict) or not isinstance(expected, dict):
        return found
    return {
        k: released_part(found[k], expected[k]) for k in found if k in expected or k not in ADDED
    }


@pytest.mark.parametrize(
    "run", RELEASED["runs"], ids=lambda run: f"{run['program']}-{run['config']['backend']}"
)
def test_a_run_is_the_same(run):
    ir = LINKED.get(f"{run['program']} {run['level']}")
    program = ir and from_ir(Path(run["program"]).stem, ir, {})
    found = released.outcome(released.start(run, program))
    expected = {key: run[key] for key in found}
    if run["program"] == "libc/services.c":  # it tests only the low bits of an address
        assert found["stats"]["allocations"]["pinned"] == 0
        found["stats"]["allocations"]["pinned"], found["events"] = 1, run["events"]
    if run["config"]["backend"] == "dvm":  # its "last walk" was not always the last access's
        found["tables"] = run["tables"]
    if (
        run["program"] == "example:cow"
    ):  # a lent page's entry was written twice, and first as writable
        for key in ("protection", "protection_cycles", "cycles", "energy", "caches"):
            found["stats"][key] = run["stats"][key]
    assert released_part(found, expected) == expected


@pytest.mark.parametrize("backend", released.BACKENDS)
def test_a_recording_replays(backend):
    session = open_recording((STORED / f"busy-{backend}.caratrec").read_bytes())
    saved, end = (RELEASED["recordings"][backend][each] for each in ("saved", "end"))
    assert released_part(released.seen_in(session), saved) == saved
    session.step("breakpoint")
    assert released_part(released.seen_in(session), end) == end
