"""Every count, address and recording of the released commit still holds. See `released.py`."""

import gzip
import json
from pathlib import Path

import pytest

from carat_sim.debugger import open_recording
from tests import released

STORED = Path(__file__).parent / "stored"
RELEASED = json.loads(gzip.decompress((STORED / "released.json.gz").read_bytes()))


@pytest.mark.parametrize(
    "run", RELEASED["runs"], ids=lambda run: f"{run['program']}-{run['config']['backend']}"
)
def test_a_run_is_the_same(run):
    found = released.outcome(released.start(run))
    assert found == {key: run[key] for key in found}


@pytest.mark.parametrize("backend", released.BACKENDS)
def test_a_recording_replays(backend):
    session = open_recording((STORED / f"busy-{backend}.caratrec").read_bytes())
    assert released.seen_in(session) == RELEASED["recordings"][backend]["saved"]
    session.step("breakpoint")
    assert released.seen_in(session) == RELEASED["recordings"][backend]["end"]
