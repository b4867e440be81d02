"""Break each mechanism on purpose, in a copy of the source, and see a test fail."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MODELS, COUNTS, TIERS = "test_mechanisms.py", "test_exact_counts.py", "test_engines.py"
KERNEL = "test_kernel_promises.py"
MUTATIONS = [
    ("hardware/translation/mmus.c", "shoot_down_in(&bus->mmus->all[core], domain, start, end);", ";", MODELS),
    ("hardware/translation/mmus.c", "close_pages(&bus->open, start, end);", "", MODELS),
    ("hardware/translation/radix.c", "            page_table_uncache(table, slot);\n            table->was", "            table->was", COUNTS),
    ("hardware/translation/page_table.c", "!is_leaf || walker->keeps_leaves", "true", MODELS),
    ("hardware/caches.h", "cache->policy == LRU", "false", MODELS),
    ("schemes/mondrian/mondrian.c", "plb_flush(&mondrian->cores[number].plb, domain, change.start, change.end);", "", MODELS),
    ("schemes/mondrian/mondrian.c", "*sidecar = *segment;", ";", MODELS),
    ("schemes/mondrian/multilevel.c", "? 2 * owns : 0", "? 0 : 0", "test_worked_examples.py"),
    ("schemes/dvm/validation.c", "!mapping.permission || mapping.shift", "false", MODELS),
    ("schemes/carat/fast_path.c", "access == READ || region->value == WRITE", "true", MODELS),
    ("schemes/carat/guards.c", "bit_length(carat->regions->count)", "1", COUNTS),
    ("schemes/toast/mmu.c", "if (rights < access)", "if (false)", MODELS),
    ("kernel/memory/extents.c", "if (joins_below && joins_above) {", "if (false) {", MODELS),
    ("kernel/memory/user_memory.c", "WRITE, is_guarded);\n        if (!has_trapped(cpu))\n            escapes_copy(cpu, to, from, size);", "WRITE, is_guarded);\n        if (!has_trapped(cpu))\n            memmove(cpu->memory.data + to, cpu->memory.data + from, size);", "test_generated_programs.py"),
    ("runtime/checker.c", "!allocation || allocation->is_freed", "!allocation", "test_checker.py"),
    ("runtime/allocations.c", "target->escapes -= counts;", "", MODELS),
    ("runtime/provenance.c", "return pinned ? pinned->identity : identity;", "return identity;", "test_numbers.py"),
    ("machine/native/function.py", "out.spill(pc if is_import else pc + 1)", "pass", TIERS),
    ("kernel/moves/mover.py", "c.escapes_patch_library, agreed.start, agreed.end", "c.escapes_patch_library, 0, 0", "test_shared_library.py"),
    ("kernel/memory/library_memory.py", "twin_of(pointer)", "pointer", "test_shared_library.py"),
    ("machine/interpreter/linkage.py", "run.context.raw.may_call_library = False", "pass", "test_shared_library.py"),
    ("machine/native/function.py", "out.path.uncounted.instructions + 1", "1", TIERS),
    ("machine/native/fast_accesses.py", "{c.EVERY_ESCAPE}", "0", "test_fast_paths.py"),
    ("reports/timing.py", 'late_faults) * cost(', 'late_faults) * 2 * cost(', COUNTS),
    ("reports/timing.py", '("l2", "l3")', '("l2",)', "test_timing.py"),
    ("reports/timing.py", 'cost("cost.swap_page") // PAGE', 'cost("cost.swap_page")', COUNTS),
    ("reports/timing.py", "uses_guards or has_patched", "uses_guards", "test_timing.py"),
    ("schemes/mondrian/supervisor.c", "left.end == old_end ?", "true ?", "test_worked_examples.py"),
    ("kernel/memory/prices.py", "-(-size // _LINE)", "(size // _LINE)", COUNTS),
    ("kernel/moves/mover.py", "agreed.count + len(agreed.straddlers)", "agreed.count", COUNTS),
    ("machine/native/varargs.py", "word.bits, word.identity, is_tracked", "word.bits, 0, is_tracked", TIERS),
    ("kernel/memory/paged.py", "self._publish(owner, start, end)", "pass", KERNEL),
    ("kernel/memory/paged.py", "for pages in (self._common, *self._own.values()):", "for pages in (self._common,):", KERNEL),
    ("kernel/moves/mover.py", "self._space.permit(guest, agreed.start, agreed.end, Access.NONE)", "pass", KERNEL),
    ("kernel/files/pipes.py", "size <= PIPE_BUF", "size < PIPE_BUF", KERNEL),
    ("kernel/memory/paged.py", "self._wipe(frame, size)", "pass", KERNEL),
    ("kernel/memory/paged.py", "self._sharers.greatest(source, source + self.page)", "0", KERNEL),
    ("kernel/memory/paged.py", "free.release(at, at + size)", "free is self._swap or free.release(at, at + size)", KERNEL),
    ("kernel/moves/mover.py", "space.swapped_permissions[first.identity] = permissions", "space.swapped_permissions[first.identity] = [(*each[:3], Access.WRITE) for each in permissions]", KERNEL),
    ("kernel/process/delivery.py", "thread.mask | action.mask | own", "thread.mask | action.mask", KERNEL),
    ("kernel/process/signals.py", "number >= sig.FIRST_REAL_TIME or", "True or", KERNEL),
    ("kernel/process/scheduler.c", "space_note_run(cpu, chosen);", "", "test_idle_threads.py"),
    ("kernel/moves/phases.py", "if self._bill_before and self.finished:", "if False:", "test_move_costs.py"),
    ("runtime/escapes.c", "if (cpu->pins->watches_sharing)", "if (false)", "test_fork_pointers.py"),
    ("kernel/memory/synonyms.c", "address).value < access", "address).value < READ", "test_synonyms.py"),
    ("kernel/process/waiting.c", "synonym_meaning(cpu, cpu->bus->domain, lock)", "lock", "test_synonyms.py"),
]  # fmt: skip


@pytest.mark.parametrize("path, old, new, tests", MUTATIONS)
def test_each_mutation_still_applies(path, old, new, tests):
    assert (ROOT / "carat_sim" / path).read_text().count(old) == 1


@pytest.mark.sweep
@pytest.mark.parametrize("path, old, new, tests", MUTATIONS, ids=[each[0] for each in MUTATIONS])
def test_a_test_notices(path, old, new, tests, tmp_path):
    for folder in ("carat_sim", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    broken = tmp_path / "carat_sim" / path
    broken.write_text(broken.read_text().replace(old, new))
    command = [sys.executable, "-m", "pytest", "-xq", "-m", "not sweep and not browser"]
    command += (f"tests/{each}" for each in tests.split())
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "1 failed" in done.stdout and "did not compile" not in done.stdout, done.stdout[-2000:]
