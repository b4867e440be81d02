/* Lab 20: a page-fault handler. README.md explains it. */
#include "demand.h"

#include <stdint.h>
#include <string.h>

enum outcome handle_fault(char *address, bool is_write) {
    /* The page that holds the address starts at: address - (uintptr_t)address % PAGE */
    return SEGMENTATION_FAULT;
}

void write_back(const struct area *area) {}
