/* Nested paging, as in a virtual machine. The guest's page table gives guest-physical addresses,
 * and a hypervisor's table translates those. The guest's tables are at guest-physical addresses
 * too, so each of its four steps, and then its answer, takes a walk of four: 4 * (4 + 1) + 4 = 24
 * reads.
 *
 * Our hypervisor backs each guest frame with the frame of the same number, at its first use. */
#include "hardware/translation/mmus.h"

typedef struct {
    PageTable *host;
    RangeMap backed;
    Tlb *tlbs; /* from guest-physical to physical; one beside each MMU */
} Nested;

static Mapping translate_for_guest(Cpu *cpu, Walker *walker, u64 address) {
    Nested *nested = cpu->scheme;
    PageTable *host = nested->host;
    Tlb *tlb = &nested->tlbs[mmu_number(cpu->bus->mmus)];
    const Translation *known = tlb_lookup(tlb, 0, address);
    if (known)
        return known->mapping;
    if (!ranges_at(&nested->backed, address)) {
        u64 start = round_down(address, host->largest);
        ranges_set(&nested->backed, start, start + host->largest, true);
        page_table_set(host, 0, (Mapping){start, start + host->largest, 0, WRITE});
    }
    Mapping found = host->walk(host, walker, 0, address);
    if (found.permission)
        tlb_fill(tlb, 0, address, found);
    return found;
}

/* The walker is about to read an entry of the guest's. Its tables lie just above its memory. */
void nested_locate(void *owner, Walker *walker, u64 slot) {
    Cpu *cpu = owner;
    translate_for_guest(cpu, walker, cpu->memory.size + slot);
}

/* The TLBs keep the outcome of both translations, for as many addresses as both cover. */
Mapping nested_walk(Cpu *cpu, u64 address, Access access) {
    Mapping guest = mmus_walk(cpu, address, access);
    if (!guest.permission)
        return guest;
    Mapping host = translate_for_guest(cpu, cpu->bus->mmus->in_use->walker, address + guest.shift);
    u64 start = max(guest.start + guest.shift, host.start) - guest.shift;
    u64 end = min(guest.end + guest.shift, host.end) - guest.shift;
    return (Mapping){start, end, guest.shift + host.shift, min(guest.permission, host.permission)};
}
