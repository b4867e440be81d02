"""What only `bounds` catches, what it must not, and what it counts."""

import pytest

from tests.support import assert_native_output, corpus, load_text, run

BUGS = """int table[8], after[8], fork(void), wait(int *);
static int *leak(int n) { int mine[3] = {n}; int *volatile p = mine; return p; }
__attribute__((noinline)) static void fill(volatile int *p, int n) { for (int i = 0; i < n; i++) p[i] = i; }
struct holder { int *p; } held;
int main(int count, char **v) { int a[4], b[4]; char text[8];
  int sized[count];
  fill(b, 4), fill(after, 8), fill(sized, count), held.p = a;
  for (volatile int i = 0; i < 99; i++);
  switch (v[1][0]) {
  case 'a': fill(a, 5); break;
  case 'b': fill(b - 1, 1); break;
  case 'h': fill(held.p, 5); break;
  case 'g': fill(table, 9); break;
  case 'v': fill(sized, 3); break;
  case 's': puts(strcpy(text, v[1])); break;
  case 'p': sprintf(text, "%s!", v[1]); puts(text); break;
  case 'r': { int *(*volatile f)(int) = leak; fill(f(count), 1); break; }
  case 'f': { int *p = malloc(40); free(p); fill(malloc(40), 10); fill(p, 1); break; }
  case 'u': { volatile long past = 16; fill((int *)((uintptr_t)a + past), 1); break; }
  case 'c': if (!fork()) fill(b, 4), fill(a, 5), exit(0); wait(0); break;
  case 'i': { short small; fill((int *)&small, 1); break; }
  case 'n': { int *p = malloc(40), *q = malloc(40); volatile long far = q - p; fill(p + far, 1); }
  } }"""


@pytest.mark.parametrize("level, engine", [("g", "interpreter"), ("0", "native"), ("2", "native")])
def test_each_kind_of_bug_is_caught_and_named(level, engine):
    for choice, named, line in (
        ("a", "0 bytes past the end of the local variable 'a' of main (16 bytes", 5),
        ("b", "4 bytes before the local variable 'b' of main (16 bytes", 5),
        ("h", "the local variable 'a' of main (16 bytes", 5),
        ("g", "past the end of global 'table' (32 bytes", 1),
        ("v", "the local variable 'sized' of main (8 bytes", 6),
        ("strcpy's own", "the local variable 'text' of main (8 bytes", 5),
        ("printing", "the local variable 'text' of main (8 bytes", 5),
        ("r", "the local variable 'mine' of leak (12 bytes", 2),
        ("f", "which has been freed", 18),
        ("u", "0 bytes past the end of the local variable 'a' of main", 5),
        ("child", "0 bytes past the end of the local variable 'a' of main", 5),
        ("int", "the local variable 'small' of main (2 bytes", 21),
        ("n", "past the end of heap block", 22),
    ):
        program, settings = load_text(BUGS, level), {"machine.engine": engine}
        simulator = run(program, settings, args=[choice], backend="bounds", move_every=37)
        about, made = simulator.faults[0].notes[:2]
        assert simulator.faults[0].status == 139 and named in about.text
        assert made.stack[0].line == line
        if len(choice) == 1:  # the others overwrite too much to go unnoticed
            assert run(program, settings, args=[choice], backend="none").status == 0


@pytest.mark.parametrize("path", corpus("exposed", "numbers"), ids=lambda path: path.stem)
def test_no_false_alarm(path):
    assert_native_output(path, "0", backend="bounds", move_every=997)


def test_arithmetic_on_numbers_may_reach_another_local_and_recursion_keeps_them_apart():
    source = """static int down(int n, int *above) { int mine = n; return n ? down(n - 1, &mine) + *above : 0; }
    int main(void) { int a = 1, b = 2; volatile long apart = (uintptr_t)&b - (uintptr_t)&a;
      printf("%d %d", *(int *)((uintptr_t)&a + apart), down(9000, &a)); }"""
    assert run(source, backend="bounds").output == b"2 40504500"


def test_counts_worked_by_hand():
    source = """int *volatile kept;
    int main(void) { int local[2]; kept = local; kept[1] = 7; free(malloc(8)); }"""
    stats = run(source, backend="bounds").stats()
    counted = stats["protection"]
    assert (counted["bounds_checks"], counted["bounds_refs"]) == (
        3,
        2,
    )  # `kept` twice, `local` once
    # Each allocation and the local is made. The local and the heap block end.
    assert counted["update_refs"] == stats["allocations"]["total"] + 1 + 2
    assert stats["cycles"]["protection"] == 3 * (2 + 1) + 2 + counted["update_refs"]


def test_a_python_back_end_can_check_objects(tmp_path):
    (tmp_path / "b.py").write_text(
        "from carat_sim.backends import *\nclass B(Backend):\n name, checks_objects = 'b', True\n"
        " def permit(*_): pass\n def switch(*_): pass\n def check(*_): return Reach(0, 1 << 40)\n"
        " def check_object(self, origin, address, size, access):\n"
        "  if not origin.is_live: raise Denied(address, size, access, 'too late')"
    )
    runs = (run(BUGS, args=[each], backend=f"{tmp_path / 'b.py'}:B") for each in "afr")
    assert [[f.message[-8:] for f in each.faults] for each in runs] == [[], *[["too late"]] * 2]
