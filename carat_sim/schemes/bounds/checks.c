/* The two checks of an access: against its pointer's object, and against the process's regions. */
#include "schemes/bounds/checks.h"
#include "hardware/data_cache.h"

const char *bounds_refusal(const Object *object, u64 address, u64 size) {
    if (!object->is_live)
        return "its pointer's object no longer lives";
    if (size > object->end - object->start || !covers(object->start, object->end, address, size))
        return "it is outside its pointer's object";
    return NULL;
}

const char *bounds_check_object(Cpu *cpu, const Object *object, u64 address, u64 size,
                                Access access) {
    Bounds *bounds = cpu->scheme;
    bounds->checks++;
    if (cpu->bus->caches) /* entries lie in the order of their objects */
        caches_touch_table(cpu->bus->caches, storage(object->start), sizeof(u64));
    return bounds_refusal(object, address, size);
}

Answer bounds_check(Cpu *cpu, u64 address, u64 size, Access access, i64 reg) {
    const Bounds *bounds = cpu->scheme;
    const Range *region = ranges_at(bounds->regions, address);
    if (!region)
        return refuse("it is in none of the regions");
    if (region->value < access)
        return refuse("its region is read-only");
    return (Answer){region->start, region->end};
}

void bounds_permit(Cpu *cpu, u32 domain, u64 start, u64 end, Access permission, i64 shift) {
    Bounds *bounds = cpu->scheme;
    close_pages(&cpu->bus->open, start, end);
    ranges_set(ranges_numbered(cpu->state, &bounds->lists, domain), start, end, permission);
}

void bounds_switch(Cpu *cpu, u32 domain, bool accelerator) {
    Bounds *bounds = cpu->scheme;
    bounds->regions = ranges_numbered(cpu->state, &bounds->lists, domain);
    close_all_pages(&cpu->bus->open);
}
