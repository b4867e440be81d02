"""IR from elsewhere, damaged files and extreme programs: a run, or a refusal that names the cause."""

import gzip
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import carat_sim
from carat_sim import CaratSimError, LoadError
from carat_sim.compiler.clang import compile_c
from carat_sim.debugger import open_recording
from frontends.cli.main import main
from tests.support import PROGRAMS, load_text, run

STORED = Path(__file__).parent / "stored"
MAIN = "define i32 @main() { ret i32 0 }\n"


def compiled_for(target, source, tmp_path, *flags):
    (tmp_path / "p.c").write_text(source)
    (tmp_path / "p.bc").write_bytes(
        compile_c(tmp_path / "p.c", "2", (f"--target={target}", *flags)).bitcode
    )
    return carat_sim.load(tmp_path / "p.bc")


def test_apple_silicons_va_list_and_long_double(tmp_path):
    source = """#include <stdarg.h>
    int vprintf(const char *, va_list), printf(const char *, ...);
    __attribute__((noinline)) void show(const char *format, ...) {
        va_list list, copy;
        va_start(list, format), va_copy(copy, list);
        int n = va_arg(list, int); double d = va_arg(list, double); char *s = va_arg(list, char *);
        printf("%d %Lg %s;", n, (long double)d, s), vprintf(format, copy);
    }
    int main(void) { show("%d %g %s", -3, 2.5, "end"); }"""
    assert (
        run(compiled_for("arm64-apple-macosx15", source, tmp_path), move_every=2).output
        == b"-3 2.5 end;-3 2.5 end"
    )


def test_glibcs_tables_and_checked_calls():
    source = """const unsigned short **__ctype_b_loc(void); const int **__ctype_toupper_loc(void);
    int __printf_chk(int, const char *, ...); char *__strcpy_chk(char *, const char *, size_t);
    int (isalpha)(int), (ispunct)(int), (isspace)(int), (toupper)(int);
    int main(void) {
        int wrong = 0;
        for (int c = -1; c < 256; c++) {
            int bits = (*__ctype_b_loc())[c];
            wrong += !(bits & 1024) != !isalpha(c) || !(bits & 4) != !ispunct(c) || !(bits & 8192) != !isspace(c);
            wrong += (*__ctype_toupper_loc())[c] != toupper(c);
        }
        int __overflow(FILE *, int);
        char **bounds = (char **)stdout + 5;
        bounds[0] >= bounds[1] ? __overflow(stdout, '=') : abort();
        __printf_chk(1, "%d", wrong);
        __strcpy_chk((char[4]){0}, "four", 4);
    }"""
    simulator = run(source)
    assert (simulator.output, simulator.status) == (b"=0", 134)


@pytest.mark.parametrize(
    "text, told",
    [
        ('target triple = "i686-pc-linux-gnu"\n' + MAIN, "not a 64-bit"),
        ('target triple = "x86_64-pc-windows-msvc"\n' + MAIN, "C library differs"),
        (MAIN.replace("ret", "novel ret") + '!0 = !{!"clang version 31.0"}', "too new"),
        (
            MAIN.replace("ret", "%a = load i32* null\nret") + '!0 = !{!"clang version 3.4"}',
            "too old",
        ),
        (
            f"define i32 @main() {{ %a = alloca {'[1 x ' * 900}i8{']' * 900}\n ret i32 0 }}",
            "nested more than 100",
        ),
        (
            "@a = global [99999999999 x i8] zeroinitializer\ndefine i32 @main() { store i8 1, ptr @a\n ret i32 0 }",
            "does not fit",
        ),
    ],
    ids=lambda text: text[:14],
)
def test_refusals(text, told):
    with pytest.raises(LoadError, match=told):
        run(load_text(text, suffix=".ll"))


def mutated(data, changes):
    data = bytearray(data)
    for place, byte in changes:
        data[place % len(data)] = byte
    return bytes(data)


def run_or_refuse(name, data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(data)
        try:
            return run(carat_sim.load(Path(folder, name)), max_steps=20_000).status
        except CaratSimError as error:
            return str(error)


@settings(max_examples=settings().max_examples // 2)
@given(st.data())
def test_mutated_ir(data):
    text = (PROGRAMS / "language" / "ir" / "older_ir_pointer_casts.clang14-O2.ll").read_text()
    words = text.split(" ")
    # Putting one number for another mostly leaves the IR valid, and so reaches the machine.
    numbers = [at for at, word in enumerate(words) if word.rstrip(",").isdigit()]
    for at in data.draw(st.lists(st.sampled_from(numbers), min_size=1, max_size=3)):
        words[at] = data.draw(st.sampled_from(["0", "-1", "16", "2147483648"])) + "," * words[
            at
        ].endswith(",")
    assert run_or_refuse("p.ll", " ".join(words).encode()) not in (None, "")


@given(st.lists(st.tuples(st.integers(0, 1 << 20), st.integers(0, 255)), min_size=1, max_size=3))
def test_mutated_signed_programs_and_recordings(changes):
    assert "p.carat" in run_or_refuse(
        "p.carat", mutated((STORED / "format-1.carat").read_bytes(), changes)
    )
    with suppress(LoadError):  # a gzip header has bytes that nothing checks
        assert (
            open_recording(
                mutated((STORED / "format-1.caratrec").read_bytes(), changes)
            ).move.patched
            == 2
        )


@settings(max_examples=2 * settings().max_examples)
@given(st.data())
def test_a_recording_with_any_field_changed(data):
    fields = holder = json.loads(gzip.decompress((STORED / "format-1.caratrec").read_bytes()))
    while True:
        key = data.draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not (
            isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 4))
        ):
            break
        holder = holder[key]
    holder[key] = data.draw(st.sampled_from([None, -1, 3, 1 << 70, "x", "\0", [], {}, [[1]], 1.5]))
    try:
        assert open_recording(gzip.compress(json.dumps(fields).encode())).stats()["format"] == 1
    except CaratSimError as error:
        assert str(error)


@pytest.mark.sweep
def test_a_function_of_five_thousand_blocks():
    body = "".join(f"if (x % 7 == {n % 7}) x += {n}; " for n in range(2500))
    expected = 1
    for n in range(2500):
        expected += n * (expected % 7 == n % 7)
    assert (
        run(f"int main(int x, char **v) {{ {body} return x; }}", move_every=3001).status
        == expected % 256
    )


def test_a_file_whose_name_starts_with_a_dash(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("-O2 é.LL").write_bytes(
        b"\xef\xbb\xbf" + MAIN.replace("0 }", "7 }").replace("\n", "\r\n").encode()
    )
    assert main(["run", "-O2 é.LL"]) == 7


@pytest.mark.parametrize(
    "asks, old, new",
    [
        ('#include "v.h"', "inc/v.h", "v.h"),
        ('#include "sub/v.h"', "inc/sub/v.h", "sub/v.h"),
        ("#include <v.h>", "later/v.h", "inc/v.h"),
        ("#include <iso646.h>", None, "inc/iso646.h"),
        ('#if __has_include("v.h")\n#include "v.h"\n#endif', None, "v.h"),
    ],
)
def test_a_new_header_that_shadows_another_is_noticed(asks, old, new, tmp_path):
    def status_with(header, value):
        if header:
            (tmp_path / header).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / header).write_text(f"#define V {value}\n")
        folders = [tmp_path / "inc", tmp_path / "later"]
        return run(carat_sim.load(tmp_path / "main.c", include=folders)).status

    text = f"{asks}\n#ifndef V\n#define V 1\n#endif\nint main(void) {{ return V; }}\n"
    (tmp_path / "main.c").write_text(text)
    assert (status_with(old, 1), status_with(new, 2)) == (1, 2)
