#pragma once
#include "hardware/translation/page_table.h"

#define ADDRESS_LIMIT (1ULL << 48)

/* What a way of a TLB holds. */
typedef struct {
    Mapping mapping;
    Way *way;
    u32 domain;
} Translation;

typedef struct {
    Cache cache;
    Translation *translations;
    u32 page_bits, large_bits; /* they are the same if it holds no large pages */
} Tlb;

Translation *tlb_lookup(Tlb *tlb, u32 domain, u64 address);
Translation *tlb_fill(Tlb *tlb, u32 domain, u64 address, Mapping found);
void tlb_shoot_down(Tlb *tlb, u32 domain, u64 start, u64 end);
