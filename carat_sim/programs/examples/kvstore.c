/* A key-value store with its keys in the enclave and its values outside. Someone tampers with it. */
#include <carat_sim.h>
#include <stdio.h>
#include <string.h>

struct entry {
    char key[16];
    TOAST(HOST) long *value;
    TOAST(ENCLAVE) struct entry *next;
};
static TOAST(ENCLAVE) struct entry *entries;

static void put(const char *key, long value) {
    TOAST(ENCLAVE) struct entry *entry = TOAST_NEW(ENCLAVE, struct entry, 1);
    memcpy(entry->key, key, strlen(key));
    entry->value = TOAST_NEW(HOST, long, 1);
    *entry->value = value;
    entry->next = entries;
    entries = entry;
}

static long get(const char *key) {
    for (TOAST(ENCLAVE) struct entry *entry = entries; entry; entry = entry->next) {
        char found[sizeof entry->key];
        memcpy(found, entry->key, sizeof found);
        if (!strcmp(found, key)) return *entry->value;
    }
    return -1;
}

static int complain(struct toast_error *error) {
    printf("line %d: the enclave was tampered with\n", error->line);
    return TOAST_ABORT;
}

int main(void) {
    put("apples", 3), put("pears", 5), put("plums", 8);
    printf("pears: %ld\n", get("pears"));

    char seen[5];
    toast_snoop(seen, (void *)entries, sizeof seen);
    printf("from outside, the first key is %s\n", memcmp(seen, "plums", 5) ? "ciphertext" : "plain");

    toast_on_error(TOAST_ENCLAVE, complain);
    toast_tamper((void *)entries);
    printf("pears: %ld\n", get("pears"));
    return 0;
}
