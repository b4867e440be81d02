/* Shows the bytes of a struct, one by one. */
#include <stdio.h>
#include <string.h>

struct record {
    char tag;
    int number;
};

int main(void) {
    struct record record;
    memset(&record, 0, sizeof record);
    record.tag = 'A';
    record.number = 0x11223344;
    const unsigned char *bytes = (const unsigned char *)&record;
    for (size_t offset = 0; offset < sizeof record; offset++)
        printf("offset %zu holds 0x%02x\n", offset, bytes[offset]);
    return 0;
}
