/* The state of an MMU in use. DVM's and ToAST's own state starts with it. */
#pragma once
#include "protection/paging/mmu.h"

enum { PAGE_HINTS = 256 };

typedef struct {
    Mmu *mmu;
    Translation *hints[PAGE_HINTS]; /* by page: the way of the first TLB that had it last */
    Translation nothing;
    Mmu mmus[2]; /* the CPU's and the accelerator's */
    PageTable model;
    Numbered tables;
    u32 domain;
    u64 shootdowns;
    /* What a TLB miss does in place of a plain walk, or NULL. */
    Mapping (*validate)(Cpu *cpu, PageTable *table, u64 address, Access access);
} Paging;

u64 paging_shortcut(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
Mapping paging_translate(Cpu *cpu, u64 address, Access access);
Answer paging_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg);
void paging_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift);
void paging_switch(Cpu *cpu, u32 domain, bool accelerator);
