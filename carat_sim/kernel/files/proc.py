"""/proc. A file's text is made from the kernel's tables when it is opened."""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.kernel.abi import SECOND, USER
from carat_sim.kernel.process import resources
from carat_sim.kernel.process.resources import Area
from carat_sim.kernel.task import Task
from carat_sim.machine.pointers import Access

_PERMISSIONS = {Access.NONE: "---", Access.READ: "r--", Access.WRITE: "rw-"}
_NAME_COLUMN = 73


def _kilobytes(**sizes: int) -> str:
    return "".join(f"{name + ':':<15} {size >> 10:8} kB\n" for name, size in sizes.items())


def _meminfo(task: Task) -> str:
    allocator = task.kernel.allocator
    free = resources.free_memory(allocator)
    return _kilobytes(
        MemTotal=task.machine.memory.size,
        MemFree=free,
        MemAvailable=free,
        Buffers=0,
        Cached=0,
        SwapTotal=allocator.space.swap_size,
        SwapFree=resources.free_swap(allocator),
    )


def _cpuinfo(task: Task) -> str:
    cores = task.kernel.settings.number("machine.cores")
    rest = f"model name\t: carat-sim\ncpu MHz\t\t: 1000.000\ncpu cores\t: {cores}\n\n"
    return "".join(f"processor\t: {number}\n{rest}" for number in range(cores))


def _uptime(task: Task) -> str:
    now = task.kernel.clock.read()
    return f"{now / SECOND:.2f} {(now - task.machine.processor_time()) / SECOND:.2f}\n"


def _sizes(task: Task) -> dict[str, int]:
    """Of each kind of area."""
    sizes = {
        "code": -(-task.process.image.size // task.machine.page) * task.machine.page,
        "stack": 0,
        "constant": 0,
    }
    for start, end, kind in resources.areas_of(task.kernel.allocator, task.process.number):
        sizes[kind] = sizes.get(kind, 0) + end - start
    return sizes


def _statm(task: Task) -> str:
    sizes = _sizes(task)
    whole = sum(sizes.values())
    data = whole - sizes["code"] - sizes["constant"]
    fields = whole, task.resident_size(), 0, sizes["code"], 0, data, 0
    return " ".join(str(each // task.machine.page) for each in fields) + "\n"


def _status(task: Task) -> str:
    process, sizes = task.process, _sizes(task)
    whole = sum(sizes.values())
    facts = {
        "Name": process.image.code.program.name[:15],
        "State": "R (running)",
        "Tgid": process.pid,
        "Pid": process.pid,
        "PPid": process.parent or 1,
        "Uid": "\t".join([str(USER)] * 4),
        "Gid": "\t".join([str(USER)] * 4),
    }
    memory = {
        "VmSize": whole,
        "VmHWM": task.usage().peak,
        "VmRSS": task.resident_size(),
        "VmData": whole - sizes["code"] - sizes["constant"] - sizes["stack"],
        "VmStk": sizes["stack"],
        "VmExe": sizes["code"],
    }
    facts |= {name: f"{size >> 10:8} kB" for name, size in memory.items()}
    facts["Threads"] = len(process.threads)
    return "".join(f"{name}:\t{value}\n" for name, value in facts.items())


def _maps(task: Task) -> str:
    """It gives every address away, so it pins every allocation."""
    allocator, process = task.kernel.allocator, task.process
    for block in allocator.held_by(process.number):
        task.table.observe(block.pointer, "its address was read in /proc/self/maps")
    code = process.image.start, process.image.start + _sizes(task)["code"]
    lines = [(*code, "r-xp", 0, process.image.code.program.name)]
    for area in resources.areas_of(allocator, process.number):
        lines += _parts_of(task, area)
    for each in task.synonyms:
        permission = _PERMISSIONS[each.permission] + "s"
        lines.append((each.start, each.end, permission, each.offset, each.file.name))
    return "".join(
        f"{start:08x}-{end:08x} {permission} {offset:08x} 00:00 0 ".ljust(
            _NAME_COLUMN if name else 0
        )
        + f"{name}\n"
        for start, end, permission, offset, name in sorted(lines)
    )


def _parts_of(task: Task, area: Area) -> list[tuple[int, int, str, int, str]]:
    """A line for each run of pages that have one permission."""
    regions = task.kernel.space.processes[task.process.number].regions
    block = task.table.containing(area.start) if area.kind == "mapping" else None
    mapping = task.mappings.get(block) if block else None
    names = {"heap": "[heap]", "stack": "[stack]", "mapping": ""}
    name = names.get(area.kind, task.process.image.code.program.name)
    file = mapping and mapping.file
    sharing = "s" if block and block.shared_with else "p"
    return [
        (
            start,
            end,
            _PERMISSIONS[Access(level)] + sharing,
            mapping.offset + start - area.start if mapping and file else 0,
            file.name if file else name,
        )
        for start, end, level in regions.in_units(area.start, area.end, task.machine.page)
    ]


TEXTS: dict[str, Callable[[Task], str]] = {
    "cpuinfo": _cpuinfo,
    "meminfo": _meminfo,
    "uptime": _uptime,
    "maps": _maps,
    "statm": _statm,
    "status": _status,
}
