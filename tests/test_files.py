"""A mounted file is the host's file, and no write is lost without a word."""

import json
import os
import random
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from carat_sim import Config
from carat_sim.debugger import Session, open_recording, record
from carat_sim.files import write_atomically
from tests.support import PROGRAMS, assert_native_output, load_file, run, start
from tests.test_system import unix

LOSSES = PROGRAMS / "losses"
IN_MEMORY = {"mount.writes": "memory"}
COMMAND = [sys.executable, "-m", "frontends.cli", "run"]
both_ways = pytest.mark.parametrize("settings", [{}, IN_MEMORY], ids=["host", "memory"])
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs links, modes or signals")


def contents_of(folder):
    """With the names that are hard links to each."""
    found, names = {}, {}
    for path in sorted(folder.rglob("*")):
        status = path.lstat()
        name = path.relative_to(folder).as_posix()
        data = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        found[name] = stat.filemode(status.st_mode), data, names.setdefault(status.st_ino, name)
    return found


# Random calls, here and natively

NAMES = ["a", "b", "d", "d", "tmp", "dev", "link", "twin"]
NOBODY = 65534


def random_calls(seed):
    """No link leads upwards, so the native run stays in its folder."""
    choose = random.Random(seed)

    def plain():
        return "/".join(choose.choices(NAMES, k=choose.choice([1, 1, 1, 2, 2, 3])))

    def path():
        forms = ["{}"] * 12 + ["{}/", "{}/.", "./{}", "{}/..", "d/../{}", "a/../{}"]
        return choose.choice(forms).format(plain())

    def size():
        return choose.choice([0, 1, 7, 30, 4096, 5000, 65530, 70000])

    def mode():
        return choose.choice([0o777, 0o777, 0o755, 0o700, 0o666, 0o600, 0o555, 0o444, 0o300])

    def flags():
        extras = [os.O_CREAT] * 4 + [os.O_TRUNC, os.O_APPEND, os.O_EXCL, os.O_NOFOLLOW, 0]
        return choose.choice([0, 1, 2, 2]) | choose.choice(extras) | choose.choice(extras)

    by_descriptor = "read pread write write pwrite lseek ftruncate fstat fchdir mmap"
    by_name = "mkdir mkdir rmdir unlink link readlink chmod umask truncate access list stat lstat"
    for _ in range(120):
        slot, kind = choose.randrange(3), choose.random()
        if kind < 0.2:
            yield f"open {path()} - {slot} {flags()} {mode()}\n"
        elif kind < 0.5:
            yield f"{choose.choice(by_descriptor.split())} - - {slot} {size()} {size()}\n"
        elif kind < 0.55:
            yield f"symlink {plain()} {path()} 0 0 0\n"
        elif (
            kind < 0.62
        ):  # with a slash at the end, Linux's versions differ on which error is first
            yield f"rename {path().rstrip('/')} {path().rstrip('/')} 0 0 0\n"
        elif kind < 0.63:
            yield f"chdir {path()} - 0 0 0\n"
        else:
            yield f"{choose.choice(by_name.split())} {path()} {path()} 0 {mode()} 0\n"


def furnished(folder, owner=None):
    (folder / "d").mkdir(parents=True)
    (folder / "a").write_bytes(bytes(range(256)) * 300)
    (folder / "d" / "b").write_text("inner")
    (folder / "d" / "b").chmod(0o600)
    (folder / "link").symlink_to("d")
    os.link(folder / "a", folder / "twin")
    for path in (folder, *folder.rglob("*")) if owner else ():
        os.lchown(path, owner, owner)
    return folder


@pytest.fixture(scope="module")
def native():
    if sys.platform != "linux" or not shutil.which("gcc"):
        pytest.skip("Linux is the oracle, and gcc builds for it")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        program = Path(folder, "file_calls")
        subprocess.run(["gcc", "-w", PROGRAMS / "file_calls.c", "-o", program], check=True)
        yield program


@both_ways
@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(each, marks=pytest.mark.sweep) for each in range(6, 150))]
)
def test_random_calls_do_what_they_do_natively(seed, settings, native, tmp_path):
    script = "".join(random_calls(seed)).encode()
    user = NOBODY if settings and os.geteuid() == 0 else None  # in memory, nobody is root
    theirs, ours = furnished(tmp_path / "theirs", user), furnished(tmp_path / "ours")
    before = contents_of(ours)
    expected = subprocess.check_output([native], input=script, cwd=theirs, user=user)
    found = run(load_file(PROGRAMS / "file_calls.c"), settings, script, mount=ours)
    assert found.output.decode().splitlines() == expected.decode().splitlines()
    for folder in (theirs, ours) if not settings and os.geteuid() else ():
        subprocess.run(["chmod", "-R", "u+rX", folder], check=True)
    assert contents_of(ours) == (before if settings else contents_of(theirs))


# What was once lost


def check(name, settings=None, **options):
    return assert_native_output(LOSSES / f"{name}.c", "g", settings, **options)


def test_the_working_folder_has_its_own_tmp(tmp_path):
    check("file_named_tmp")
    (tmp_path / "precious").write_text("data")
    check("mount_tmp", mount=tmp_path)
    kept = {each.name: each.read_text() for each in (tmp_path / "tmp").iterdir()}
    assert kept == {"out": "result\n", "precious": "data"}


def test_a_file_can_come_from_the_guests_tmp_but_cannot_vanish_into_it(tmp_path):
    (tmp_path / "precious").write_text("data")
    source = """int main(void) { FILE *f = fopen("/tmp/new", "w"); fputs("new", f); fclose(f);
        printf("%d ", rename("/tmp/new", "kept"));
        printf("%d", rename("precious", "/tmp/precious") && errno == EXDEV); }"""
    assert run(unix(source), mount=tmp_path).output == b"0 1"
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {
        "precious": "data",
        "kept": "new",
    }


def test_a_file_that_is_still_mapped_stays_in_tmp(tmp_path):
    source = """int main(void) { int f = open("/tmp/x", O_RDWR | O_CREAT, 0600); ftruncate(f, 4);
        char *p = mmap(0, 4, 3, MAP_SHARED, f, 0); close(f); memcpy(p, "data", 4);
        printf("%d ", rename("/tmp/x", "a") && errno == EXDEV); munmap(p, 4); printf("%d", rename("/tmp/x", "a")); }"""
    assert run(unix(source), mount=tmp_path).output == b"1 0"
    assert (tmp_path / "a").read_text() == "data"


@posix_only
@both_ways
def test_links_lead_to_one_file(settings, tmp_path):
    (tmp_path / "real").touch()
    (tmp_path / "hard1").touch()
    (tmp_path / "sym").symlink_to(tmp_path / "real")
    os.link(tmp_path / "hard1", tmp_path / "hard2")
    check("mount_alias", settings, mount=tmp_path)
    found = [(tmp_path / name).read_text() for name in ("real", "hard2")]
    assert found == (["", ""] if settings else ["ABC", "X"])


@posix_only
@both_ways
@pytest.mark.parametrize("target", [".", "gone"])
def test_a_folder_that_holds_a_link_can_be_renamed(target, settings, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "self").symlink_to(target)
    check("mount_rename_loop", settings, mount=tmp_path)
    assert (tmp_path / "b" / "self").is_symlink() == (not settings)


@posix_only
@both_ways
def test_stat_reads_no_file(settings, tmp_path):
    for name in ("big1", "big2"):
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, 1 << 36)
    check("mount_stat_big", settings, mount=tmp_path)


def test_a_flush_writes_only_what_is_new(tmp_path, monkeypatch):
    sizes, write = [], os.write
    monkeypatch.setattr(os, "write", lambda *call: sizes.append(len(call[1])) or write(*call))
    check("mount_flush_quadratic", mount=tmp_path, args=["200"])
    assert sum(sizes) == (tmp_path / "log").stat().st_size == 200 * 999


@pytest.mark.parametrize("name", ["file_maps", "setjmp_deep"])
def test_ten_times_the_size_is_ten_times_the_work(name):
    def python_calls(size):
        simulator = start(
            load_file(LOSSES / f"{name}.c"), {"machine.engine": "interpreter"}, args=[str(size)]
        )
        calls = []
        sys.setprofile(lambda *event: calls.append(None))
        try:
            simulator.run()
        finally:
            sys.setprofile(None)
        assert simulator.output in (b"done\n", b"%d\n" % size)
        return len(calls)

    python_calls(1)
    assert python_calls(200) < 11 * python_calls(20)


def with_small_files(*arguments):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    return subprocess.run([*COMMAND, *arguments], preexec_fn=limit, capture_output=True, text=True)


@posix_only
def test_the_program_hears_of_a_write_that_the_host_refuses(tmp_path):
    check("mount_exit_lost")
    done = with_small_files(LOSSES / "mount_exit_lost.c", "--mount", tmp_path)
    assert done.stdout == "100000\n" and (tmp_path / "out").stat().st_size == 100_000


@posix_only
@pytest.mark.parametrize(
    "body",
    [
        'FILE *f = fopen("out", "a"); setvbuf(f, 0, _IOFBF, 100); fputs("more", f);',
        '((char *)mmap(0, 200000, 3, MAP_SHARED, open("out", O_RDWR), 0))[150000] = 1;',
    ],
)
def test_the_user_hears_of_one_that_is_refused_at_exit(body, tmp_path):
    (tmp_path / "out").write_bytes(bytes(200_000))
    headers = "#include <fcntl.h>\n#include <stdio.h>\n#include <sys/mman.h>\n"
    (source := tmp_path / "late.c").write_text(f"{headers}int main(void) {{ {body} }}")
    done = with_small_files(source, "--mount", tmp_path)
    assert done.returncode == 125 and "wrote to out is lost: File too large" in done.stderr


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_run_that_is_killed_keeps_its_files_and_statistics(name, tmp_path):
    (source := tmp_path / "spin.c").write_text("""#include <fcntl.h>
    #include <stdio.h>
    #include <sys/mman.h>
    int main(void) { fputs("text", fopen("log", "w"));
        *(char *)mmap(0, 1, 3, MAP_SHARED, open("mapped", O_RDWR), 0) = 'y';
        fputs("ready\\n", stderr); for (volatile int i = 0;; i++); }""")
    (tmp_path / "mapped").write_text("n")
    options = "--mount", tmp_path, "--stats", tmp_path / "stats.json"
    number = getattr(signal, name)
    with subprocess.Popen(
        [*COMMAND, source, *options],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        assert process.stderr.readline() == b"ready\n"
        process.send_signal(number)
        assert process.wait(60) == 128 + number
    assert [(tmp_path / each).read_text() for each in ("log", "mapped")] == ["text", "y"]
    assert json.loads((tmp_path / "stats.json").read_text())["instructions"] > 0


def test_a_mapping_does_not_undo_what_another_program_wrote(tmp_path):
    (file := tmp_path / "f").write_bytes(b"a" * 8192)
    source = """int main(void) { char *p = mmap(0, 8192, 3, MAP_SHARED, open("f", O_RDWR), 0);
        p[0] = 'b'; write(1, "x", 1); }"""
    simulator = start(unix(source), mount=tmp_path)
    while not simulator.output:
        simulator.step()
    with file.open("r+b") as stream:
        stream.seek(5000)
        stream.write(b"c")
    simulator.run()
    assert file.read_bytes()[::5000] == b"bc"


# The guest stays in its folder


@posix_only
@both_ways
def test_no_path_leads_out(settings, tmp_path):
    (home := tmp_path / "home").mkdir()
    (tmp_path / "secret").write_text("outside")
    (home / "up").symlink_to("..")
    (home / "full").symlink_to(tmp_path / "secret")
    source = """int main(int count, char **words) { int done = 0;
        mkdir("d", 0777); mkdir("d/e", 0777); symlink("../../secret", "d/e/near"); rename("d/e/near", "d/near");
        symlink(words[1], "made"); link("full", "again");
        char *paths[] = {"../secret", "d/../../secret", "up/secret", "full", "made", "again", "d/near",
                         "/work/../secret", words[1], words[2]};
        for (int i = 0; i < 10; i++) { struct stat s; char *p = paths[i];
            done += !stat(p, &s) + (open(p, O_RDWR | O_CREAT, 0600) >= 0) + !chmod(p, 0) + !truncate(p, 0);
            done += !linkat(AT_FDCWD, p, AT_FDCWD, "taken", AT_SYMLINK_FOLLOW); }
        return done + !chdir("up") + !mkdir("up/new", 0777) + !rename("d", "../d") + !unlink("up/secret"); }"""
    before = contents_of(tmp_path)["secret"]
    arguments = [str(tmp_path / "secret"), f"{home}/../secret"]
    assert run(unix(source), settings, args=arguments, mount=home).status == 0
    assert sorted(os.listdir(tmp_path)) == ["home", "secret"]
    assert contents_of(tmp_path)["secret"] == before


@posix_only
def test_a_folder_that_has_become_a_link_is_not_followed(tmp_path):
    (inner := tmp_path / "home" / "d").mkdir(parents=True)
    simulator = start(
        unix('int main(void) { chdir("d"); write(1, "x", 1); return creat("new", 0600) < 0; }'),
        mount=inner.parent,
    )
    while not simulator.output:
        simulator.step()
    inner.rmdir()
    inner.symlink_to(tmp_path)
    assert simulator.run() == 1 and os.listdir(tmp_path) == ["home"]


@posix_only
def test_a_link_that_the_guest_makes_cannot_take_the_statistics_elsewhere(cli):
    Path("home").mkdir()
    Path("plant.c").write_text(
        '#include <unistd.h>\nint main(void) { symlink("../hello.c", "s.json"); }'
    )
    status, _, error = cli("run", "plant.c", "--mount", "home", "--stats", "home/s.json")
    assert status == 125 and "became a link" in error and "main" in Path("hello.c").read_text()


def test_the_mounted_folder_is_not_the_root(tmp_path):
    (tmp_path / "in").write_text("x")
    source = """int main(int count, char **words) { char here[99];
        printf("%s %d %d ", getcwd(here, 99), access("/work/in", 0), access(words[1], 0));
        printf("%d %d", creat("/new", 0600) > 0, remove("/in")); }"""
    options = {"args": [(tmp_path / "in").as_posix()], "mount": tmp_path}
    assert run(unix(source), **options).output == b"/work 0 0 0 -1"
    assert os.listdir(tmp_path) == ["in"]
    assert run(unix(source), {"mount.point": "/"}, **options).output == b"/ 0 0 1 0"


@posix_only
@both_ways
def test_a_link_to_the_hosts_own_work_folder_leads_out(settings, tmp_path):
    (tmp_path / "notes").write_text("kept")
    (tmp_path / "out").symlink_to("/work/notes")
    source = 'int main(void) { return open("out", O_RDONLY) < 0 && errno == EACCES; }'
    assert run(unix(source), settings, mount=tmp_path).status == 1


@both_ways
def test_a_new_file_is_newer_than_a_mounted_one(settings, tmp_path):
    (tmp_path / "old").touch()
    os.utime(tmp_path / "old", (time.time() - 5,) * 2)
    source = """long age(char *name) { struct stat s; stat(name, &s); return -s.st_mtime; }
        int main(void) { creat("new", 0600); creat("/tmp/new", 0600);
        return age("new") < age("old") && age("/tmp/new") < age("old"); }"""
    assert run(unix(source), settings, mount=tmp_path).status == 1


@posix_only
def test_a_folder_keeps_its_group_bit_and_a_file_gains_none(tmp_path):
    source = 'int main(void) { mkdir("d", 0700); creat("f", 0600); chmod("d", 02771); chmod("f", 06700); }'
    run(unix(source), mount=tmp_path)
    assert [each[0] for each in contents_of(tmp_path).values()] == ["drwxrws--x", "-rwx------"]


# Going back

CHANGER = """int main(void) { char seen[9] = ""; int f = open("d/f", O_RDWR);
    read(f, seen, 3); write(f, "new", 3); rename("d", "e"); pread(open("e/f", O_RDONLY), seen + 3, 5, 1);
    unlink("e/f"); puts(seen); }"""


def test_the_debugger_undoes_changes_and_makes_none_on_the_host(tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d" / "f").write_text("oldold")
    before = contents_of(tmp_path)
    session = Session(unix(CHANGER), Config(mount=tmp_path), stdin=b"")
    first = session.moment
    for _ in range(2):
        session.go_to(first)
        session.step("breakpoint")
        assert session.transcript == b"oldldnew\n"
    assert contents_of(tmp_path) == before
    shutil.rmtree(tmp_path / "d")
    assert open_recording(record(session)).transcript == b"oldldnew\n"


def test_a_snapshot_keeps_a_hosts_file_open(tmp_path):
    (tmp_path / "f").write_text("ab")
    source = """int main(void) { char c; int f = open("f", O_RDONLY);
        while (read(f, &c, 1)) write(1, &c, 1); close(f); }"""
    simulator = start(unix(source), mount=tmp_path)
    while not simulator.output:
        simulator.step()
    snapshot = simulator.snapshot()
    simulator.run()
    simulator.restore(snapshot)
    assert (simulator.output, simulator.run(), simulator.output) == (b"a", 0, b"ab")


# The simulator's own outputs


@posix_only
@pytest.mark.parametrize("name", ["/dev/stdout", "log", "/dev/fd/1"])
def test_an_open_stream_is_added_to(name, tmp_path):
    (log := tmp_path / "log").write_text("old\n")
    with log.open("a") as stream:
        command = [*COMMAND, LOSSES / "stats_stdout.c", "--stats", tmp_path / name]
        subprocess.run(command, stdout=stream, check=True)
    old, hello, rest = log.read_text().split("\n", 2)
    assert (old, hello) == ("old", "hello") and json.loads(rest)["instructions"] > 0


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o755, 0o666])
def test_a_replaced_file_keeps_its_mode(mode, tmp_path):
    (path := tmp_path / "result").touch()
    path.chmod(mode)
    write_atomically(path, b"new")
    assert contents_of(tmp_path) == {
        "result": (stat.filemode(stat.S_IFREG | mode), b"new", "result")
    }


@posix_only
def test_a_replaced_file_keeps_its_other_names(tmp_path):
    (tmp_path / "one").write_text("old")
    os.link(tmp_path / "one", tmp_path / "two")
    write_atomically(tmp_path / "one", b"new")
    assert (tmp_path / "two").read_text() == "new"
