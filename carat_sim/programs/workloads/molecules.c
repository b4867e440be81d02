/* Molecular dynamics in a periodic box, with a list of atoms for each cell. The size is the atoms.
 */
#include <math.h>

#include "common.h"

enum { STEPS = 3, ATOMS_A_CELL = 8, RINGS = 8 };
#define CELL 2.5
#define TICK 0.001

struct atom {
    double place[3], speed[3], force[3];
    struct atom *next; /* in its cell */
};

struct totals {
    double potential, kinetic;
    long pairs;
    long rings[RINGS]; /* how many pairs lie at each distance */
};

struct box {
    int count, side;
    double length;
    struct atom *atoms;
    struct atom **cells;
    struct totals *totals;
};

static struct atom **cell_at(struct box *box, int x, int y, int z) {
    int side = box->side;
    return &box->cells[((x + side) % side * side + (y + side) % side) * side + (z + side) % side];
}

static void sort_into_cells(struct box *box) {
    for (int i = 0; i < box->side * box->side * box->side; i++)
        box->cells[i] = NULL;
    for (int i = 0; i < box->count; i++) {
        struct atom *atom = &box->atoms[i];
        double *place = atom->place;
        struct atom **cell =
            cell_at(box, (int)(place[0] / CELL), (int)(place[1] / CELL), (int)(place[2] / CELL));
        atom->next = *cell;
        *cell = atom;
    }
}

static inline double shortest(const struct box *box, double apart) {
    if (apart > box->length / 2)
        return apart - box->length;
    return apart < -box->length / 2 ? apart + box->length : apart;
}

/* Lennard-Jones, from the atoms of one cell. */
static void push(struct box *box, struct atom *atom, const struct atom *others) {
    for (const struct atom *other = others; other; other = other->next) {
        double x = shortest(box, atom->place[0] - other->place[0]);
        double y = shortest(box, atom->place[1] - other->place[1]);
        double z = shortest(box, atom->place[2] - other->place[2]);
        double squared = x * x + y * y + z * z;
        if (other == atom || squared >= CELL * CELL)
            continue;
        double sixth = 1 / (squared * squared * squared);
        double strength = 24 * sixth * (2 * sixth - 1) / squared;
        atom->force[0] += strength * x;
        atom->force[1] += strength * y;
        atom->force[2] += strength * z;
        box->totals->potential += 2 * sixth * (sixth - 1);
        box->totals->pairs++;
        box->totals->rings[(int)(RINGS * squared / (CELL * CELL))]++;
    }
}

static void find_forces(struct box *box) {
    sort_into_cells(box);
    box->totals->potential = 0;
    for (int i = 0; i < box->count; i++) {
        struct atom *atom = &box->atoms[i];
        int x = (int)(atom->place[0] / CELL);
        int y = (int)(atom->place[1] / CELL);
        int z = (int)(atom->place[2] / CELL);
        atom->force[0] = atom->force[1] = atom->force[2] = 0;
        for (int near = 0; near < 27; near++)
            push(box, atom,
                 *cell_at(box, x + near / 9 - 1, y + near / 3 % 3 - 1, z + near % 3 - 1));
    }
}

static void kick(struct box *box) {
    box->totals->kinetic = 0;
    for (int i = 0; i < box->count; i++) {
        struct atom *atom = &box->atoms[i];
        for (int axis = 0; axis < 3; axis++) {
            atom->speed[axis] += TICK / 2 * atom->force[axis];
            box->totals->kinetic += atom->speed[axis] * atom->speed[axis] / 2;
        }
    }
}

static void drift(struct box *box) {
    for (int i = 0; i < box->count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            double place = box->atoms[i].place[axis] + TICK * box->atoms[i].speed[axis];
            box->atoms[i].place[axis] = place - box->length * floor(place / box->length);
        }
    }
}

/* The atoms start near the points of a lattice. */
static struct box *new_box(int count) {
    struct box *box = allocate(1, sizeof *box);
    box->count = count;
    box->side = 3;
    while (box->side * box->side * box->side * ATOMS_A_CELL < count)
        box->side++;
    box->length = CELL * box->side;
    box->atoms = allocate(count, sizeof *box->atoms);
    box->cells =
        (struct atom **)allocate((size_t)box->side * box->side * box->side, sizeof *box->cells);
    box->totals = allocate(1, sizeof *box->totals);
    for (int i = 0; i < count; i++) {
        int rest = i;
        for (int axis = 0; axis < 3; axis++) {
            box->atoms[i].place[axis] = (rest % (2 * box->side) + 0.4 + 0.1 * uniform()) * CELL / 2;
            box->atoms[i].speed[axis] = uniform() - 0.5;
            rest /= 2 * box->side;
        }
    }
    return box;
}

int main(int argc, char **argv) {
    struct box *box = new_box(size_from(argc, argv, 40));
    sim_phase("kernel");
    find_forces(box);
    for (int step = 0; step < STEPS; step++) {
        kick(box);
        drift(box);
        find_forces(box);
        kick(box);
    }
    sim_phase("report");
    const struct totals *totals = box->totals;
    printf("%.5g, %.5g, %ld pairs\n", totals->potential, totals->kinetic, totals->pairs);
    return 0;
}
