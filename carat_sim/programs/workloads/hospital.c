/* Patients queue at a tree of hospitals, and some are sent up it. The size is the number of days. */
#include "common.h"

struct patient { struct patient *next; int days, left; };
struct hospital { struct hospital *parent, *branches[3]; struct patient *queue; int beds; };
static long cured, waited;

static struct hospital *build(struct hospital *parent, int level) {
    struct hospital *h = calloc(1, sizeof *h);
    h->parent = parent, h->beds = 2 + 3 * level;
    for (int i = 0; level && i < 3; i++) h->branches[i] = build(h, level - 1);
    return h;
}

static void admit(struct hospital *h, struct patient *patient) {
    struct patient **end = &h->queue;
    while (*end) end = &(*end)->next;
    *end = patient, patient->next = NULL, patient->left = 3 + next() % 12;
}

static void one_day(struct hospital *h) {
    for (int i = 0; i < 3 && h->branches[i]; i++) one_day(h->branches[i]);
    int beds = h->beds;
    for (struct patient **at = &h->queue, *patient; (patient = *at);) {
        patient->days++;
        if (beds-- <= 0 || --patient->left) {
            at = &patient->next;
            continue;
        }
        *at = patient->next;
        if (h->parent && next() % 4 == 0) admit(h->parent, patient);
        else cured++, waited += patient->days, free(patient);
    }
    if (next() % 4 == 0) admit(h, calloc(1, sizeof(struct patient)));
}

int main(int argc, char **argv) {
    struct hospital *top = build(NULL, 3);
    for (int days = SIZE(30); days; days--) one_day(top);
    printf("%ld cured in %ld days\n", cured, waited);
    return 0;
}
