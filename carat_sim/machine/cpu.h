/* The processor's state. The interpreter and native code work on these very structs. */
#pragma once
#include "machine/memory.h"
#include "machine/state.h"

/* A global, or a stack. `address` points into the allocation table, so it follows every move. */
typedef struct {
    const u64 *address;
    Identity identity;
} Symbol;

enum {
    RETURNS_SLOWLY = 1, /* only the interpreter can give its caller the result */
    INTERRUPTED = 2,    /* the next frame is a signal handler's, which it did not call */
    SPILLED = 4,        /* its callers' pointers are on the stack, and they have not run since */
};

/* One call of a function. Its registers follow it, a 64-bit word at a time. Below the newest
 * frame, `pc` is a call that has not yet returned, unless the frame was interrupted. */
typedef struct {
    u32 routine;
    u32 pc;
    u32 caller; /* how many bytes back its caller's frame is, or 0 */
    u16 flags;
    u16 library_sp; /* in a frame of the shared library: as `sp`, for the library's own stack */
    u64 sp;         /* the bytes of stack in use: a depth, so it stays right when the stack moves */
} Frame;

struct Cpu;
struct Routine;

/* Native code for a function. Returns the instructions that are left, or a negative Exit. */
typedef i64 (*Entry)(struct Cpu *cpu, Frame *frame, i64 left, const struct Routine *self);

/* A call that a longjmp may make return again. These give words of its frame. */
typedef struct {
    u32 pc;
    u32 result;    /* 0 ends a list */
    u32 *verdicts; /* which must be cleared; 0 ends them */
} Comeback;

/* A `catch`, or a `throw(...)` whose selector is negative. */
typedef struct {
    i64 selector;
    i64 type; /* the place of its type_info among the globals, or negative if it has none */
} Clause;

/* Where an exception lands, if it comes out of a call. */
typedef struct {
    bool has_cleanup;
    u32 count;
    const Clause *clauses;
} LandingPad;

/* An exception that has been thrown, and is on its way to a handler. */
typedef struct {
    i64 depth; /* of the handler's frame, or negative if there is none */
    i64 selector;
} Unwinding;

typedef struct Routine {
    Entry fast;     /* tests its budget once for a long stretch */
    Entry stepwise; /* tests it at every instruction, and can start at any */
    u64 *links;     /* where this program has what the code names: see native/links.py */
    u64 number;
    u8 family;        /* of `new` or `delete`, for the checker: see marks.h */
    bool is_draft;    /* whether `fast` is one */
    u64 signature;    /* a hash, or 0 if only the interpreter can call it */
    u64 stack_size;   /* of its guest frame */
    u64 reach;        /* the bytes of its Frame, and of the largest that it begins for a callee */
    u32 **stack_maps; /* by 2 * pc + is_calling: a count, and where each live pointer is */
    u64 *probes;      /* by pc: a debugger wants to hear of a frame that is no deeper than this */
    const struct Routine *definition; /* of a declared function, if the shared library has it */
    LandingPad **pads;                /* by pc, once it has been decoded, if it has any */
    Comeback *comebacks;              /* once it has been decoded, if it calls setjmp */
} Routine;

/* A program's code. The address of a function is `start + ENTRY_SIZE * its number`. */
typedef struct {
    Routine *routines;
    u64 count;
    u64 total; /* with the shared library's, which come next */
    u64 start;
    u64 trace_depth; /* how many frames to remember of where a block was made or freed */
    u8 **ledgers;    /* of a profile */
} Image;

/* A stack is one block, or a chain of them. A depth counts bytes down from the top of the first. */
typedef struct StackBlock {
    Symbol block;
    u64 origin; /* how far above the block's start depth 0 would be */
    u64 base;   /* the depth of its highest address */
    u64 room;   /* the depth of its lowest */
    i64 floor;  /* what is no deeper than this lies in earlier blocks */
    struct StackBlock *earlier;
    bool is_borrowed; /* the program gave it, to makecontext or sigaltstack */
} StackBlock;

/* Where in Memory a process's addresses from LIBRARY_START on are. See `library_memory.h`. */
typedef struct {
    u64 at, size;
} LibraryMemory;

enum { MOST_TAINTED_ARGUMENTS = 8 };

/* For the checker: the taints that are on their way between two frames. */
typedef struct {
    u64 which, depth;
    u64 taints[MOST_TAINTED_ARGUMENTS];
    u64 result;
} Passed;

/* A thread of control: a chain of frames, and what they can see. */
typedef struct {
    Frame *top; /* NULL if there are no frames */
    u8 *frames;
    u64 capacity;
    StackBlock stack; /* the newest */
    Symbol *globals;
    Symbol *thread_locals;
    Image *image;
    u32 process;
    u32 thread;
    u32 key;        /* what a jmp_buf calls it */
    u32 last_local; /* the tag of the newest that lives */
    bool on_accelerator;
    bool needs_kernel; /* before it runs again: a signal may be due */
    struct Library *library;
    LibraryMemory *library_memory;
    u64 library_stack;     /* the address of its top */
    bool may_call_library; /* it has that stack, and none of its frames is using it */
    Unwinding *unwindings; /* a destructor that one runs may throw another */
    u64 unwinding_count, unwindings_capacity;
    Value exception; /* a handle to the one that has just landed */
    u32 selector;
    Passed passed;
    struct Waiter *waiter; /* NULL unless it is waiting */
    struct Ticket *ticket; /* its place in line at a condition variable or a barrier */
} Context;

typedef struct {
    u64 instructions, loads, stores, guards, tracking, calls;
} Counts;

/* What native code has executed, but has not yet added to the counts. */
typedef struct {
    u16 instructions, guards;
    u8 loads, stores, tracking, calls;
} Uncounted;

/* What it has counted since it was entered, in one word so that one addition does for all three. */
typedef struct {
    u64 loads : 20;
    u64 guards : 24;
    u64 stores : 20;
} Tally;

typedef enum {
    NO_TRAP,
    DENIED,
    STACK_FULL,
    EARLIER_BLOCK,
    UNPINNABLE,
    BLOCKED,
    FATAL,
    RAISED
} TrapKind;

/* Why an instruction cannot complete. traps.py explains each kind. RAISED means that an upcall
 * into Python raised an exception. */
typedef struct {
    TrapKind kind;
    Access access;
    Value pointer;
    u64 size;
    u64 first_bad;
    u32 holder; /* of BLOCKED: the thread that has the lock */
    u64 deadline;
    const char *fault; /* of FATAL: its kind */
    const char *reason;
} Trap;

typedef enum { EVENT_ALLOCATE = 1, EVENT_FREE = 2, EVENT_ESCAPE = 4, EVENT_PIN = 8 } Event;

/* Each store of a pointer matters, even one that changes no escape, if it is counted or heard of.
 */
enum { ESCAPE_TOTALS = 16, EVERY_ESCAPE = ESCAPE_TOTALS | EVENT_ESCAPE };

/* A word that a debugger is watching. */
typedef struct {
    u64 at, mask, bits;
} Watch;

/* The range of the program's memory that the shared library has last been allowed. */
typedef struct {
    u64 start, end; /* of what it has used */
    u64 limit;      /* the end of the back end's answer */
    u64 shift;
    u64 epoch, instruction;
    const Context *context;
} LibraryRange;

enum { MOST_ARGUMENTS = 4, MOST_WATCHES = 8 };

typedef struct Cpu {
    Memory memory;
    Context *context;
    void *scheme; /* the back end's own state, for its shortcut */
    /* By page: a permission that all of it is known to have, so that a guard need not ask. A back
     * end keeps this if the name of its shortcut ends in `_paged_shortcut`. */
    u8 *allowed;
    u64 epoch;  /* an early guard's verdict holds only in the epoch that it was given in */
    u32 wanted; /* the Events that someone is listening for, and ESCAPE_TOTALS */
    Counts counts;
    u64 library_words;
    u64 bulk_words, bulk_lines; /* those of them that were copied or filled, and their lines */
    u64 library_instructions;
    LibraryRange library_ranges[WRITE + 1];
    u64 library_pieces; /* the ranges that those words lay in */
    u64 pointers_moved; /* to or from memory, where each has bounds to take along */
    u64 late_guards;    /* those of the guards that no instruction is sure to make */
    u64 idle;           /* nanoseconds in which no instruction ran */
    u64 spun; /* those of them that stand for a busy wait, and so count as processor time */
    Trap trap;
    Value arguments[MOST_ARGUMENTS]; /* of a library call; the first becomes its result */

    /* For native code: */
    i64 granted, left;
    Uncounted uncounted;
    Tally tally;
    u64 units[4]; /* how many of 1, 2, 4 and 8 bytes there are in physical memory */
    u8 *frame_limit;
    u64 next_sample;                    /* the instruction count at which to see what is running */
    u64 library_pause;                  /* the same, for the shared library's instructions */
    u64 turn_end;                       /* the instruction count at which to stop */
    bool (*next_turn)(struct Cpu *cpu); /* the timer interrupt; false to stop after all */
    bool holds_output;                  /* which the kernel has yet to give to the host */
    u64 watch_count;
    Watch watches[MOST_WATCHES];

    /* The layers above, which only they look inside: */
    State *state;
    struct Profile *profile;
    struct AllocationTable *table;
    struct EscapeMap *escapes;
    struct Pins *pins;
    struct Locals *locals; /* if the back end checks objects, or there is a checker */
    struct Checker *checker;
    struct Bus *bus;
    struct Space *space;
    struct Scheduler *scheduler;

    void (*announce)(Event event, Identity identity, u64 slot, u64 value);
} Cpu;

void cpu_trap(Cpu *cpu, Trap trap);
void cpu_fatal(Cpu *cpu, const char *fault, const char *reason, Value pointer);
Counts cpu_counts(Cpu *cpu);
u64 context_depth(Context *context);
Frame *context_own_top(Context *context);
void context_make_room(Cpu *cpu, Context *context, u64 size);

/* A trap is sticky: a mechanism sets it and returns, and its callers stop when they see it. */
static inline bool has_trapped(const Cpu *cpu) {
    return cpu->trap.kind != NO_TRAP;
}

static inline u64 instructions_now(const Cpu *cpu) {
    return cpu->counts.instructions + (cpu->granted - cpu->left) + cpu->uncounted.instructions;
}

static inline void count_late_guard(Cpu *cpu) {
    cpu->counts.guards++;
    cpu->late_guards++;
}

static inline Frame *caller_of(Frame *frame) {
    return frame->caller ? (Frame *)((u8 *)frame - frame->caller) : NULL;
}

static inline bool is_library_frame(const Context *context, const Frame *frame) {
    return frame->routine >= context->image->count;
}

static inline bool is_in_library(const Context *context) {
    return context && context->top && is_library_frame(context, context->top);
}

static inline bool is_calling(const Context *context, const Frame *frame) {
    return frame != context->top && !(frame->flags & INTERRUPTED);
}
