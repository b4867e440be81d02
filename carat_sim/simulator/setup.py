"""From a `Config` to a machine with nothing loaded yet."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from carat_sim.compiler import restrictions, shared_library
from carat_sim.compiler.optimise import PAPERS_ORDER, WITH_ALIASES
from carat_sim.compiler.pipeline import Passes, Pipeline
from carat_sim.compiler.program import Program
from carat_sim.config import Config, Setting, Settings, choose, format_size, parse_size
from carat_sim.errors import UsageError
from carat_sim.hardware import bus as hardware_bus
from carat_sim.hardware import data_cache
from carat_sim.hardware.backend import Backend, CheckedBy
from carat_sim.hardware.bus import Bus, object_shortcut_of, page_for, shortcut_of
from carat_sim.ir.model import Signature
from carat_sim.kernel import hooks, syscalls
from carat_sim.kernel import settings as kernel_settings
from carat_sim.kernel.files import terminal, tree
from carat_sim.kernel.files.image import MountImage
from carat_sim.kernel.files.terminal import Host, Terminal
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.moves.picking import PICKERS
from carat_sim.kernel.moves.policies import policy_named
from carat_sim.libc import in_c, library
from carat_sim.libc.abi import EXPORTS
from carat_sim.libc.library import Libc, Services
from carat_sim.machine.code import Code, Wiring
from carat_sim.machine.machine import Machine
from carat_sim.machine.memory import Memory
from carat_sim.plug_ins import plug_in
from carat_sim.reports import timing
from carat_sim.schemes.registry import BACKENDS, backend_named
from carat_sim.schemes.toast import accesses, calls, memory_types  # noqa: F401 - guests call these
from carat_sim.schemes.toast.lowering import lowering_for
from carat_sim.schemes.toast.runtime import Runtime
from carat_sim.simulator.guest_programs import GuestPrograms

MIN_MEMORY, MAX_MEMORY = 128 << 10, 1 << 40
_SEAMS = (
    "kernel.negotiator", "kernel.patcher", "kernel.fork_patcher", "kernel.copy_on_write",
    "carat.optimiser",
)  # fmt: skip
MOVE_UNITS = ("page", "allocation")
COMMON_SETTINGS: tuple[Setting, ...] = (
    *hardware_bus.SETTINGS,
    *kernel_settings.SETTINGS,
    *tree.SETTINGS,
    *syscalls.SETTINGS,
    *terminal.SETTINGS,
    *library.SETTINGS,
    *data_cache.SETTINGS,
    *timing.SETTINGS,
    *memory_types.SETTINGS,
)


class Instruments(NamedTuple):
    """What watches a run. None of them changes it."""

    has_probes: bool = False  # a debugger's
    has_profile: bool = False
    has_trace: bool = False  # of accesses, or of the pages that they touch


_NONE = Instruments()


def backend_of(config: Config) -> type[Backend]:
    return backend_named(config.backend)


def settings_of(config: Config) -> Settings:
    """Every back end's settings are accepted, so that one file can serve them all."""
    declared = [
        setting
        for backend in (*BACKENDS.values(), backend_of(config))
        for setting in backend.all_settings()
    ]
    return Settings((*COMMON_SETTINGS, *declared), {**memory_types.DEFAULTS, **config.settings})


def plug_in_files(config: Config) -> list[str]:
    """The Python files that a run would load, found without loading any."""
    named = (str(each) for each in (config.backend, config.move_policy, *config.settings.values()))
    return [each.rpartition(":")[0] for each in named if ":" in each]


def pipeline_for(program: Program, config: Config) -> Pipeline:
    settings = settings_of(config)
    guards = backend_of(config).checked_by is CheckedBy.GUARDS
    if guards:
        restrictions.enforce(program)
    optimisations = settings.subset("carat.opts") if guards else frozenset()
    if optimisations:
        extras = {WITH_ALIASES: settings["carat.aliases"] == "on"}
        extras[PAPERS_ORDER] = settings["carat.order"] == "paper"
        optimisations |= {name for name, is_on in extras.items() if is_on}
    is_exact = settings["carat.tracking"] == "exact"
    optimiser = settings["carat.optimiser"]
    lowerings = (lowering_for(settings),)
    checks = backend_of(config).checks_objects, settings["check.memory"] in ("warn", "stop")
    passes = Passes(guards, optimisations, is_exact, optimiser, lowerings, *checks)
    return _pipeline(program, passes)


def for_program(config: Config, program: Program) -> Config:
    """The first program decides whether the machine has a checker."""
    if settings_of(config)["check.memory"] != "auto":
        return config
    mode = "warn" if program.is_as_written else "off"
    return replace(config, settings={**config.settings, "check.memory": mode})


def _code_for(program: Program, config: Config, instruments: Instruments, meters: int) -> Code:
    settings = settings_of(config)
    module = program.module
    imports = shared_library.imports_of(module.declared)
    is_defined = (EXPORTS.keys() | imports).__contains__
    wiring = Wiring(
        shortcut=shortcut_of(backend_of(config), settings, instruments.has_profile),
        object_shortcut=object_shortcut_of(backend_of(config), settings),
        has_data_caches=settings["cache.model"] == "on",
        has_probes=instruments.has_probes,
        meters=meters,
        has_traffic=instruments.has_trace or settings["kernel.replacement"] != "sweep",
        library=_in_native_code(program, settings),
        imports=tuple(imports.items()),
        absent=tuple(
            name for name, weak in module.declared.items() if weak and not is_defined(name)
        ),
    )
    pipeline = pipeline_for(program, config)
    if not imports:
        return _code(pipeline, wiring)
    libc = shared_library.providing(imports.values())
    passes = Passes(guards=False, checks_objects=pipeline.passes.knows_objects, is_library=True)
    return _code(
        pipeline, wiring, (_pipeline(libc, passes), Wiring(_in_native_code(libc, settings)))
    )


def _in_native_code(program: Program, settings: Settings) -> tuple[tuple[str, Signature, str], ...]:
    """With store buffers, every library call must drain them first."""
    has_buffers = settings.number("toast.store_buffer")
    return in_c.offered_to_native_code([] if has_buffers else list(program.module.declared))


@lru_cache(maxsize=8)
def _code(pipeline: Pipeline, wiring: Wiring, libc: tuple[Pipeline, Wiring] | None = None) -> Code:
    return Code(pipeline, wiring, libc and Code(*libc))


def code_maker(
    config: Config, kernel: Kernel, instruments: Instruments
) -> Callable[[Program], Code]:
    meters = kernel.machine.cpu.profile.meter_count if instruments.has_profile else 0
    return partial(_code_for, config=config, instruments=instruments, meters=meters)


_pipeline = lru_cache(maxsize=16)(Pipeline)


def checked(config: Config) -> Config:
    for name, value, least in (
        ("move-every", config.move_every, 1),
        ("max-steps", config.max_steps, 0),
    ):
        if value is not None and value < least:
            raise UsageError(f"{name} must be at least {least}, not {value}")
    if config.mount is not None and not os.path.isdir(config.mount):
        raise UsageError(f"cannot mount {config.mount}: it is not a folder")
    unit = choose("move unit", config.move_unit, MOVE_UNITS)
    if ":" in (policy := config.move_policy):
        plug_in(policy, "move policy")
    else:
        policy = choose("move policy", policy, PICKERS)
    return replace(config, move_unit=unit, move_policy=policy)


def _size(what: str, text: str | int, least: int, page: int) -> int:
    if not least <= (size := parse_size(text)) <= MAX_MEMORY:
        raise UsageError(
            f"{what} must be from {format_size(least)} to {format_size(MAX_MEMORY)}, not {text}"
        )
    return size - size % page


def boot(config: Config, host: Host, instruments: Instruments = _NONE) -> Services:
    config, settings = checked(config), settings_of(config)
    policy_named(settings["kernel.compaction"])
    if ":" in settings["kernel.placement"]:
        plug_in(settings["kernel.placement"], "placement policy")
    for key in _SEAMS:
        if settings[key]:
            plug_in(settings[key], key.partition(".")[2])
    if settings.number("kernel.block_size").bit_count() != 1:
        raise UsageError("kernel.block_size must be a power of two")
    page = page_for(backend_of(config), settings)
    if settings["kernel.blocks"] == "on" and settings.number("kernel.block_size") < page:
        raise UsageError("kernel.block_size must be at least machine.page")
    if settings.number("kernel.fragmentation") > 100:
        raise UsageError("kernel.fragmentation is a percentage, from 0 to 100")
    size = _size("memory", config.memory, MIN_MEMORY, page)
    wanted = settings["kernel.swap"]
    swap = 2 * size if wanted.lower() == "auto" else _size("kernel.swap", wanted, 0, page)
    # Bringing a block back can first push others out, so the area has room beyond its stated size.
    memory = Memory(size, swap + 2 * size if swap else 0, page)
    bus = Bus(Machine(memory, config.seed), backend_of(config), settings)
    kernel = Kernel(bus, config, settings, swap, instruments.has_profile)
    kernel.space.bill = partial(timing.bill, kernel)
    files = tree.FileSystem(kernel.machine, settings["mount.point"])
    if config.mount is not None and settings["mount.writes"] == "host":
        files.mount(Path(config.mount))
    elif config.mount is not None:
        files.mount_image(MountImage(Path(config.mount)))
    programs = GuestPrograms(code_maker(config, kernel, instruments))
    entropy = kernel.machine.random("devices")
    devices = Runtime(kernel)
    kernel.clock.cycles = partial(_cycles, kernel, devices)
    services = Services(
        kernel=kernel,
        terminal=Terminal(kernel.machine, host, settings.subset("kernel.terminal")),
        files=files,
        programs=programs,
        entropy=entropy,
        library_class=Libc,
        move_unit=config.move_unit,
        devices=devices,
    )
    hooks.connect(services)
    return services


def _cycles(kernel: Kernel, devices: Runtime) -> int:
    return timing.cycles(kernel, kernel.bus.counters(), devices)["total"]


def for_comparing(config: Config) -> Config:
    """Runs whose outputs will be compared leave the mounted folder alone, and share one clock."""
    settings = {"kernel.terminal": "none", **config.settings, "mount.writes": "memory"}
    for key, value in ("kernel.clock", "instructions"), ("check.memory", "off"):
        if settings_of(config)[key] == "auto":
            settings[key] = value
    return replace(config, settings=settings)
