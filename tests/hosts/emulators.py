"""Python for an arm64 Linux under QEMU, and Python for Windows under Wine.

Each is made once, in a folder outside the repository, and again if the dependencies change.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import platformdirs

from carat_sim.compiler.clang import ZIG

ROOT = Path(__file__).parent.parent.parent
HOME = Path(os.environ.get("CARAT_SIM_HOSTS") or platformdirs.user_cache_dir("carat-sim-hosts"))
PYTHON = "3.12"


def _call(*command, **options):
    subprocess.run(list(map(str, command)), check=True, stdin=subprocess.DEVNULL, **options)


class Native:
    name, tools = "x86-64", ()

    def __init__(self):
        self.folder = HOME / self.name
        self.python = [sys.executable]

    def prepare(self):
        self.folder.mkdir(parents=True, exist_ok=True)

    def path(self, path):
        return str(path)

    def environment(self):
        folders = {
            "PYTHONPATH": ROOT,
            "PYTHONPYCACHEPREFIX": self.folder / "pycache",
            "CARAT_SIM_CACHE": self.folder / "cache",
            "CARAT_SIM_HOME": self.folder / "home",
        }
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
        return inherited | {name: self.path(folder) for name, folder in folders.items()}

    def run(self, *arguments, folder=ROOT, **variables):
        """Its streams are pipes, since Wine's Python cannot use a terminal or a file for them."""
        return subprocess.run(
            [*self.python, *arguments],
            cwd=folder,
            env=self.environment() | variables,
            input="",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )

    def stop(self):
        pass


class Emulated(Native):
    def prepare(self):
        if missing := [each for each in ("micromamba", *self.tools) if not shutil.which(each)]:
            sys.exit(f"{self.name} needs {' and '.join(missing)}: see docs/hosts.md")
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        wanted = [*project["dependencies"], "pytest", *self.extras]
        stamp = self.folder / "installed"
        if not stamp.exists():
            shutil.rmtree(self.folder / "python", ignore_errors=True)
            self.make_python()
        if not stamp.exists() or stamp.read_text() != repr(wanted):
            self.install(wanted)
            stamp.write_text(repr(wanted))
        (about := self.site / "carat_sim.dist-info").mkdir(exist_ok=True)
        for name in ("METADATA", "entry_points.txt"):
            (about / name).write_text(metadata.distribution("carat-sim").read_text(name), "utf-8")

    def from_conda(self, platform, *more):
        place = "-p", self.folder / "python", "--platform", platform
        _call("micromamba", "create", "-qy", *place, "-c", "conda-forge", f"python={PYTHON}", *more)

    def install(self, wanted):
        options = f"-q --no-compile --upgrade --only-binary=:all: --python-version {PYTHON}".split()
        platforms = (f"--platform={each}" for each in self.wheels)
        pip = sys.executable, "-m", "pip", "install"
        _call(*pip, *options, *platforms, "--target", self.site, *wanted)


class Arm64(Emulated):
    name, tools, extras = "arm64", ("qemu-aarch64-static",), ()
    wheels = [f"manylinux{each}_aarch64" for each in ("_2_28", "_2_27", "_2_26", "_2_24", "2014")]  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.site = self.folder / f"python/lib/python{PYTHON}/site-packages"
        self.python = [str(self.folder / "python/bin/emulated")]

    def make_python(self):
        self.from_conda("linux-aarch64", "sysroot_linux-aarch64")

    def prepare(self):
        """An emulated process cannot start an arm64 child, so it gets our clang, and a script."""
        super().prepare()
        (zig := self.site / "ziglang/zig").unlink()
        zig.symlink_to(ZIG)
        script, prefix = Path(self.python[0]), self.folder / "python"
        libraries = prefix / "aarch64-conda-linux-gnu/sysroot"
        qemu = shutil.which(self.tools[0]), "-0", script, "-L", libraries
        command = shlex.join(map(str, [*qemu, prefix / f"bin/python{PYTHON}"]))
        script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        script.chmod(0o755)


class Windows(Emulated):
    name, tools, wheels = "windows", ("wine", "wineserver"), ("win_amd64",)
    extras = ("colorama",)  # pytest needs it there, which pip cannot tell from here

    def __init__(self):
        super().__init__()
        self.site = self.folder / "python/Lib/site-packages"
        self.python = ["wine", str(self.folder / "python/python.exe")]

    def path(self, path):
        return "Z:" + str(path).replace("/", "\\")

    def environment(self):
        return super().environment() | {"WINEPREFIX": str(self.folder / "c"), "WINEDEBUG": "-all"}

    def make_python(self):
        self.from_conda("win-64")
        (self.folder / "python/DLLs/_wmi.pyd").unlink()  # it crashes Wine 8
        _call("wine", "winecfg", "-v", "win10", env=self.environment())

    def stop(self):
        subprocess.run(["wineserver", "-k"], env=self.environment())
