/* K-means, where every point points into one large block of coordinates. The size is the points. */
#include "common.h"

enum { DIMENSIONS = 16, CLUSTERS = 8, ROUNDS = 6 };

struct point {
    float *coordinates;
    int cluster;
};

static float centres[CLUSTERS][DIMENSIONS];

static int nearest_centre(const float *coordinates) {
    int nearest = 0;
    float least = DIMENSIONS;
    for (int cluster = 0; cluster < CLUSTERS; cluster++) {
        float squares = 0;
        for (int d = 0; d < DIMENSIONS; d++) {
            float difference = coordinates[d] - centres[cluster][d];
            squares += difference * difference;
        }
        if (squares < least) {
            least = squares;
            nearest = cluster;
        }
    }
    return nearest;
}

static void move_centres(const struct point *points, int count) {
    float sums[CLUSTERS][DIMENSIONS] = {0};
    float members[CLUSTERS] = {0};
    for (const struct point *point = points; point < points + count; point++) {
        members[point->cluster]++;
        for (int d = 0; d < DIMENSIONS; d++)
            sums[point->cluster][d] += point->coordinates[d];
    }
    for (int cluster = 0; cluster < CLUSTERS; cluster++) {
        for (int d = 0; members[cluster] > 0 && d < DIMENSIONS; d++)
            centres[cluster][d] = sums[cluster][d] / members[cluster];
    }
}

int main(int argc, char **argv) {
    int count = size_from(argc, argv, 24);
    float *block = allocate(count, DIMENSIONS * sizeof *block);
    struct point *points = allocate(count, sizeof *points);
    for (long i = 0; i < (long)count * DIMENSIONS; i++)
        block[i] = (float)uniform();
    for (int i = 0; i < count; i++)
        points[i] = (struct point){&block[(long)i * DIMENSIONS], i % CLUSTERS};

    sim_phase("kernel");
    for (int round = 0; round < ROUNDS; round++) {
        move_centres(points, count);
        for (int i = 0; i < count; i++)
            points[i].cluster = nearest_centre(points[i].coordinates);
    }
    unsigned hash = 0;
    for (int i = 0; i < count; i++)
        hash = 31 * hash + points[i].cluster;
    printf("%u\n", hash);
    return 0;
}
