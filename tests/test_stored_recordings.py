"""A release's recordings open at the same point, and go on in the same way. See `recorded.py`."""

import gzip
import json
import lzma
import re
import struct
from pathlib import Path

import pytest

from carat_sim.debugger import open_recording
from carat_sim.simulator.setup import settings_of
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
    stops = FORMAT_2[name]["stops"]
    stops[-2] |= {"stopped_by": "", "change": None}  # the release kept those after a jump
    for found, expected in zip(recorded.stops(session), stops, strict=True):
        for variable, text in found["variables"].items():  # and showed text only up to a NUL
            found["variables"][variable] = re.sub(r"\\000.*", '"', text)
        if change := expected["change"]:  # the release showed a watched double's bits
            change = [f"{struct.unpack('d', struct.pack('q', int(e)))[0]:.17g}" for e in change]
        assert found == expected | {"change": change}
    assert not session.departure


def test_a_recording_of_format_2_gets_the_defaults_of_its_release():
    """It stored none. If one has changed since, `OLD_BEHAVIOUR` must have the old value."""
    released = json.loads((STORED / "settings-format-2.json").read_text())
    session = open_recording(gzip.compress(FORMAT_2["family-none"]["recording"].encode()))
    settings = settings_of(session.config)
    assert {key: settings[key] for key in released} == released | {"mount.writes": "memory"}


def test_a_recording_that_uses_a_corrected_call_says_so():
    fields = json.loads(FORMAT_2["family-none"]["recording"])
    fields["programs"][0]["ir"] += "\ndeclare x86_fp80 @expl(x86_fp80)\n"
    assert (
        "before expl was corrected"
        in open_recording(gzip.compress(json.dumps(fields).encode())).notice
    )
