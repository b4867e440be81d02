/* Makes up some weather, and prints a checksum of each result.
 * Its arguments, all optional, are a seed and the numbers of stations, days and queries. */
#include <carat_sim.h>
#include <stdio.h>
#include <stdlib.h>

struct station {
    int rain[1000];
    char name[96];
};

struct query {
    int station, day;
};

void dry_spells(const struct station *, int, int, int *);
void daily_totals(const struct station *, int, int, int *);
void look_up(const struct station *, int, int, const struct query *, int, int *);

static struct station stations[1024] __attribute__((aligned(4096)));
static struct query queries[100000];
static int results[3][100000];

static int below(unsigned *state, int limit) {
    *state = *state * 1103515245 + 12345;
    return (int)(*state >> 16) % limit;
}

static unsigned checksum(const int *numbers, int count) {
    unsigned sum = 0;
    for (int i = 0; i < count; i++)
        sum = sum * 31 + numbers[i];
    return sum;
}

int main(int argc, char **argv) {
    long sizes[] = {1, 1024, 32, 80000};
    for (int i = 1; i < argc && i <= 4; i++)
        sizes[i - 1] = strtol(argv[i], NULL, 10);
    int count = (int)sizes[1];
    int days = (int)sizes[2];
    int query_count = (int)sizes[3];
    unsigned weather = sizes[0];
    unsigned asking = 1;
    for (int station = 0; station < count; station++)
        for (int day = 0; day < days; day++)
            stations[station].rain[day] = below(&weather, 2) * below(&weather, 30000);
    for (int i = 0; i < query_count; i++) {
        queries[i].station = below(&asking, count);
        queries[i].day = below(&asking, days);
    }
    for (int i = 0; i < count + days + query_count && i < 100000; i++)
        results[0][i] = results[1][i] = results[2][i] = -7;

    sim_phase("kernel");
    dry_spells(stations, count, days, results[0]);
    daily_totals(stations, count, days, results[1]);
    look_up(stations, count, days, queries, query_count, results[2]);
    sim_phase("report");

    printf("dry_spells %u\n", checksum(results[0], count));
    printf("daily_totals %u\n", checksum(results[1], days));
    printf("look_up %u\n", checksum(results[2], query_count));
    unsigned inputs = checksum(&queries[0].station, 2 * query_count);
    for (int station = 0; station < count; station++)
        inputs += checksum(stations[station].rain, days);
    printf("inputs %u\n", inputs);
}
