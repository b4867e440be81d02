"""What differs from one host to another. `make hosts` also runs these on arm64 and Windows."""

import _thread
import ast
import errno
import functools
import gc
import io
import operator
import subprocess
import sys
import weakref
from pathlib import Path
from types import SimpleNamespace

import pytest

import carat_sim
import start
from carat_sim.compiler import flags
from carat_sim.experiments.suites import read_suite
from carat_sim.machine import callbacks
from carat_sim.machine.chunks import CHUNK
from carat_sim.machine.host_memory import reserve
from carat_sim.machine.mechanisms import c
from frontends.cli import streams
from tests.support import load_file, run

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows does this")


def test_reserved_memory_is_zeros_wherever_it_is_first_touched():
    memory = reserve(size := 64 << 30)
    memory[size - 3 : size] = b"end"
    memory[5 * CHUNK - 1 : 5 * CHUNK + 1] = b"ab"
    assert memory[size - 4 : size] == b"\0end" and memory[1 << 32 : (1 << 32) + 2] == b"\0\0"
    assert memory[4 * CHUNK : 6 * CHUNK].strip(b"\0") == b"ab"


@pytest.mark.parametrize("backend", ["carat", "paging"])
def test_finished_simulators_do_not_pile_up(backend, monkeypatch):
    monkeypatch.setattr("carat_sim.machine.memory._MOST_GARBAGE", 10 << 20)
    source = "int main(void) { return !memset(malloc(1 << 20), 1, 1 << 20); }"
    gc.disable()
    try:
        memories = [
            weakref.ref(run(source, backend=backend)._kernel.machine.memory) for _ in range(6)
        ]
        assert sum(each() is not None for each in memories) <= 3
    finally:
        gc.enable()


class _RefusingFfi:
    """As a cffi that needs writable and executable memory is on Apple's processors."""

    def __getattr__(self, name):
        return getattr(c.ffi, name)

    def callback(self, *arguments, **options):
        raise MemoryError("Cannot allocate write+execute memory for ffi.callback()")


@pytest.mark.parametrize("backend", ["carat", "paging", "toast"])
def test_a_run_needs_no_callback_of_cffis(backend, monkeypatch):
    expected = run(load_file("example:swap"), backend=backend, memory="1M").stats()
    monkeypatch.setattr(callbacks, "c", SimpleNamespace(ffi=_RefusingFfi()))
    assert run(load_file("example:swap"), backend=backend, memory="1M").stats() == expected


def test_such_a_callback_loses_no_value_and_no_exception(monkeypatch):
    monkeypatch.setattr(callbacks, "c", SimpleNamespace(ffi=_RefusingFfi()))
    errors = []
    divide = callbacks.callback(
        c.ffi.typeof("i64 (*)(i64, u32)"), lambda a, b: a // b, lambda kind, *_: errors.append(kind)
    )
    assert (divide(-12, 4), divide(1, 0), errors) == (-3, 0, [ZeroDivisionError])
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    callbacks._catch_early_interrupts.__wrapped__()
    # No Python runs between the interrupt and the call.
    list(map(operator.call, [_thread.interrupt_main, functools.partial(divide, 1, 1)]))
    assert errors[1:] == [KeyboardInterrupt]


def test_flags_keep_their_backslashes_on_windows(monkeypatch, tmp_path):
    monkeypatch.setattr(flags, "IS_WINDOWS", True)
    line = r"""-I.\inc -I"C:\My Labs\new" -I\\server\share -DA=\"a\" '-DB="\n"'"""
    expected = r"-I.\inc", r"-IC:\My Labs\new", r"-I\\server\share", '-DA="a"', r'-DB="\n"'
    (suite := tmp_path / "s.toml").write_text(
        f"[[program]]\nfiles = 'example:tree'\ncflags = '''{line} '''"
    )
    assert read_suite(suite)[0].cflags == expected


@on_windows
def test_a_header_is_found_by_a_windows_path(cli):
    Path("inc").mkdir()
    Path("inc/n.h").write_text("#define N 7\n")
    Path("n.c").write_text("#include <n.h>\nint main(void) { return N; }\n")
    assert cli("run", "n.c", r"--cflags=-I.\inc")[0] == 7


def test_a_compile_error_shows_no_carriage_return(cli):
    Path("bad.c").write_bytes(b"int main(void) {\r\n oops;\r\n}\r\n")
    status, _, error = cli("run", "bad.c")
    assert status == 125 and "oops" in error and "\\r" not in error


def test_redirected_output_is_utf8_in_any_locale(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(file := io.BytesIO(), "cp1252"))
    streams.prepare()
    print("─é", end="", flush=True)
    assert file.getvalue().decode() == "─é"


@pytest.mark.parametrize("is_typed, expected", [(True, b"5\nab\n"), (False, b"5\r\nab\r\n")])
def test_typed_lines_end_as_on_linux_and_files_stay_as_they_are(is_typed, expected, monkeypatch):
    class Input(io.BytesIO):
        def isatty(self):
            return is_typed

    monkeypatch.setattr(streams, "IS_WINDOWS", True)
    monkeypatch.setattr(sys, "stdin", original := io.TextIOWrapper(Input(b"5\r\nab\r\n")))
    streams.prepare()
    assert sys.stdin.buffer.read() == expected and sys.stdin.isatty() == original.isatty()


def test_only_a_failed_write_is_taken_for_a_closed_pipe(monkeypatch):
    monkeypatch.setattr(streams, "IS_WINDOWS", True)
    assert streams.is_closed_pipe(OSError(errno.EINVAL, "Invalid argument"))
    assert not streams.is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "a?.c"))


def test_an_old_python_is_told_so_and_leaves_nothing_behind(tmp_path):
    (script := tmp_path / "start.py").write_bytes(Path(start.__file__).read_bytes())
    ast.parse(script.read_bytes(), feature_version=(3, 6))
    old = "import runpy, sys; sys.version_info = 3, 9; runpy.run_path('start.py', None, '__main__')"
    done = subprocess.run([sys.executable, "-c", old], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "needs Python 3.11 or newer" in done.stderr
    assert list(tmp_path.iterdir()) == [script]


def test_a_mounted_file_is_written_byte_for_byte(tmp_path):
    (tmp_path / "in é.txt").write_bytes(b"a\r\n\x1ab")
    source = r"""#include <sys/stat.h>
    int main(void) {
        FILE *file = fopen("in é.txt", "a+");
        fputs("\n", file), rewind(file);
        for (int byte; (byte = getc(file)) != EOF;) printf("%d ", byte);
        return mkdir("out", 0777) || rename("in é.txt", "out/kept") || fputs("!", file) < 0;
    }"""
    simulator = run(source, mount=str(tmp_path))
    assert (simulator.output, simulator.status) == (b"97 13 10 26 98 10 ", 0)
    assert (tmp_path / "out/kept").read_bytes() == b"a\r\n\x1ab\n!"


def test_a_source_in_a_folder_has_one_name(cli):
    Path("sub").mkdir()
    Path("sub/n.h").write_text("static int n(void) { return 7; }\n")
    Path("sub/n.c").write_text('#include "n.h"\nint main(void) { return n(); }\n')
    assert set(carat_sim.load(Path("sub", "n.c")).sources) == {"sub/n.c", "sub/n.h"}
