"""The command line, as its users type it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import pytest

from carat_sim.compiler.clang import compile_c
from tests.conftest import HELLO

COMMAND = [sys.executable, "-m", "frontends.cli"]
STORED = Path(__file__).parent / "stored"


def test_run_passes_arguments_and_the_status_on(cli):
    assert cli("run", "hello.c", "--move-every", 2, "--", "--seed") == (3, "hi --seed\n", "")


def test_standard_streams_are_the_guests_byte_for_byte(cli):
    Path("cat.c").write_text(
        "#include <stdio.h>\nint main(void) { for (int c; (c = getchar()) >= 0;) putchar(c); }"
    )
    data = bytes(range(256)) + b"\r\n"
    done = subprocess.run([*COMMAND, "run", "cat.c"], input=data, capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (data, b"")


def test_files_of_every_kind_link(cli):
    Path("inc").mkdir()
    Path("inc/k.h").write_text("int a(void), b(void);")
    Path("main.c").write_text('#include "k.h"\nint main(void) { return a() + b() + EXTRA + MORE; }')
    Path("a.LL").write_bytes(b"\xef\xbb\xbfdefine i32 @a() {\r\n ret i32 10\r\n}\r\n")
    Path("b.c").write_text("int b(void) { return 20; }")
    Path("b.bc").write_bytes(compile_c(Path("b.c"), "2", ()).bitcode)
    command = [
        "run",
        "main.c",
        "-O2",
        "a.LL",
        "b.bc",
        "-Iinc",
        "-DEXTRA=4",
        "--cflags",
        "-DMORE=1 -w",
    ]
    assert cli(*command)[0] == 35
    Path("inc/k.h").write_text("int a(void);\n#define b() 0")
    assert cli(*command)[0] == 15  # the cache noticed the header


def test_a_damaged_cache_is_rebuilt(cli):
    cli("run", "hello.c")
    for entry in sorted(Path(os.environ["CARAT_SIM_CACHE"]).iterdir(), key=os.path.getmtime)[-2:]:
        entry.write_bytes(entry.read_bytes()[:-9])
    assert cli("run", "hello.c")[0] == 3


def test_files_as_people_save_them(cli):
    path = Path("-mes données #1", "Héllo.C")
    path.parent.mkdir()
    path.write_bytes(b"\xef\xbb\xbf" + HELLO.replace("\n", "\r\n").encode())
    Path("my.toml").write_bytes(
        b'\xef\xbb\xbfmemory = "64MiB"\r\nseed = 4\r\n[carat]\r\nopts = ["Hoist"]\r\n'
    )
    assert cli("run", f"./{path}", "--config", "my.toml", "--stats", "s.json") == (
        3,
        "hi Héllo\n",
        "",
    )
    assert json.loads(Path("s.json").read_text())["seed"] == 4


@pytest.mark.parametrize(
    "name, content, words",
    [
        ("bad.c", b"int main(void) { return x; }", "bad.c:1:25"),
        ("bad.ll", b"define i32 @main() { ret i64 }", "bad.ll:1:"),
        ("bad.bc", b"BC\xc0\xde" + bytes(40), "bad.bc"),
        ("lib.c", b"int f(void) { return 0; }", "no main"),
        (
            "use.c",
            b"extern int n; int main(void) { return n; }",
            "'n' is declared but never defined",
        ),
        ("big.c", b"char a[1L << 40]; int main(void) { return a[0]; }", "does not fit"),
        (
            "small.ll",
            b'target datalayout = "e-p:32:32"\ndefine i32 @main() { ret i32 0 }',
            "64-bit",
        ),
        ("wide.c", HELLO.encode("utf-16"), "UTF-16"),
        ("empty.c", b"", "empty"),
        ("a.out", b"\x7fELF\x02", "machine code"),
        ("notes.txt", b"hello", "not a kind of file"),
        ("absent.c", None, "No such file"),
        (".", None, "folder"),
    ],
)
def test_what_cannot_be_loaded(cli, name, content, words):
    if content is not None:
        Path(name).write_bytes(content)
    status, out, err = cli("run", name)
    assert (status, out) == (125, "")
    assert words in err


@pytest.mark.parametrize(
    "options, words",
    [
        ("--set carat.regoins=coarse", "did you mean: carat.regions"),
        ("--set carat.guard=mxp", "mpx"),
        ("--set carat.opts=hoist,fuse", "fuse"),
        ("--set kernel.quantum=0", "at least 1"),
        ("--set nonsense", "KEY=VALUE"),
        ("--backend karat", "did you mean: carat"),
        ("--memory lots", "not a size"),
        ("--memory 4K", "from 128K"),
        ("--move-every 0", "at least 1"),
        ("--mount nowhere", "not a folder"),
        ("--config hello.c", "not valid TOML"),
        ("--stats hello.c", "will not write over"),
        ("--trace nowhere/t.jsonl", "no such folder"),
        ("--frobnicate", "unrecognized"),
    ],
)
def test_wrong_usage(cli, options, words):
    status, out, err = cli("run", "hello.c", *options.split())
    assert (status, out) == (2, "")
    assert words in err


def test_stats_and_trace_are_written_after_a_fault_and_repeat_exactly(cli):
    results = []
    for _ in range(2):
        assert (
            cli(
                "run",
                "example:protect",
                "--move-every",
                9,
                "--stats",
                "s.json",
                "--trace",
                "t.jsonl",
            )[0]
            == 139
        )
        results.append((Path("s.json").read_text(), Path("t.jsonl").read_text()))
    assert results[0] == results[1]
    stats, events = json.loads(results[0][0]), list(map(json.loads, results[0][1].splitlines()))
    assert (stats["format"], stats["exit_status"], stats["fault"]["line"]) == (1, 139, 10)
    assert (
        sum(stats["tracking"]["escapes_per_allocation"].values()) == stats["allocations"]["total"]
    )
    assert sum(each["event"] == "allocate" for each in events) == stats["allocations"]["total"]
    copies = [each["instruction"] for each in events if each.get("phase") == "copy"]
    assert copies == list(range(9, stats["instructions"] + 1, 9))


@pytest.mark.parametrize("example", ["guards", "threads"])
def test_instrumented_ir_is_valid_and_runs(cli, example):
    assert cli("compile", f"example:{example}", "-o", "out.ll")[0] == 0
    text = Path("out.ll").read_text()
    llvm.parse_assembly(text).verify()
    assert all(
        f"call void @carat.{name}" in text for name in ("early.", "recheck.", "track.allocation")
    )
    assert cli("run", "out.ll") == cli("run", f"example:{example}")


def test_a_signed_program_runs_only_unchanged_and_from_a_trusted_signer(cli, monkeypatch, tmp_path):
    assert (
        cli("compile", "hello.c", "-o", "hello.carat")[0]
        == cli("key", "export", "-o", "mine.pem")[0]
        == 0
    )
    assert cli("run", "hello.carat") == (3, "hi hello\n", "")
    signed = Path("hello.carat").read_bytes()
    for at in [*range(0, 120, 3), len(signed) - 1]:
        Path("changed.carat").write_bytes(signed[:at] + bytes([signed[at] ^ 1]) + signed[at + 1 :])
        assert cli("run", "changed.carat")[:2] == (125, "")
    monkeypatch.setenv("CARAT_SIM_HOME", str(tmp_path / "someone else"))
    status, _, err = cli("run", "hello.carat")
    assert status == 125 and "unknown signer" in err
    assert cli("key", "trust", "hello.c")[0] == 2
    assert cli("key", "trust", "mine.pem")[0] == 0
    assert cli("run", "hello.carat")[0] == 3


def test_a_program_signed_in_format_1_still_runs(cli):
    assert cli("key", "trust", STORED / "format-1.pem")[0] == 0
    assert cli("run", STORED / "format-1.carat", "--move-every", 50) == (
        0,
        "total 630, 0 left\n",
        "",
    )


def test_a_mount_exposes_one_folder_and_nothing_else(cli):
    Path("data").mkdir()
    Path("data/in.txt").write_text("inside")
    Path("secret").write_text("outside")
    Path("data/link").symlink_to(Path("secret").resolve())
    Path("show.c").write_text("""#include <stdio.h>
    int main(int n, char **v) { char word[20]; FILE *f;
        for (int i = 1; i < n; i++) puts((f = fopen(v[i], "r")) ? fgets(word, 20, f) : "no");
        fputs("made", fopen("out.txt", "w")); return fopen("link", "w") != NULL; }""")
    names = ["--", "in.txt", "../secret", "link", Path("secret").resolve(), "secret"]
    assert cli("run", "show.c", *names)[1].split() == ["no"] * 5
    cli("run", "show.c", "--mount", "data", "--set", "mount.writes=memory")
    assert not Path("out.txt").exists() and not Path("data/out.txt").exists()
    assert cli("run", "show.c", "--mount", "data", *names) == (0, "inside\n" + "no\n" * 4, "")
    assert (Path("data/out.txt").read_text(), Path("secret").read_text()) == ("made", "outside")


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
@pytest.mark.parametrize("then", ["for (volatile int i;; i++) {}", "getchar();"])
def test_ctrl_c_says_where_the_guest_was(cli, then):
    Path("spin.c").write_text(
        f'#include <stdio.h>\nint main(void) {{ fputs("go", stderr); {then} }}'
    )
    pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "run", "spin.c", "--stats", "s.json"], **pipes) as process:
        process.stderr.read(2)
        process.send_signal(signal.SIGINT)
        assert "main at spin.c:2" in process.stderr.read().decode()
        assert process.wait() == json.loads(Path("s.json").read_text())["exit_status"] == 130


def test_a_closed_pipe_ends_the_run_quietly(cli):
    Path("yes.c").write_text('#include <stdio.h>\nint main(void) { for (;;) puts("y"); }')
    with subprocess.Popen(
        [*COMMAND, "run", "yes.c"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_demo_narrates_every_phase_with_real_values(cli):
    status, out, _ = cli("demo")
    phases = [line[3:].partition(":")[0] for line in out.splitlines() if line[1:3] == ". "]
    assert status == 0
    assert phases == [
        "Request",
        "Stop",
        "Negotiate",
        "Find",
        "Patch escapes",
        "Patch registers",
        "Copy",
        "Resume",
    ]
    rows = [
        line.split()[-2:]
        for line in out.splitlines()
        if line.count(" 0x") == 2 and line.startswith("     ")
    ]
    assert len(rows) == 9 and len({int(new, 16) - int(old, 16) for old, new in rows}) == 1


@pytest.mark.parametrize(
    "command, words",
    [
        ("examples", "deadlock"),
        ("backends", "carat.regions=coarse"),
        ("doctor", "ok      trial run"),
    ],
)
def test_listings(cli, command, words):
    status, out, _ = cli(command)
    assert status == 0 and words in out


@pytest.mark.parametrize("text, words", [("x = (", "cannot load"), ("Mine = 3", "not a subclass")])
def test_a_broken_back_end_file(cli, text, words):
    Path("mine.py").write_text(text)
    status, _, err = cli("run", "hello.c", "--backend", "mine.py:Mine")
    assert status == 2 and words in err


def test_a_back_end_from_an_entry_point(cli, monkeypatch, tmp_path):
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("mine-1.dist-info/entry_points.txt").write_text(
        "[carat_sim.backends]\nmine = carat_sim.schemes.dvm.backend:Dvm\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert cli("run", "hello.c", "--backend", "mine")[0] == 3


@pytest.mark.parametrize("name", ["bfs", "workload:bfs"])
def test_a_workloads_source_can_be_read(cli, name):
    assert "Breadth-first search" in cli("examples", name)[1]


def test_an_argument_taken_for_a_file_gets_a_hint(cli):
    status, _, error = cli("run", "example:tree", "50")
    assert status == 125 and "arguments go after --" in error


@pytest.mark.parametrize("more", ["--backend paging", "--set a=b", "--stdin hello.c", "-- word"])
def test_an_option_that_a_recording_would_ignore_is_refused(cli, more):
    recording = STORED / "format-1.caratrec"
    assert "give it alone" in cli("tui", recording, *more.split())[2]
    assert "needs a terminal" in cli("tui", recording, "--theme", "light")[2]
