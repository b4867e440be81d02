/* A clean page of a shared file is read-only, so a writable one is dirty. */
#include "demand.h"

#include <stdint.h>
#include <string.h>

static const struct area *area_of(const char *address) {
    for (int number = 0; area_at(number); number++)
        if (area_at(number)->start <= address && address < area_at(number)->end)
            return area_at(number);
    return NULL;
}

static long offset_of(const struct area *area, const char *page) {
    return area->offset + (page - area->start);
}

static long bytes_in_file(const struct area *area, const char *page) {
    long left = file_size(area->file) - offset_of(area, page);
    return left < PAGE ? left : PAGE;
}

enum outcome handle_fault(char *address, bool is_write) {
    const struct area *area = area_of(address);
    if (!area || (is_write && !area->is_writable))
        return SEGMENTATION_FAULT;
    char *page = address - (uintptr_t)address % PAGE;
    if (permission_of(page) != ABSENT) {
        set_permission(page, READ_WRITE);
        return RETRY;
    }
    if (area->file != NO_FILE && bytes_in_file(area, page) <= 0)
        return BUS_ERROR;
    char *frame = take_frame();
    memset(frame, 0, PAGE);
    if (area->file != NO_FILE)
        file_read(area->file, offset_of(area, page), frame, bytes_in_file(area, page));
    map_frame(page, frame, is_write ? READ_WRITE : READ_ONLY);
    return RETRY;
}

void write_back(const struct area *area) {
    if (!area->is_shared || area->file == NO_FILE)
        return;
    for (char *page = area->start; page < area->end; page += PAGE) {
        if (permission_of(page) != READ_WRITE)
            continue;
        file_write(area->file, offset_of(area, page), page, bytes_in_file(area, page));
        set_permission(page, READ_ONLY);
    }
}
