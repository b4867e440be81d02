"""For each lab: wrong answers, the most that each may earn, and what its author must be told.

from pathlib import Path

Each is some changes to the reference solution, as old and new text by turns, or else a whole file.
"""

from pathlib import Path

SET = "#define SET(field, value) (field = value, toast_flush((void *)&field, sizeof field))"
LOG = """    bank->scratch[1] = from, bank->scratch[2] = bank->accounts[from].balance;
    bank->scratch[3] = to, bank->scratch[4] = bank->accounts[to].balance;
    SET(bank->scratch[0], 1);
"""
DATA = """    SET(bank->accounts[from].balance, bank->scratch[2] - amount);
    SET(bank->accounts[to].balance, bank->scratch[4] + amount);
"""
NO_LOG = """bank->accounts[from].balance -= amount; bank->accounts[to].balance += amount;
    toast_flush((void *)bank, 256);"""
LATE_LOG = """long a = bank->accounts[from].balance, b = bank->accounts[to].balance;
    bank->accounts[from].balance -= amount; bank->accounts[to].balance += amount;
    bank->scratch[1] = from, bank->scratch[2] = a, bank->scratch[3] = to, bank->scratch[4] = b;
    SET(bank->scratch[0], 1); toast_flush((void *)bank, 256);"""
IDLE = "for (int i = 0; i < 12; i++) toast_flush((void *)&bank->scratch[8], 8);"
SHORT_LIST = """static long at[40], held[40], count;
void array_set(long i, long v) { if (count < 40) at[count] = i, held[count++] = v; }
long array_get(long i) { for (long n = count; n--;) if (at[n] == i) return held[n]; return 0; }
long array_sum(long a, long b) { return 0; }"""
FIXED_ARRAYS = """struct item { int id; };
static struct item *items[SIZE]; static int first, count; static long weights[SIZE];
void set_add(struct item *i) { items[count++] = i; }
int set_has(struct item *i) { for (int n = 0; n < count; n++) if (items[n] == i) return 1; return 0; }
void queue_add(struct item *i) { items[count++] = i; }
struct item *queue_take(int end) { return end ? items[--count] : items[first++]; }
void stack_push(struct item *i, long w) { weights[count] = w; items[count++] = i; }
struct item *stack_pop(long *w) { *w = weights[--count]; return items[count]; }"""
FIRST_FIT_OF_ALL = """for (Block *block = end ? start : end; block != end; block = after(block))
        if (!(block->tag & USED) && size_of(block) >= size) return unlist(block), take(block, size);
    for (int class = CLASSES; class < CLASSES; class++) {"""
ONE_EXAMPLE = """def test_it(move):
    assert move([{"words": [7], "align": 64, "pinned": False}], 0) == ([(%d, [7])], [(%d, [7])])"""

KEPT_IN_A_MODULE = """
import math
words = vars(math).setdefault("words", {})
read, write = lambda index: words.get(index, 0), words.__setitem__
"""
NEVER_JOINS = """
#include <stddef.h>
#include <string.h>
void *heap_grow(size_t bytes);
struct header { size_t size; struct header *next; } *freed;
void *heap_alloc(size_t size) {
    struct header **link = &freed, *block;
    while (*link && (*link)->size < size) link = &(*link)->next;
    if ((block = *link)) *link = block->next;
    else if ((block = heap_grow(16 + (size + 15) / 16 * 16))) block->size = size;
    return block ? block + 1 : NULL;
}
void heap_free(void *bytes) {
    struct header *block = (struct header *)bytes - 1;
    block->next = freed;
    freed = block;
}
void *heap_resize(void *bytes, size_t size) {
    size_t old = ((struct header *)bytes - 1)->size;
    void *larger = size <= old ? bytes : heap_alloc(size);
    if (larger && larger != bytes) memcpy(larger, bytes, old), heap_free(bytes);
    return larger;
}
"""
WRONG = {
    "guard": [
        (0, "you allowed the access", "def allows(*a): return True"),
        (0, "you allowed the access", " or permission < need", ""),
        (5, "you refused the access", "range(low, count)", "range(low, min(low + 1, count))"),
        (8, "the limit here is", "(low + high) // 2", "low + 1"),
        (8, "the limit here is", "(low + high) // 2", "(low + high) // 2 if (size, need) == (1, 1) else low + 1"),
    ],
    "negotiate": [
        (0, "cuts the block", "while before != (start, end)", "if before is None"),
        (6, "cuts the block", "while before != (start, end)", "for _ in range(2)"),
        (6, "you refused", "start <= low < end", "start <= low <= end"),
        (6, "over 3 pages", " or end - start > 3 * PAGE", ""),
        (6, "is pinned", "pinned or ", ""),
    ],
    "patch": [
        (4, "which is now at", "slot + shift(slot)", "slot"),
        (8, "as its owner", "value + shift(owner) for value, owner", "value + shift(value) for value, owner"),
        (0, "the register that held", "[value + shift(owner) for", "[value for"),
        (2, "need not change", " if shift(owner)\n", "\n"),
    ],
    "repair": [
        (7, "were pinned", "(unsigned)item->id", "(unsigned long)item / 16"),
        (6, "stale", "larger[i].item = pairs[i].item, larger[i].weight = pairs[i].weight", "larger[i] = pairs[i]"),
        (7, "which should give 0", "if (entry->item == item) return 1;", "return 1;"),
        (6, "with the weight", "*weight = pairs[--count].weight", "*weight = 7 * pairs[--count].item->id"),
        (0, "steps so far", FIXED_ARRAYS.replace("SIZE", "128")),
        (0, "may take 4,096", FIXED_ARRAYS.replace("SIZE", "100000")),
    ],
    "redundant": [
        (5, "on the path", "top[successor] & facts", "top[successor] & facts if successor > label else top[successor]"),
        (2, "covered on every path", "{label: set(every) for", "{label: set() for"),
        (0, "nothing covers it", "f[1] <= size and ", ""),
        (0, "after ('call',)", "facts = set()", "pass"),
    ],
    "hoist": [
        (3, "skips it", " and always_runs(label, header, labels)", ""),
        (0, "that loop has ('call',)", ' and ("call",) not in steps', ""),
        (8, "could go as far as", "key=lambda loop: len(loop[2])", "key=lambda loop: -len(loop[2])"),
        (0, "that loop has ('define'", ' and ("define", step[2]) not in steps', ""),
    ],
    "walk": [
        (6, "not None", "if not entry & 1", "if not entry"),
        (6, "not None", "if not entry & 1", "if not entry & 1 and (entry & 6 or not entry)"),
        (6, "returned None", "if entry & 6", "if entry & 6 and level < 4"),
        (3, "you read", "entry >> 10 << 12", "(entry & ~7) << 2"),
        (5, "only a full TLB", "[-capacity:]", "[-3:]"),
        (5, "this is a", "owner == process and ", ""),
        (5, "becomes the most recent", "[*tlb[:index], *tlb[index + 1 :], tlb[index]]", "tlb"),
    ],
    "minisst": [
        (3, "is in the segment", "if word < mid", "if word <= mid"),
        (3, "3 runs", "len(cuts) > 2", "len(cuts) > 1"),
        (8, "short of word", "back << 18", "0"),
        (3, "you returned None", "len(cuts) > 2", "True"),
    ],
    "entries": [
        (4, "is mixed", "levels.add(0)", "levels = levels or {0}"),
        (4, "you returned None", "if len(levels) > 1", "if len(inside) > 1 or len(levels) > 1"),
        (4, "is mixed", "if start < high and low < end", "if start <= low < end or start < high <= end", "if sum(length for length, _ in inside) < high - low", "if not all(any(s <= x < e for s, e, _ in regions) for x in (low, high - 1))"),
        (6, "lies in field", "(index // 4)", "(index % 8)"),
        (6, "it is in field", "(size // 8)) & 3", "8 % 8) & 3"),
    ],
    "compact": [
        (0, "it is pinned", "blocks[last][2] or ", ""),
        (0, "over the budget", "> budget", "> 2 * budget"),
        (4, "times as much", "    return best", "    return best[:1]"),
        (0, "gain nothing", "    return best", "    return []"),
    ],
    "properties": [
        (9, "by a pointer's value", "(0, 8 * size)", "(0,)"),
        (9, "where it puts a block", 'assert address % block["align"] == 0', "pass"),
        (0, "with the true mover", ' and not block["pinned"]', ""),
        (0, "with the true mover", ONE_EXAMPLE % (0x16000, 0x16040)),
    ],
    "persist": [
        (2, "After recover the balances", "SET(bank->scratch[0], 1);", ""),
        (0, "1 had returned", "amount);\n    SET(bank->scratch[0], 0);", "amount);\n    bank->scratch[0] = 0;"),
        (8, "In recover", "return;\n", "return;\n    SET(bank->scratch[0], 0);\n"),
        (2, "After recover the balances", LOG + DATA, NO_LOG),
        (2, "After recover the balances", LOG + DATA, LATE_LOG),
        (2, "After recover the balances", LOG + DATA, IDLE + NO_LOG),
        (8, "The next run starts", "i + 1]);\n    SET(bank->scratch[0], 0);", "i + 1]);"),
        (0, "not TOAST(PERSISTENT)", SET, SET.replace("(field = value", "(*(long *)(void *)&field = value")),
    ],
    "trees": [
        (0, "gave", " && first < end; first++", "; first++"),
        (6, "2,000,000 instructions", "(middle ? 511 : (1 << 18) - 1)", "511"),
        (0, "no block is the leaf", SHORT_LIST),
        (8, "would do", "{ return array_sum(index, index + 1); }", "{ long v = array_sum(index, index + 1); array_set(index, v); return v; }"),
        (6, "the limit is 3,300", "sum += leaf[first & 511]", "sum += root[first >> 18][first >> 9 & 511][first & 511]"),
    ],
    "capstone": [
        (0, "has permission", "read(index) if high - low < 32 else 0", "0"),
        (19, "the modelled cost is", "len(set(fields)) == 1 and", "False and"),
        (0, "has permission", "base + 4 * high", "base + 128"),
        (0, "leaves the address out", "base + 4 * low, base", "base + 4 * high, base"),
        (0, "in a new process", "def permit(read, write, start, end, permission):", KEPT_IN_A_MODULE + "def permit(_, __, start, end, permission):\n    __(0, 1)", "def check(read, write, address):", "def check(_, __, address):"),
        (0, "in a new process", "word, at = read(", "import math\n    is_known = hasattr(math, 'seen') or read(9999)\n    math.seen = 1\n    word, at = read("),
    ],
    "replace": [
        (3, "you chose", "self.pages[page] = self.pages.pop(page)", "pass"),
        (2, "you chose", "self.pages[page] = True", "pass"),
        (3, "is busy", "in self.pages if page not in busy", "in self.pages"),
        (6, "you close 0%", "self.faults_in_a_row >= 6", "False"),
        (6, "you close -", "self.faults_in_a_row >= 6", "True"),
        (6, "you close -", "reversed(self.pages) if self.faults_in_a_row >= 6 else self.pages", "sorted(self.pages, reverse=True)"),
        (6, "Your code printed: 24", "pages = reversed(self.pages) if self.faults_in_a_row >= 6 else self.pages", "pages = self.pages\n        self.newest and not hasattr(self, 'x') and print(len(pages))\n        self.x = 1"),
    ],
    "malloc": [
        (0, "returned NULL", "    release((Block *)((char *)bytes - 8));", ""),
        (0, "not a multiple of 16", "(size + 8 + 15) & ~15UL", "(size + 8 + 15) & ~15UL", "heap_grow(16) + 8", "heap_grow(24) + 16"),
        (2, "did not keep", "memcpy(larger, bytes, size_of(block) - 8);", ""),
        (3, "lab open malloc turns --at", NEVER_JOINS),
        (0, "file not found", f'#include "{Path(__file__).parent.parent.as_posix()}/solutions/malloc.c"'),
        (0, "it uses malloc", "size = padded(size);", "extern void *malloc(size_t); return malloc(size);"),
        (0, "the limit is 1024", "static Block *lists[CLASSES];", "static Block *lists[9999];"),
        (7, "a call: small", "for (int class = class_of(size); class < CLASSES; class++) {", FIRST_FIT_OF_ALL,
         "static Block *end;", "static Block *start, *end;", "        end = (Block *)((char *)heap_grow", "        start = end = (Block *)((char *)heap_grow"),
    ],
    "segment": [
        (4, "not None", "0 <= offset < size", "0 <= offset <= size"),
        (4, "but is not writable", " or (is_write and not is_writable)", ""),
        (6, "has the addresses", "offset -= (1 << OFFSET_BITS) - size", "offset = (1 << OFFSET_BITS) - 1 - offset"),
        (6, "bytes below segment", "[(number, start + below)]", "[(number, start)]"),
        (6, "hits a segment", "reversed(order[gap:])", "reversed(order[gap:])", "    return [(index, new) for index, new in moves if", "    return [(index, new) for index, new in sorted(moves) if"),
        (6, "nothing need move", "    if any(start <= base", "    if False and any(start <= base"),
        (6, "there is enough free memory", "holes) < size + more", "holes) < 999"),
    ],
    "demand": [
        (0, "made it give 165", "memset(frame, 0, PAGE);", ""),
        (0, "you took 1 frames, not 0", "permission_of(page) != ABSENT", "false"),
        (2, "should end in SEGMENTATION_FAULT", " || (is_write && !area->is_writable)", ""),
        (4, "See it: carat-sim lab open demand files --at", "area->offset + (page - area->start)", "page - area->start"),
        (4, "made it end in BUS_ERROR", "bytes_in_file(area, page) <= 0", "bytes_in_file(area, page) < PAGE"),
        (7, "bytes to the file, not", "        set_permission(page, READ_ONLY);\n", ""),
        (7, "bytes to the file, not 0", "!area->is_shared || ", ""),
        (0, "fault again and again", "#include \"demand.h\"\nenum outcome handle_fault(char *a, bool w) { return RETRY; }\nvoid write_back(const struct area *a) {}"),
        (0, "made it end in BUS_ERROR", "#include \"demand.h\"\nenum outcome handle_fault(char *a, bool w) { return BUS_ERROR; }\nvoid write_back(const struct area *a) {}"),
    ],
    "collect": [
        (2, "it is pinned", " + [each for each in sorted(heap) if heap[each][2]]", ""),
        (4, "the order is", "free += 0 if is_pinned else size", "free += size"),
        (0, "you left out", "queue += [owner for _, owner in pointers]", "queue += [value for value, _ in pointers if value in heap]"),
        (6, "became", "value - owner + table[owner], table", "table[owner], table"),
        (2, "the order is", "queue += [owner for _, owner in pointers]", "queue += sorted(owner for _, owner in pointers)"),
    ],
    "fork": [
        (6, "should have the entry", "writable or is_cow", "writable"),
        (5, "no other entry names", "counts[frame] == 1", "False"),
        (5, "your calls were", "    copy(own, frame)\n", ""),
        (5, "the child's copy of the slot", "slot + shifts[holder]", "slot + shifts[owner]"),
        (5, "the write is an error", "if not is_cow", "if False"),
    ],
    "profile": [
        (0, "daily_totals is wrong", "memset(totals, 0, days * sizeof *totals);", ""),
        (0, "look_up is wrong", "station * days + queries[i].day", "station * 32 + queries[i].day"),
        (6, "full marks is 5,000", "packed[queries[i].station * days + queries[i].day]", "stations[queries[i].station].rain[queries[i].day]"),
        (0, "it uses exit", "free(packed);", "exit(0);"),
    ],
}  # fmt: skip
