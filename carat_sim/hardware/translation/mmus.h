/* The memory-management units of a machine: one for each core, and then the accelerator's. */
#pragma once
#include "hardware/bus.h"
#include "hardware/translation/tlb.h"

enum { PAGE_HINTS = 256 };

/* Two levels of TLB in front of a walker. Either level may be left out. */
typedef struct {
    Tlb tlbs[2];
    Walker *walker;
} Mmu;

typedef struct Mmus {
    Mmu *in_use;
    Mmu *all;
    PageTable *table;
    u32 domain;
    u64 shootdowns;
    /* What a miss in every TLB leads to. Most schemes differ only in this. */
    Mapping (*miss)(Cpu *cpu, u64 address, Access access);
    void (*ask)(u32 domain, u64 address, Access access); /* a miss in Python: it sets `walked` */
    Translation walked; /* what the last miss found, if no TLB took it */

    /* Only for fast_path.c: */
    u32 page_bits;
    const Translation *hints[PAGE_HINTS]; /* by page: the first TLB's entry that had it last */
    Translation nothing;
} Mmus;

static inline Answer answer_from(Mapping mapping, Access access) {
    if (mapping.permission < access)
        return refuse(mapping.permission ? "its page is read-only" : "its page is not mapped");
    return (Answer){mapping.start, mapping.end, mapping.shift};
}

/* A core's number, or one past the last for the accelerator. */
static inline u32 mmu_number(const Mmus *mmus) {
    return mmus->in_use - mmus->all;
}

Mapping mmus_walk(Cpu *cpu, u64 address, Access access);
const Translation *mmus_translate(Cpu *cpu, Mmu *mmu, u64 address, Access access);
Answer mmus_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
void mmus_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift);
void mmus_switch(Cpu *cpu, u32 domain, bool accelerator);

/* Of fast_path.c: */
u64 mmus_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
const Translation *mmus_quick_translate(Cpu *cpu, u64 address, Access access);
void mmus_catch_up(Cpu *cpu);
void mmus_forget_hints(Cpu *cpu);
