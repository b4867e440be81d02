"""Migrating a recording to the current format. Nothing else knows what older releases did."""

from __future__ import annotations

import re
from typing import Any

# How a release behaved, where that is no longer the default. A format gets its own settings and
# those of each later format. So a change to a default, or a new setting whose default changes a
# run, needs a line under the newest format that has been released.
OLD_BEHAVIOUR: dict[int, dict[str, str]] = {
    1: {
        "kernel.realloc": "exact",
        "kernel.busy_waits": "run",
        "kernel.main_stack": "freed",
        "dvm.stacks": "paged",
    },
    2: {},
}
# These calls could give a wrong result when format 1 was current, so its runs may go otherwise now.
_CORRECTED = (
    "setvbuf", "setbuf", "setlinebuf", "mmap", "munmap", "stat", "lstat", "fstat",
    "llvm.frameaddress.p0",
)  # fmt: skip


def migrated(fields: dict[str, Any]) -> dict[str, Any]:
    for version, migrate in ((1, _from_format_1), (2, _from_format_2)):
        if fields["format"] == version:
            fields = migrate(fields) | {"format": version + 1}
            fields["config"]["settings"] = OLD_BEHAVIOUR[version] | fields["config"]["settings"]
    return fields


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    ir = fields["programs"][0]["ir"]
    declared = set(re.findall(r"^declare [^@\n]*@([\w.]+)\(", ir, re.MULTILINE))
    called = [name for name in _CORRECTED if name in declared]
    caveat = "This recording is from before {} was corrected, so its run may differ."
    added = {
        "caveat": caveat.format(called[0]) if called else "",
        "conditions": [],
        "steps_every_move": False,  # its ticks leave out the moves within other work
    }
    return added | fields | {"mount": {"listings": {}, "statuses": {}} | fields["mount"]}


def _from_format_2(fields: dict[str, Any]) -> dict[str, Any]:
    """It has no digests and no saved view, and its watches have no names."""
    settings = {key: _text(value) for key, value in dict(fields["config"]["settings"]).items()}
    return fields | {"config": fields["config"] | {"settings": settings}}


def _text(setting: object) -> str:
    return ",".join(map(str, setting)) if isinstance(setting, list) else str(setting)
