/* The state of an MMU in use. DVM's and ToAST's own state starts with it. */
#pragma once
#include "hardware/translation/mmu.h"

enum { PAGE_HINTS = 256 };

typedef struct {
    Mmu *mmu;
    Mmu mmus[2]; /* the CPU's and the accelerator's */
    PageTable model;
    Numbered tables;
    u32 domain;
    u64 shootdowns;
    Translation walked; /* what the last walk found, if no TLB took it */
    /* What a TLB miss does in place of a plain walk, or NULL. */
    Mapping (*validate)(Cpu *cpu, PageTable *table, u64 address, Access access);

    /* Only for fast_path.c: */
    const Translation *hints[PAGE_HINTS]; /* by page: the first TLB's entry that had it last */
    Translation nothing;
} Paging;

const Translation *paging_translate(Cpu *cpu, Mmu *mmu, u64 address, Access access);
Answer paging_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
void paging_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift);
void paging_switch(Cpu *cpu, u32 domain, bool accelerator);

/* Of fast_path.c: */
u64 paging_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
Answer paging_quick_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
const Translation *paging_quick_translate(Cpu *cpu, u64 address, Access access);
void paging_catch_up(Cpu *cpu);
void paging_forget_hints(Cpu *cpu);
