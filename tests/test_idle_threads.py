"""A move looks only at the threads that have run lately, and those listed under what moves."""

import pytest

from carat_sim.kernel.memory.registers import Registers
from carat_sim.runtime.escapes import EscapeMap
from tests.support import load_file, run

# Each thread waits through many moves, and then gets a new pointer between two of them.
TURNS = """void *work(void *unused) {
    for (;;) { volatile int *own = malloc(4); *own = 1; ++*own; free((void *)own); }
}
int main(void) {
    pthread_t thread;
    for (int i = 0; i < 20; i++) pthread_create(&thread, 0, work, 0);
    pthread_join(thread, 0);
}"""
SLEEPERS = """pthread_barrier_t gate;
void *sleeper(void *unused) { pthread_barrier_wait(&gate); return 0; }
int main(int count, char **words) {
    pthread_t thread;
    pthread_barrier_init(&gate, 0, atoi(words[1]) + 1);
    for (int i = atoi(words[1]); i; i--)
        if (pthread_create(&thread, 0, sleeper, 0)) return 1;
}"""


@pytest.mark.parametrize("engine", ["interpreter", "native"])
@pytest.mark.parametrize("name", ["takes turns", "uthreads", "fork"])
def test_it_finds_what_a_look_at_every_context_does(name, engine, monkeypatch):
    quick, compared = Registers.find, []

    def find(self, *move):
        found = quick(self, *move)
        everywhere = (self._escapes.find_registers(each, *move) for each in self._serials)
        assert found == [patch for patches in everywhere for patch in patches]
        compared.append(len(self._idle))
        return found

    monkeypatch.setattr(Registers, "find", find)
    program = TURNS if name == "takes turns" else load_file(f"example:{name}")
    settings = {"machine.engine": engine, "kernel.quantum": 4}
    simulator = run(program, settings, move_every=11, max_steps=4000)
    assert {each.kind for each in simulator.faults} <= {"steps"}
    assert max(compared) > 0


def test_swapping_looks_at_no_more_contexts_a_move_as_threads_grow(monkeypatch):
    plain, looks = EscapeMap.find_registers, []
    monkeypatch.setattr(EscapeMap, "find_registers", lambda *a: looks.append(1) or plain(*a))
    each_move = []
    for threads, memory in ((100, "1M"), (400, "4M")):
        looks.clear()
        simulator = run(SLEEPERS, args=[str(threads)], memory=memory)
        assert simulator.status == 0
        each_move.append(len(looks) / simulator.stats()["swap"]["outs"])
    assert each_move[1] < 1.5 * each_move[0]
