/* Patients queue at a tree of hospitals, and some are sent up it. The size is the number of days.
 */
#include "common.h"

enum { BRANCHES = 3 };

struct patient {
    struct patient *next;
    int days; /* since falling ill */
    int left; /* of treatment here */
};

struct hospital {
    struct hospital *parent;
    struct hospital *branches[BRANCHES];
    struct patient *queue; /* the first few have beds */
    int beds;
};

static long cured, waited;

static struct hospital *build(struct hospital *parent, int level) {
    struct hospital *hospital = allocate(1, sizeof *hospital);
    hospital->parent = parent;
    hospital->beds = 2 + 3 * level;
    for (int i = 0; level && i < BRANCHES; i++)
        hospital->branches[i] = build(hospital, level - 1);
    return hospital;
}

static void admit(struct hospital *hospital, struct patient *patient) {
    struct patient **end = &hospital->queue;
    while (*end)
        end = &(*end)->next;
    *end = patient;
    patient->next = NULL;
    patient->left = 3 + (int)(next() % 12);
}

static void discharge(struct hospital *hospital, struct patient *patient) {
    if (hospital->parent && next() % 4 == 0) {
        admit(hospital->parent, patient);
        return;
    }
    cured++;
    waited += patient->days;
    free(patient);
}

static void one_day(struct hospital *hospital) {
    for (int i = 0; i < BRANCHES && hospital->branches[i]; i++)
        one_day(hospital->branches[i]);
    struct patient **at = &hospital->queue;
    for (int place = 0; *at; place++) {
        struct patient *patient = *at;
        patient->days++;
        if (place < hospital->beds)
            patient->left--;
        if (patient->left) {
            at = &patient->next;
        } else {
            *at = patient->next;
            discharge(hospital, patient);
        }
    }
    if (next() % 4 == 0)
        admit(hospital, allocate(1, sizeof(struct patient)));
}

int main(int argc, char **argv) {
    struct hospital *top = build(NULL, 3);
    for (int days = size_from(argc, argv, 30); days; days--)
        one_day(top);
    printf("%ld cured in %ld days\n", cured, waited);
    return 0;
}
