"""Migrating a recording to the current format. Nothing else knows what older releases did."""

from __future__ import annotations

import posixpath
import re
from base64 import b64decode
from pathlib import PurePosixPath
from stat import S_IFDIR, S_IFREG
from typing import Any

from carat_sim.kernel.abi import BOOT_TIME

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
    2: {
        "cache.l1_entries": "1024",
        "cache.l1_ways": "4",
        "cache.l2_entries": "32768",
        "cache.l2_ways": "8",
        "cache.l3_entries": "0",
        "carat.aliases": "off",
        "check.memory": "off",
        "cost.l1_misses": "10",
        "cost.l2_misses": "150",
        "cost.l3_misses": "0",
        "energy.l2_misses": "1300",
        "energy.l3_misses": "0",
        "mount.point": "/",
        "mount.rules": "loose",
        "kernel.bad_pointers": "fault",
        "kernel.clock": "instructions",
        "kernel.cpu_clocks": "one",
        "kernel.terminal": "none",
        "libc.buffers": "off",
        "libc.habits": "musl",
    },
}
# These calls could give a wrong result when a format was current, so its runs may go otherwise now.
_CORRECTED = {
    1: r"setvbuf|setbuf|setlinebuf|mmap|munmap|stat|lstat|fstat|llvm\.frameaddress\.p0",
    2: r"s?brk|(?:a?(?:sin|cos|tan)h?|atan2|exp2?|expm1|log(?:2|10|1p)?|pow|cbrt|hypot|[lt]gamma)l",
}


def migrated(fields: dict[str, Any]) -> dict[str, Any]:
    for version, migrate in ((1, _from_format_1), (2, _from_format_2)):
        if fields["format"] == version:
            fields = migrate(fields) | {"format": version + 1}
            fields["config"]["settings"] = OLD_BEHAVIOUR[version] | fields["config"]["settings"]
            fields["caveat"] = fields.get("caveat") or _caveat(fields, version)
    return fields


def _caveat(fields: dict[str, Any], version: int) -> str:
    linked = rf"^de(?:clare|fine) [^@\n]*@({_CORRECTED[version]})\("
    for program in fields["programs"]:
        if found := re.search(linked, program["ir"], re.MULTILINE):
            return f"This recording is from before {found[1]} was corrected, so its run may differ."
    return ""


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    added = {
        "conditions": [],
        "steps_every_move": False,  # its ticks leave out the moves within other work
    }
    return added | fields | {"mount": {"listings": {}, "statuses": {}} | fields["mount"]}


def _from_format_2(fields: dict[str, Any]) -> dict[str, Any]:
    """It has no digests and no saved view, and its watches have no names."""
    settings = {key: _text(value) for key, value in dict(fields["config"]["settings"]).items()}
    mount = _mount_of_format_2(fields["mount"]) if fields["mount"]["root"] else {}
    return fields | {"config": fields["config"] | {"settings": settings}, "mount": mount}


def _mount_of_format_2(old: dict[str, Any]) -> dict[str, Any]:
    """It knew of files and folders, but of no links. And only `access` heeded permissions."""
    files = {path: text for path, text in dict(old["files"]).items() if text is not None}
    listings = {path: dict(names) for path, names in dict(old["listings"]).items()}
    is_folder = {
        posixpath.join(path, name): each
        for path, names in listings.items()
        for name, each in names.items()
    }
    is_folder |= dict.fromkeys(files, False)
    is_folder |= {path: True for path, each in dict(old["folders"]).items() if each}
    is_folder |= {str(each): True for path in is_folder for each in PurePosixPath(path).parents}
    statuses, entries = dict(old["statuses"]), {}
    for inode, (path, each) in enumerate(is_folder.items()):
        usual = 0o755 if each else 0o644, BOOT_TIME
        permissions, modified = statuses.get(path) or usual
        mode = (S_IFDIR if each else S_IFREG) | permissions
        entries[path] = [inode, mode, 1, len(b64decode(files.get(path, ""))), modified, ""]
    return {
        "root": old["root"],
        "umask": 0o022,
        "time": BOOT_TIME,
        "entries": entries,
        "listings": {path: list(names) for path, names in listings.items()},
        "files": files,
        "errors": {f"entry {path}": number for path, number in dict(old["errors"]).items()},
    }


def _text(setting: object) -> str:
    return ",".join(map(str, setting)) if isinstance(setting, list) else str(setting)
