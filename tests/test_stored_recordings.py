"""A release's recordings open at the same point, and go on in the same way. See `recorded.py`."""

import gzip
import json
import lzma
from pathlib import Path

import pytest

from carat_sim.debugger import open_recording
from tests import recorded

STORED = Path(__file__).parent / "stored"
FORMAT_2 = json.loads(lzma.decompress((STORED / "recorded-format-2.json.xz").read_bytes()))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.sweep] * (number % 3 > 0))
        for number, name in enumerate(FORMAT_2)
    ],
)
def test_a_recording_of_format_2_opens_whole(name):
    session = open_recording(gzip.compress(FORMAT_2[name]["recording"].encode()))
    assert not session.notice
    for found, expected in zip(recorded.stops(session), FORMAT_2[name]["stops"], strict=True):
        assert found == expected
