"""`make hosts`: the quick checks on an emulated arm64 host and on Windows's Python."""

import argparse
import json
import shutil
import sys
import time

from exercises.catalogue import all_labs, folder_name
from exercises.course import read_course
from exercises.workspace import Workspace
from tests.hosts.emulators import ROOT, Arm64, Native, Windows

HOSTS = {each.name: each for each in (Arm64, Windows)}
TESTS = (
    "tests/test_hosts.py",
    "tests/test_stored_recordings.py",
    "tests/test_floats.py::test_each_nan_has_the_bits_that_it_has_natively",
    "tests/test_floats.py::test_of_two_nans_the_first_is_passed_on",
    "tests/test_cli.py::test_a_closed_pipe_ends_the_run_quietly",
    "tests/test_cli.py::test_demo_narrates_every_phase_with_real_values",
    "tests/test_grading.py::test_grading_a_class",
)
MOST_COMMITTED = 1024  # MB


class Failed(Exception):
    pass


def output_of(host, *arguments, **options):
    done = host.run(*arguments, **options)
    if done.returncode:
        raise Failed(f"status {done.returncode}\n{done.stdout[-6000:]}{done.stderr[-3000:]}")
    return done.stdout


def differences(ours, theirs, place=""):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours | theirs:
            yield from differences(ours.get(key), theirs.get(key), f"{place}/{key}")
    elif ours != theirs:
        yield f"{place}: {ours!r} on x86-64, but {theirs!r}"


def described(host):
    script = "import sys, sysconfig; print(sysconfig.get_platform(), sys.version.split()[0])"
    return "{}, Python {}".format(*output_of(host, "-c", script).split())


def same_statistics(host, expected):
    found = json.loads(output_of(host, "-m", "tests.hosts.runs"))
    if wrong := list(differences(expected, found)):
        raise Failed("\n".join(wrong))
    return f"{len(found)} runs have x86-64's output and statistics"


def tests_pass(host):
    """As for a worker of pytest-xdist, the tests' cache is the one beside their folder."""
    options = "-q", "-p", "no:cacheprovider", f"--basetemp={host.path(host.folder / 'tests')}"
    return output_of(host, "-m", "pytest", *options, *TESTS, PYTEST_XDIST_WORKER="0").split("\n")[
        -2
    ]


def commits_little(host, *command, folder=ROOT):
    megabytes = int(
        output_of(host, "-m", "tests.hosts.commit", *command, folder=folder).split()[-1]
    )
    if megabytes >= MOST_COMMITTED:
        raise Failed(f"{' '.join(command)} commits {megabytes} MB")
    return f"{' '.join(command)} commits {megabytes} MB"


def solved_labs(folder):
    shutil.rmtree(folder, ignore_errors=True)
    Workspace(folder).fill(read_course(None))
    for lab in all_labs():
        shutil.copy(ROOT / "solutions" / lab.starter.name, folder / folder_name(lab))
    return folder


def checks_for(host, expected, labs):
    yield lambda: described(host)
    yield lambda: same_statistics(host, expected)
    yield lambda: tests_pass(host)
    if isinstance(host, Windows):
        yield lambda: commits_little(host, "run", "example:tree", "--move-every", "100")
        yield lambda: commits_little(host, "run", "example:tree", "--memory", "32G")
        folder = solved_labs(host.folder / "labs")
        for lab in labs:
            yield lambda lab=lab: commits_little(host, "lab", "check", lab, folder=folder)


def main():
    parser = argparse.ArgumentParser("python -m tests.hosts", description=__doc__)
    parser.add_argument("hosts", nargs="*", metavar="HOST", help=" or ".join(HOSTS))
    parser.add_argument("--every-lab", action="store_true", help="on Windows, and not only two")
    options = parser.parse_args()
    if set(options.hosts) - set(HOSTS):
        parser.error(f"the hosts are {' and '.join(HOSTS)}")
    labs = [lab.name for lab in all_labs()] if options.every_lab else ["patch", "malloc"]
    (native := Native()).prepare()
    expected = json.loads(output_of(native, "-m", "tests.hosts.runs"))
    failures = 0
    for name in options.hosts or HOSTS:
        (host := HOSTS[name]()).prepare()
        for check in checks_for(host, expected, labs):
            started = time.monotonic()
            try:
                verdict = f"ok    {check()}"
            except Failed as failure:
                verdict = f"FAIL  {failure}"
                failures += 1
            print(f"{name:8}{time.monotonic() - started:4.0f} s  {verdict}", flush=True)
        host.stop()
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
