"""Memory types behave like their devices, and both protection libraries keep them apart."""

import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import carat_sim
from carat_sim import Config, UsageError
from carat_sim.schemes.registry import BACKENDS
from tests.support import assert_native_output, corpus, load_file, load_text, run, start

LIBRARIES = [{"toast.protection": name} for name in ("capability", "mpk")]
FEW = {"toast.type.nic.packets": 3}


@pytest.mark.parametrize(
    "path", corpus("movable", "exposed", "language", "threads"), ids=lambda p: p.stem
)
def test_ordinary_programs_do_not_notice(path):
    for settings in LIBRARIES:
        assert_native_output(path, "g", settings, backend="toast", move_every=211)


LINKED = """
struct node { TOAST(DRAM) struct node *next; long value; long double wide; char *name; };
int main(void) {
    TOAST(DRAM) struct node *head = 0;
    for (int i = 0; i < 5; i++) {
        TOAST(DRAM) struct node *node = TOAST_NEW(DRAM, struct node, 1);
        *node = (struct node){head, i, i / 2.0L, strdup("abc")};
        __atomic_fetch_add(&node->value, 10, __ATOMIC_SEQ_CST);
        node->name += i % 3;
        head = node;
        sim_swap_out((void *)node);
    }
    for (; head; head = head->next) printf("%ld %Lg %s,", head->value, head->wide, head->name);
}"""


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("proxy", ["dram", "persistent", "enclave", "nic"])
def test_the_same_source_runs_on_every_technology_while_it_moves(backend, proxy):
    settings = {"toast.type.dram.proxy": proxy, "toast.store_buffer": 2 * (proxy == "dram")}
    simulator = run(
        load_text(LINKED, "2" if proxy == "nic" else "g"), settings, backend=backend, move_every=3
    )
    assert simulator.output == b"14 2 bc,13 1.5 abc,12 1 c,11 0.5 bc,10 0 abc,"
    assert simulator.stats()["allocations"]["pinned"] == 0


def crash_and_recover(at, settings):
    """The entries that the log had acknowledged, and those that the next run finds."""
    program = load_file("example:pmlog")
    with tempfile.TemporaryDirectory() as folder:
        first = run(program, FEW | settings | {"toast.crash_at": at}, mount=folder)
        heading, *lines = run(program, FEW, mount=folder).output.decode().splitlines()
    entries = [line for line in lines if not line.startswith("logged")]
    assert int(heading.split()[1]) == len(entries)
    return first.output.count(b"logged"), entries


@given(at=st.integers(1, 150), consistency=st.sampled_from(["default", "sc"]))
def test_after_any_crash_the_log_is_a_prefix(at, consistency):
    written = crash_and_recover(0, {})[1]
    acknowledged, entries = crash_and_recover(
        at, {"toast.type.persistent.consistency": consistency}
    )
    assert len(written) == 3 and entries == written[: len(entries)]
    assert acknowledged <= len(entries) <= acknowledged + 1


def test_without_flushes_a_crash_loses_acknowledged_entries():
    settings = {"toast.type.persistent.flush": "off", "toast.crash_keeps": "none"}
    assert crash_and_recover(100, settings) == (1, [])


def test_a_crash_may_keep_any_subset_of_the_dirty_lines():
    source = """int main(void) { TOAST(PERSISTENT) long *p = (TOAST(PERSISTENT) long *)toast_root(TOAST_PERSISTENT, 192);
      printf("%ld%ld%ld", p[0], p[8], p[16]); fflush(stdout);
      p[0] = p[8] = p[16] = 1; toast_flush((void *)p, 8); for (;;); }"""
    settings, left = {"toast.type.persistent.flush": "off", "toast.crash_at": 50}, set()
    for seed in range(12):
        with tempfile.TemporaryDirectory() as folder:
            left |= {run(source, settings, mount=folder, seed=seed).output for _ in range(2)}
    assert left == {b"000", b"100", b"110", b"101", b"111"}


@pytest.mark.parametrize(
    "type_, consistency, calls",
    [
        ("DRAM", "ra", []),
        ("DRAM", "sc", ["mfence"]),
        ("PERSISTENT", "relaxed", ["clflush"]),
        ("PERSISTENT", "sc", ["clflush", "mfence"]),
    ],
)
def test_table_3(type_, consistency, calls):
    program = load_text(
        f"int main(void) {{ TOAST({type_}) int *p = TOAST_NEW({type_}, int, 1); *p = 7; return *p; }}"
    )
    settings = {f"toast.type.{type_}.consistency": consistency}
    text = carat_sim.instrumented_ir(program, Config(settings=settings))
    assert [
        each for each in ("clflush", "mfence") if f"call void @carat.toast.{each}" in text
    ] == calls
    simulator = run(load_text(text, suffix=".ll"), settings)
    counts = simulator.stats()["memory_types"][type_.lower()]
    assert (simulator.status, counts.get("fences", 0), counts.get("flushes", 0)) == (
        7,
        "mfence" in calls,
        "clflush" in calls,
    )


@pytest.mark.parametrize("seed", range(3))
def test_store_buffering_is_weak_only_without_fences(seed):
    for consistency, seen in (("relaxed", b"some rounds"), ("sc", b"no round")):
        settings = {
            "toast.store_buffer": 8,
            "toast.type.dram.consistency": consistency,
            "kernel.quantum": 9 + 40 * seed,
        }
        assert seen in run(load_file("example:litmus"), settings, seed=seed).output


@pytest.mark.parametrize(
    "answer, printed", [("RETRY", "200 1"), ("CONTINUE", "more 1"), ("ABORT", "less 1")]
)
def test_error_handlers(answer, printed):
    source = f"""int errors;
    int handle(struct toast_error *e) {{
        errors++, e->data[0] = 9;
        return e->is_write ? TOAST_RETRY : TOAST_{answer};
    }}
    int main(void) {{
        TOAST(HOST) char *p = TOAST_NEW(HOST, char, 1);
        toast_on_error(TOAST_HOST, handle);
        int sum = 0;
        for (int i = 0; i < 50; i++) *p = 4, sum += *p;
        printf("%s %d", sum == 200 ? "200" : sum > 200 ? "more" : "less", errors > 5);
    }}"""
    assert run(source, {"toast.type.host.errors": 200}, move_every=17).output.decode() == printed


def test_tampering_without_a_handler_stops_the_program():
    simulator = run(
        "int main(void) { TOAST(ENCLAVE) int *p = TOAST_NEW(ENCLAVE, int, 9); toast_tamper((void *)(p + 8)); return *p; }"
    )
    assert simulator.status == 134 and "integrity check" in simulator.faults[0].message


@pytest.mark.parametrize(
    "settings, where", [(LIBRARIES[0], "transition"), (LIBRARIES[1], "key 2 is closed")]
)
def test_a_pointer_in_the_wrong_domain(settings, where):
    (fault,) = run(load_file("example:mixup"), settings, backend="toast", move_every=2).faults
    assert "domain persistent, and was used by nic" in fault.message and where in fault.message
    (fault,) = run(
        "int main(void) { return *(int *)toast_alloc(TOAST_ENCLAVE, 4); }",
        settings,
        backend="toast",
    ).faults
    assert "domain enclave, and was used by application" in fault.message


def test_mpk_has_fifteen_keys():
    def types(count):
        return {f"toast.type.t{n}.space": n for n in range(6, count + 1)} | LIBRARIES[1]

    assert run(load_file("example:kvstore"), types(15), backend="toast").status == 0
    with pytest.raises(UsageError, match="15 domains"):
        start(load_file("example:kvstore"), types(16), backend="toast")


REVOKING = """int main(int argc, char **argv) {
    void *kept[40];
    int count = 0;
    for (char *step = argv[1]; *step; step++) {
        if (*step == 'a') kept[count++] = toast_alloc(TOAST_HOST, 64);
        else if (*step == 'r') toast_revoke(TOAST_HOST);
        else toast_revoke(TOAST_DRAM);
    }
    return *(TOAST(HOST) volatile char *)kept[atoi(argv[2]) % count];
}"""


@given(steps=st.text("aaro", max_size=12), chosen=st.integers(0, 12))
def test_a_capability_works_exactly_until_it_is_revoked(steps, chosen):
    steps = "a" + steps
    made_at = [at for at, step in enumerate(steps) if step == "a"][chosen % steps.count("a")]
    simulator = run(REVOKING, args=[steps, str(chosen)], backend="toast", move_every=29)
    assert simulator.status == (139 if "r" in steps[made_at:] else 0)


def test_a_proxy_of_ones_own(tmp_path):
    (path := tmp_path / "upper.py").write_text(
        "from carat_sim.toast import Proxy\nclass Upper(Proxy):\n"
        "    def write(self, region, offset, data): region.store(offset, data.upper())"
    )
    source = "#define TOAST_LOUD 9\nint main(void) { TOAST(LOUD) char *p = TOAST_NEW(LOUD, char, 1); *p = 'a'; return *p; }"
    simulator = run(
        source,
        {"toast.type.loud.space": 9, "toast.type.loud.proxy": f"{path}:Upper"},
        backend="toast",
    )
    assert simulator.status == ord("A")
    simulator.restore(simulator.snapshot())
    assert ("loud", "default", "1", "1", "0", "0", "0") in simulator.describe()[-1].rows
