"""What goes wrong in a guest ends with the right status, and a report that names the cause."""

import pytest

from carat_sim import LoadError
from tests.support import load_file, load_text, run, start


@pytest.mark.parametrize(
    "body, status, words",
    [
        ("char *p = malloc(4); free(p); free(p);", 134, "double free"),
        (
            "char *p = malloc(4); free(p); p = malloc(4) ? realloc(p, 9) : 0;",
            134,
            "realloc of a freed block",
        ),
        ("int local; free(&local);", 134, "local variable 'main: local'"),
        ("free((char *)malloc(9) + 1);", 134, "1 byte into heap block"),
        ("abort();", 134, "abort"),
        ("int *p = 0; *p = 1;", 139, "null pointer"),
        ("int *unset; *unset = 1;", 139, "null pointer"),
        ("void (*f)(void) = 0; f();", 139, "not the entry"),
        ("int a[4] = {0}; a[100000] = 1;", 139, "write of 4 bytes"),
        ("assert(n == 2);", 134, "assertion failed: n == 2"),
        ("__builtin_trap();", 134, "trap"),
        ("return 1 / (n - 1);", 136, "division by zero"),
        ("return 1UL % (n - 1);", 136, "division by zero"),
        ("return (-2147483647 - n) / -n;", 136, "overflows"),
        ("for (;;) *(volatile char *)__builtin_alloca(99) = 0;", 139, "stack overflow"),
        ("volatile char big[(long)n << 40]; big[0] = 1;", 139, "stack overflow"),
        ("return strlen(v[n]);", 139, "null pointer"),
        ('strcpy("literal", v[0]);', 139, "read-only"),
        ("memset(malloc(8), 0, (long)n << 40);", 139, "write of 1099511627776 bytes"),
        ("((void (*)(void))malloc(9))();", 139, "not the entry of a function"),
        ("void *volatile f = main; ((void (*)(void))((char *)f + 1))();", 139, "not the entry"),
        ("char *volatile code = (char *)main; return *code;", 139, "code, which is not data"),
        ("jmp_buf unset = {0}; longjmp(unset, 1);", 139, "damaged jmp_buf"),
        ("int socket(void); return socket();", 125, "'socket'"),
        ("return __builtin_readsteadycounter();", 125, "llvm.readsteadycounter"),
        ("for (;;) {}", 124, "--max-steps"),
    ],
)
def test_status_message_and_line(body, status, words):
    source = f'#include <assert.h>\n#include <setjmp.h>\nint main(int n, char **v) {{ puts("before");\n{body} }}'
    simulator = run(source, {"kernel.stack_limit": "64K"}, max_steps=100_000)
    assert simulator.output.startswith(b"before\n")
    assert (simulator.status, simulator.stats()["fault"]["line"]) == (status, 4)
    assert words in simulator.report(simulator.faults[0])


@pytest.mark.parametrize(
    "backend, setting", [("carat", {"carat.regions": "allocation"}), ("mmp", {"mmp.grain": "fine"})]
)
@pytest.mark.parametrize("block", "ab")
def test_per_object_protection_stops_an_underflow(backend, setting, block):
    source = f"int main(void) {{ int *a = malloc(8), *b = malloc(8); {block}[-1] = 1; }}"
    assert run(source, setting, backend=backend).status == 139


def test_endless_recursion_is_caught_without_guards_too():
    simulator = run(
        "int main(void) { return main() + 1; }", {"kernel.stack_limit": "64K"}, backend="none"
    )
    assert simulator.status == 139


def test_what_is_unsupported_matters_only_if_it_is_reached():
    assert (
        run(
            "int fork(void); int main(int n, char **v) { return n > 5 ? fork() + __builtin_readcyclecounter() : 7; }"
        ).status
        == 7
    )


def test_a_report_tells_the_story_of_the_object(tmp_path):
    path = tmp_path / "story.c"
    path.write_text(
        "#include <stdlib.h>\n#include <carat_sim.h>\n"
        "int third(int *p) {\n\treturn /* é */ p[2];\n}\n"
        "int main(void) {\n  int *p = malloc(40);\n  sim_move(p);\n  free(p);\n  return third(p);\n}\n",
        encoding="utf-8",
    )
    simulator = run(load_file(path), {"carat.regions": "allocation"})
    lines = simulator.report(simulator.faults[0]).replace(str(path), "story.c").splitlines()
    assert lines[0].startswith("error: protection fault: read of 4 bytes")
    assert lines[3].index("^") == lines[2].index("p[2]")
    assert "8 bytes into heap block" in lines[5] and "has been freed" in lines[5]
    story = [
        (line.split()[3], lines[at + 1].split(":")[1])
        for at, line in enumerate(lines)
        if line.startswith("note: it was")
    ]
    assert story == [("allocated", "7"), ("freed", "9"), ("last", "8")]
    assert lines[-2:] == ["    third at story.c:4", "    main at story.c:10"]


def test_a_fault_in_the_library_is_placed_in_the_users_source():
    simulator = run("int main(void) {\n return !bsearch(0, 0, 1, 1, (void *)strcmp); }")
    assert (simulator.status, simulator.stats()["fault"]["line"]) == (139, 2)


def test_a_deadlock_says_who_waits_for_what():
    simulator = run(load_file("example:deadlock"))
    assert [note.text for note in simulator.faults[0].notes] == [
        "thread 1 waits for the mutex in global 'spoon', which thread 2 holds",
        "thread 2 waits for the mutex in global 'knife', which thread 1 holds",
    ]


@pytest.mark.parametrize(
    "body, words",
    [
        ('__asm__("nop");', "inline assembly"),
        ("return ((int (*)(void))((char *)helper + n))();", "arithmetic on a function pointer"),
        ("return ((int (*)(void))((uintptr_t)helper + 4))();", "arithmetic on a function pointer"),
        ("return *(volatile char *)helper;", "used as data"),
        ("memcpy(v, (void *)helper, n);", "used as data"),
    ],
)
@pytest.mark.parametrize("level", "g2")
def test_restrictions_are_refused_with_the_line(body, words, level):
    source = f"int helper(void) {{ return 1; }}\nint main(int n, char **v) {{\n{body} }}"
    with pytest.raises(LoadError, match=f"test.c:3: .*{words}"):
        start(load_text(source, level))


def test_barriers_and_round_trips_are_allowed():
    source = """int seven(void) { return 7; }
    int main(void) { void *volatile box = (void *)seven; int (*f)(void), n = 1;
        *(void **)&f = box; __asm__ volatile("" ::: "memory"); __asm__("" : "+r"(n)); return f() + n; }"""
    assert run(source, move_every=1).status == 8


def test_guest_names_are_only_names():
    name = r'@"x\22): import os\0A\1B[31m"'
    ir = f"define i32 {name}(ptr %p) {{\n %v = load i32, ptr %p\n ret i32 %v\n}}\ndefine i32 @main() {{\n %r = call i32 {name}(ptr null)\n ret i32 %r\n}}"
    simulator = run(load_text(ir, suffix=".ll"))
    report = simulator.report(simulator.faults[0])
    assert "import os" in report and "\x1b" not in report
