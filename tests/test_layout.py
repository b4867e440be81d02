"""Imports point one way between files, as import-linter sees to between packages."""

import re
import subprocess
import sys
from pathlib import Path

import grimp
import networkx
import pytest

from carat_sim.machine import mechanisms

LAYERS = ["machine", "runtime", "hardware", "kernel", "libc", "schemes"]


def test_no_files_import_each_other_in_a_circle():
    imports = grimp.build_graph("carat_sim", cache_dir=None)
    edges = [(a, b) for a in imports.modules for b in imports.find_modules_directly_imported_by(a)]
    parts = networkx.strongly_connected_components(networkx.DiGraph(edges))
    assert len(edges) > 500 and [part for part in parts if len(part) > 1] == []


def test_c_includes_only_what_is_beside_or_below_it():
    edges = [
        (path.relative_to(mechanisms.PACKAGE).as_posix(), header)
        for path in mechanisms.sources()
        for header in re.findall(r'#include "(.*)"', path.read_text())
    ]
    assert networkx.is_directed_acyclic_graph(networkx.DiGraph(edges))
    for source, header in edges:
        assert LAYERS.index(source.split("/")[0]) >= LAYERS.index(header.split("/")[0]), source


def test_a_plain_run_does_not_pay_for_importing_the_debugger():
    script = "import sys, frontends.cli.main, frontends.cli.run; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"carat_sim.debugger", "textual", "hypothesis"} & set(imported)


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_any_type_of_the_mechanisms_may_be_the_first_that_is_used():
    code = """
import os
from carat_sim.machine.mechanisms import c
for name in c.ffi.list_types()[0]:
    if not (child := os.fork()):
        c.ffi.typeof(name)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0, name
"""
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent.parent, check=True)
