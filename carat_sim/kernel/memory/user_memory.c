/* Guest memory as the C library sees it: each access is checked, and escapes stay right. */
#include "kernel/memory/user_memory.h"
#include "hardware/data_cache.h"
#include "hardware/library_memory.h"
#include "hardware/traffic.h"

enum { BULK_LINE = 64 };

/* Does something to one piece of an access, which is `done` bytes in. */
typedef void (*Visit)(Cpu *cpu, Piece piece, u64 done, void *job);

static void count_words(Cpu *cpu, u64 size) {
    cpu->library_words += size % 8 ? size / 8 + 1 : size / 8;
}

/* A core copies or fills a long range a line at a time, so those words have another price. */
void user_count_bulk(Cpu *cpu, u64 size, u64 ranges) {
    if (size >= BULK_LINE && !has_trapped(cpu) && !cpu->context->on_accelerator) {
        cpu->bulk_words += ranges * (size / 8);
        cpu->bulk_lines += ranges * ((size + BULK_LINE - 1) / BULK_LINE);
    }
}

static inline void touch(Cpu *cpu, u64 address, Piece piece, Access access) {
    cpu->library_pieces++;
    if (cpu->bus->caches && piece.length)
        caches_touch(cpu->bus->caches, piece.at, piece.length, access);
    if (cpu->bus->traffic) {
        traffic_use(cpu, piece.at, piece.length);
        traffic_visit(cpu, address, piece.length);
    }
}

/* Where a range is, if the back end does not translate. A guard may have checked it already. */
HOT static inline u64 reach_range(Cpu *cpu, u64 address, u64 size, Access access, bool is_guarded) {
    if (has_trapped(cpu) || !size)
        return 0;
    count_words(cpu, size);
    if (cpu->bus->uses_guards && !is_guarded)
        count_late_guard(cpu);
    if (!is_guarded || !is_physical(cpu, address, size))
        bus_guard(cpu, address, size, access, -(i64)access);
    if (!has_trapped(cpu))
        touch(cpu, address, (Piece){storage(address), size}, access);
    traffic_trace_words(cpu, address, size, access);
    return storage(address);
}

/* Ask first about a later page that the kernel would not map, so that a refusal finds nothing
 * written yet. A handler may put it right, and the call then starts again. */
static void ask_about_forbidden_page(Cpu *cpu, u64 address, u64 size) {
    RangeMap *regions = &memory_of(cpu, cpu->bus->domain)->regions;
    u64 step = cpu->memory.page;
    for (u64 page = round_up(address + 1, step); page - address < size; page += step) {
        if (ranges_greatest(regions, page, page + step) < WRITE) {
            if (ranges_greatest(regions, address, address + 1) == WRITE)
                bus_consult(cpu, page, 1, WRITE, -(i64)WRITE);
            bus_blame(cpu, address, size);
            return;
        }
    }
}

/* Under paging each piece is used at once, since a fault on the next may evict it. Otherwise all
 * of the range is checked before any of it is used, so that a call can start again. */
static void each_translated(Cpu *cpu, u64 address, u64 size, Access access, Visit visit,
                            void *job) {
    count_words(cpu, size);
    BUFFER(checked);
    if (!cpu->bus->page_fault)
        bus_pieces(cpu, address, size, access, -(i64)access, &checked);
    else if (access == WRITE)
        ask_about_forbidden_page(cpu, address, size);
    const Piece *next = (Piece *)checked.bytes;
    for (u64 done = 0; done < size && !has_trapped(cpu);) {
        Piece piece = checked.size
                          ? *next++
                          : bus_consult(cpu, address + done, size - done, access, -(i64)access);
        if (has_trapped(cpu)) {
            bus_blame(cpu, address, size);
        } else {
            touch(cpu, address + done, piece, access);
            visit(cpu, piece, done, job);
        }
        done += piece.length;
    }
    traffic_trace_words(cpu, address, size, access);
}

HOT static inline void each_checked(Cpu *cpu, u64 address, u64 size, Access access, bool is_guarded,
                                    Visit visit, void *job) {
    if (is_translated(cpu, address)) {
        each_translated(cpu, address, size, access, visit, job);
        return;
    }
    Piece whole = {reach_range(cpu, address, size, access, is_guarded), size};
    if (!has_trapped(cpu))
        visit(cpu, whole, 0, job);
}

APART static void each_for_library(Cpu *cpu, u64 address, u64 size, Access access, Visit visit,
                                   void *job) {
    Piece whole = {0, size};
    if (address >= LIBRARY_START) {
        whole.at = library_place(cpu, address, size, access);
    } else if (library_range_covers(cpu, address, size, access)) {
        whole.at = library_range_extend(cpu, address, size, access);
    } else {
        each_checked(cpu, address, size, access, false, visit, job);
        library_range_begin(cpu, address, size, access);
        return;
    }
    if (!has_trapped(cpu))
        visit(cpu, whole, 0, job);
}

HOT static inline void each_piece(Cpu *cpu, u64 address, u64 size, Access access, bool is_guarded,
                                  Visit visit, void *job) {
    if (has_trapped(cpu) || !size)
        return;
    if (is_in_library(cpu->context))
        each_for_library(cpu, address, size, access, visit, job);
    else
        each_checked(cpu, address, size, access, is_guarded, visit, job);
}

static void note_piece(Cpu *cpu, Piece piece, u64 done, void *first) {
    if (!done)
        *(Piece *)first = piece;
}

/* Check a range now, so that a later access to it cannot trap. Returns its first piece. */
Piece user_probe(Cpu *cpu, u64 address, u64 size, Access access) {
    Piece first = {0};
    each_piece(cpu, address, size, access, false, note_piece, &first);
    return first;
}

static void read_piece(Cpu *cpu, Piece piece, u64 done, void *bytes) {
    escapes_expose(cpu, piece.at, piece.length);
    if (bytes)
        memcpy(buffer_extend(cpu->state, bytes, piece.length), cpu->memory.data + piece.at,
               piece.length);
}

/* `bytes` is NULL if the caller has looked at them already. */
void user_read(Cpu *cpu, u64 address, u64 size, Buffer *bytes) {
    each_piece(cpu, address, size, READ, false, read_piece, bytes);
}

static void load_piece(Cpu *cpu, Piece piece, u64 done, void *target) {
    escapes_expose(cpu, piece.at, piece.length);
    memcpy((u8 *)target + done, cpu->memory.data + piece.at, piece.length);
}

/* The same, for a value whose size is known to be small. */
HOT void user_load(Cpu *cpu, u64 address, void *target, u64 size) {
    each_piece(cpu, address, size, READ, false, load_piece, target);
}

static void write_piece(Cpu *cpu, Piece piece, u64 done, void *bytes) {
    escapes_clobber(cpu, piece.at, piece.length);
    memory_will_write(&cpu->memory, piece.at, piece.length);
    memcpy(cpu->memory.data + piece.at, (u8 *)bytes + done, piece.length);
}

void user_write(Cpu *cpu, u64 address, const u8 *bytes, u64 size) {
    each_piece(cpu, address, size, WRITE, false, write_piece, (void *)bytes);
}

void user_write_int(Cpu *cpu, u64 address, u64 bits, u64 size) {
    user_write(cpu, address, (u8 *)&bits, size);
}

/* A pointer that lies in two places can be kept only as a number. */
void user_write_pointer(Cpu *cpu, u64 address, u64 bits, Identity identity, bool is_tracked) {
    Piece piece = user_probe(cpu, address, sizeof bits, WRITE);
    if (has_trapped(cpu))
        return;
    if (piece.length == sizeof bits) {
        write_word(cpu, piece.at, bits, identity, is_tracked);
        return;
    }
    observe_split(cpu, identity);
    user_write_int(cpu, address, bits, sizeof bits);
}

static void fill_piece(Cpu *cpu, Piece piece, u64 done, void *byte) {
    escapes_clobber(cpu, piece.at, piece.length);
    memory_fill(&cpu->memory, piece.at, piece.length, *(u8 *)byte);
}

void user_fill(Cpu *cpu, u64 address, u8 byte, u64 size, bool is_guarded) {
    each_piece(cpu, address, size, WRITE, is_guarded, fill_piece, &byte);
    user_count_bulk(cpu, address < LIBRARY_START && !is_in_library(cpu->context) ? size : 0, 1);
}

/* A copy on its way between two ranges that may each lie in many pieces. */
typedef struct {
    Buffer *bytes, *held;
    u64 delivered; /* of the held escapes */
} Copy;

static void pack_piece(Cpu *cpu, Piece piece, u64 done, void *job) {
    Copy *copy = job;
    escapes_hold(cpu, piece.at, piece.length, done, copy->held);
    void *bytes = buffer_extend(cpu->state, copy->bytes, piece.length);
    memcpy(bytes, cpu->memory.data + piece.at, piece.length);
}

static void unpack_piece(Cpu *cpu, Piece piece, u64 done, void *job) {
    Copy *copy = job;
    write_piece(cpu, piece, done, copy->bytes->bytes);
    const Escape *held = (Escape *)copy->held->bytes;
    u64 count = copy->held->size / sizeof *held;
    while (copy->delivered < count && held[copy->delivered].slot < done + piece.length) {
        Escape escape = held[copy->delivered++];
        if (escape.slot + 8 <= done + piece.length)
            escapes_carry(cpu, piece.at + escape.slot - done, escape);
        else
            observe_split(cpu, escape.pointer.identity);
    }
}

/* What goes into one of the library's buffers, or comes out, is only bytes. */
APART static void copy_for_library(Cpu *cpu, u64 target, u64 source, u64 size) {
    if (min(target, source) >= LIBRARY_START) {
        u64 from = library_place(cpu, source, size, READ);
        u64 to = library_place(cpu, target, size, WRITE);
        if (!has_trapped(cpu))
            escapes_copy(cpu, to, from, size);
        return;
    }
    BUFFER(bytes);
    user_read(cpu, source, size, &bytes);
    user_write(cpu, target, bytes.bytes, size);
}

void user_copy(Cpu *cpu, u64 target, u64 source, u64 size, bool is_guarded) {
    if (is_library_address(cpu, max(target, source))) {
        copy_for_library(cpu, target, source, size);
        return;
    }
    if (!is_translated(cpu, target) && !is_translated(cpu, source)) {
        u64 from = reach_range(cpu, source, size, READ, is_guarded);
        u64 to = reach_range(cpu, target, size, WRITE, is_guarded);
        if (!has_trapped(cpu))
            escapes_copy(cpu, to, from, size);
        user_count_bulk(cpu, size, 2);
        return;
    }
    BUFFER(bytes);
    BUFFER(held);
    Copy copy = {&bytes, &held};
    each_piece(cpu, source, size, READ, false, pack_piece, &copy);
    each_piece(cpu, target, size, WRITE, false, unpack_piece, &copy);
    user_count_bulk(cpu, size, 2);
}

/* realloc's copy. Unless pages can fault it is unchecked, so the old block may be swapped out. */
void user_take_over(Cpu *cpu, u64 target, u64 source, u64 size) {
    if (cpu->bus->page_fault) {
        user_copy(cpu, target, source, size, false);
        return;
    }
    count_words(cpu, size);
    count_words(cpu, size);
    user_count_bulk(cpu, size, 2);
    touch(cpu, source, (Piece){storage(source), size}, READ);
    touch(cpu, target, (Piece){target, size}, WRITE);
    traffic_trace_words(cpu, source, size, READ);
    traffic_trace_words(cpu, target, size, WRITE);
    escapes_copy(cpu, target, storage(source), size);
}

/* The rest only look, to learn how long an access is. Their callers then make it. */

bool user_may_look(Cpu *cpu, u64 address, u64 limit) {
    u64 end = cpu->bus->translates ? SWAPPED : cpu->memory.size;
    if (is_library_address(cpu, address) || is_synonym(address))
        return true;
    if (limit && address >= end && !ranges_at(&cpu->bus->in_swap, address))
        bus_deny(cpu, address, 1, READ, "it is past the end of physical memory");
    return !has_trapped(cpu);
}

HostBytes user_look(Cpu *cpu, u64 address) {
    static const u8 zeros[64];
    Piece piece = space_view(cpu, cpu->context->process, address);
    if (piece.at == NOWHERE)
        return (HostBytes){zeros, min(piece.length, sizeof zeros)};
    return (HostBytes){cpu->memory.data + piece.at, piece.length};
}

/* How many bytes come before `stop`, at most `limit`. No search goes on past all of memory. */
u64 user_span(Cpu *cpu, u64 address, u8 stop, u64 limit) {
    if (!user_may_look(cpu, address, limit))
        return 0;
    limit = min(limit, cpu->memory.total + PAGE);
    for (u64 done = 0; done < limit;) {
        HostBytes ahead = user_look(cpu, address + done);
        u64 length = min(ahead.length, limit - done);
        const u8 *found = memchr(ahead.bytes, stop, length);
        if (found)
            return done + (found - ahead.bytes);
        done += length;
    }
    return limit;
}
