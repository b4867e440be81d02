"""The cache spares work, and never changes what a program does."""

import os
import re
import subprocess
import sys
import time

import pytest

import carat_sim
from carat_sim import files
from carat_sim.compiler import archive, cache, clang, libcxx
from carat_sim.ir.module import Module
from carat_sim.machine.interpreter import interpreter
from carat_sim.machine.native import background, objects, tiering
from carat_sim.machine.native.objects import Version
from tests.support import kernel_of, run, start, state


@pytest.fixture
def compiled(monkeypatch):
    """The names of the functions that get compiled."""
    names, build = [], objects.build

    def noted(code, number, version):
        names.append(code.entries[number])
        return build(code, number, version)

    monkeypatch.setattr(objects, "build", noted)
    return names


def load(folder, text, level="g"):
    (folder / "p.c").write_text(f"#include <stdio.h>\n#include <stdlib.h>\n{text}")
    return carat_sim.load(folder / "p.c", optimize=level)


PARTS = """
EARLIER
struct pair { PADDING long first, second; };
_Thread_local int mine = 3;
LOCAL int total = 5;
static struct pair pair = {.first = 7, .second = 11};
__attribute__((noinline)) int leaf(int n) { volatile char room[ROOM]; room[0] = n; return room[0] + STEP; }
__attribute__((noinline)) int other(int n) { return n - 1; }
int (*volatile chosen)(int);
__attribute__((noinline)) int middle(volatile struct pair *p, int n) {
    static void *ways[] = {&&even, &&odd};
    const char *volatile word = "word";
    chosen = n & 2 ? leaf : other;
    goto *ways[n & 1];
even: return total += CALLEE(n) + p->second + word[1];
odd: return mine += chosen(n) + p->first;
}
int main(void) { int sum = 0; for (int i = 0; i < 9; i++) sum += middle(&pair, i); printf("%d\\n", sum + EXTRA); }
"""
BEFORE = {"EARLIER": "", "PADDING": "", "LOCAL": "", "ROOM": "8", "STEP": "1", "CALLEE": "leaf", "EXTRA": "0"}  # fmt: skip
RENUMBERING = """int early = 1; _Thread_local int earlier = 2;
__attribute__((noinline)) int added(int n) {
    static void *ways[] = {&&a, &&b}; const char *volatile s = "new"; goto *ways[n & 1]; a: return early + *s; b: return earlier++;
}"""
EDITS = [  # and the functions that must be compiled again
    ({"STEP": "2"}, {"leaf"}),
    ({"EARLIER": "\n\n/* lines move */"}, set()),
    ({"EARLIER": RENUMBERING, "EXTRA": "added(0) + added(1)"}, {"added", "main"}),
    ({"ROOM": "4000"}, {"leaf", "middle"}),
    ({"PADDING": "long padding;"}, {"middle"}),
    ({"LOCAL": "_Thread_local"}, {"middle"}),
    ({"CALLEE": "other"}, {"middle"}),
]


@pytest.mark.parametrize("backend, level", [("carat", "g"), ("mmp", "2")])
def test_an_edit_compiles_only_what_it_changes(backend, level, compiled, tmp_path):
    def program(edit):
        text = re.sub("|".join(BEFORE), lambda found: (BEFORE | edit)[found[0]], PARTS)
        return load(tmp_path, text, level)

    run(program({}), backend=backend)
    for edit, changed in EDITS:
        compiled.clear()
        edited = program(edit)
        quick = run(edited, backend=backend)
        assert set(compiled) <= changed, edit
        slow = run(edited, {"machine.engine": "interpreter"}, backend=backend)
        assert quick.status == 0 and state(quick) == state(slow), edit


def test_a_warm_run_neither_decodes_nor_interprets(tmp_path, monkeypatch):
    text = """int twice(int n) { return 2 * n + 8675309; } int (*volatile pointer)(int) = twice;
    int inner(int n) { return pointer(n) - 8675309; } int main(void) { return inner(21); }"""
    first = run(load(tmp_path, text)).stats()
    decoded, decode = [], Module.decode
    monkeypatch.setattr(Module, "decode", lambda m, name: decoded.append(name) or decode(m, name))
    monkeypatch.setattr(interpreter, "step", None)
    again = run(load(tmp_path, f"\n{text}"))
    assert (again.status, again.stats()) == (42, first)
    assert set(decoded) <= {"main"}  # the kernel calls that one


def test_workers_compile_what_may_be_called_next(compiled, tmp_path, monkeypatch):
    monkeypatch.setattr(background, "_free_cores", lambda: 2)
    monkeypatch.setattr(tiering, "_MUCH_DRAFTING", -1)
    names = [f"step{n}" for n in range(4)]
    text = "".join(
        f"int {name}(int n) {{ return n + {time.time_ns() % 10**9}; }}" for name in names
    )
    program = load(
        tmp_path, f'{text} int main(void) {{ puts(""); return {"(".join(names)}(1)))); }}'
    )
    simulator = start(program)
    simulator.run(1)
    code, deadline = kernel_of(simulator).names.codes[1], time.monotonic() + 120
    while any(objects.lacks(code, code.numbers[name], Version.DRAFT) for name in names):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    simulator.run()
    assert compiled == ["main"]
    assert state(simulator) == state(run(program, {"machine.engine": "interpreter"}))


@pytest.mark.parametrize("saved", ["p.c", "inner.h"])
@pytest.mark.parametrize("is_first_run", [True, False])
def test_a_file_saved_while_clang_reads_it(saved, is_first_run, tmp_path, monkeypatch):
    texts = {
        "p.c": '#include "outer.h"\nint main(void) { return VALUE + 10; }',
        "outer.h": '#include "inner.h"',
        "inner.h": "#define VALUE 1",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    if not is_first_run:
        carat_sim.load(tmp_path / "p.c")
        (tmp_path / "outer.h").write_text(texts["outer.h"] + "\n")
    real = clang._run

    def saving(command, source):
        result = real(command, source)
        if source.name == "p.c" and (tmp_path / saved).read_text() == texts[saved]:
            (tmp_path / saved).write_text(texts[saved].replace("1", "2"))
        return result

    monkeypatch.setattr(clang, "_run", saving)
    statuses = [run(carat_sim.load(tmp_path / "p.c")).status for _ in range(2)]
    assert statuses == [21 if saved == "p.c" else 12] * 2


@pytest.mark.parametrize("flag", ["@", "--config="])
def test_a_file_of_flags_is_read_afresh(flag, tmp_path):
    (tmp_path / "p.c").write_text("int main(void) { return VALUE; }")
    for value in (3, 4):
        (tmp_path / "flags").write_text(f"-DVALUE={value}")
        program = carat_sim.load(tmp_path / "p.c", cflags=[f"{flag}{tmp_path / 'flags'}"])
        assert run(program).status == value


def test_a_header_deleted_while_clang_reads_it(tmp_path, monkeypatch):
    (tmp_path / "p.c").write_text('#include "gone.h"\nint main(void) { return 0; }')
    (tmp_path / "gone.h").write_text("\n")
    real = clang._run
    monkeypatch.setattr(clang, "_run", lambda *a: (real(*a), (tmp_path / "gone.h").unlink())[0])
    with pytest.raises(carat_sim.LoadError, match="not found"):
        carat_sim.load(tmp_path / "p.c")


@pytest.fixture
def small_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CARAT_SIM_CACHE", str(tmp_path))
    monkeypatch.setenv("CARAT_SIM_CACHE_SIZE", "400K")


def test_the_cache_drops_what_was_used_longest_ago(small_cache, tmp_path):
    (tmp_path / "thesis.tex").write_text("not ours")
    keys = [cache.key(str(n)) for n in range(40)]
    for when, key in enumerate(keys):
        cache.write(key, bytes(30_000))
        os.utime(tmp_path / key, (when, when))
        assert cache.read(keys[0])
        assert sum(each.size for each in cache.entries()) <= 400 << 10
    kept = [n for n, key in enumerate(keys) if cache.read(key)]
    assert len(kept) >= 9 and kept == [0, *range(41 - len(kept), 40)]
    assert (tmp_path / "thesis.tex").exists()


def test_cache_size_and_clear(small_cache, tmp_path, cli, monkeypatch):
    cache.write(cache.key("one"), bytes(200_000))
    assert cli("cache", "size")[1].startswith("0.2 MB of 0.4 MB, in 1 entry")
    assert cli("cache", "clear")[1].startswith("0.0 MB of 0.4 MB, in 0 entries")
    assert cache.read(cache.key("one")) is None and (tmp_path / "hello.c").exists()
    monkeypatch.setenv("CARAT_SIM_CACHE_SIZE", "lots")
    status, _, message = cli("cache", "size")
    assert status == 2 and "CARAT_SIM_CACHE_SIZE" in message


def test_runs_that_share_a_cache_that_is_being_emptied():
    script = """import sys
from carat_sim.compiler import cache
for n in range(300):
    key, data = cache.key(str(n % 7)), bytes([n % 7]) * 50_000
    cache.write(key, data)
    assert cache.read(key) in (None, data)
    cache.trim(0) if n % 20 == 0 else None"""
    environment = os.environ | {"CARAT_SIM_CACHE": str(files.cache_folder() / "crowded")}
    runs = [subprocess.Popen([sys.executable, "-c", script], env=environment) for _ in range(3)]
    assert [each.wait() for each in runs] == [0, 0, 0]


def test_doctor_tries_the_keys(cli, monkeypatch):
    for name in [each for each in sys.modules if each.startswith("cryptography")] + [
        "cryptography"
    ]:
        monkeypatch.setitem(sys.modules, name, None)
    status, output, _ = cli("doctor")
    assert status == 1 and re.search("FAILED +keys: .*cannot be imported", output)
    status, _, message = cli("compile", "hello.c", "-o", "hello.carat")
    assert status == 125 and "cryptography" in message


@pytest.mark.parametrize(
    "members", [archive.own_members, pytest.param(libcxx.members, marks=pytest.mark.sweep)]
)
def test_each_members_pattern_finds_all_that_it_defines(members):
    missed = [
        (member.source.name, name)
        for member, built in archive.build(members()).items()
        for name in built.defines
        if not member.may_define({name}) and not name.startswith("llvm.")
    ]
    assert missed == []
