#include <stdlib.h>
#include <string.h>

struct station {
    int rain[1000]; /* for each day; never negative */
    char name[96];
};

struct query {
    int station, day;
};

/* For each station, its longest run of days with no rain. */
void dry_spells(const struct station *stations, int count, int days, int *spells) {
    for (int station = 0; station < count; station++) {
        int run = 0;
        int longest = 0;
        for (int day = 0; day < days; day++) {
            run = stations[station].rain[day] ? 0 : run + 1;
            longest = run > longest ? run : longest;
        }
        spells[station] = longest;
    }
}

/* For each day, the rain at all the stations. `totals` starts with junk in it. */
void daily_totals(const struct station *stations, int count, int days, int *totals) {
    memset(totals, 0, days * sizeof *totals);
    for (int station = 0; station < count; station++)
        for (int day = 0; day < days; day++)
            totals[day] += stations[station].rain[day];
}

/* For each query, the rain at that station on that day. */
void look_up(const struct station *stations, int count, int days, const struct query *queries,
             int query_count, int *answers) {
    int *packed = malloc(sizeof *packed * count * days);
    for (int station = 0; station < count; station++)
        memcpy(packed + station * days, stations[station].rain, days * sizeof *packed);
    for (int i = 0; i < query_count; i++)
        answers[i] = packed[queries[i].station * days + queries[i].day];
    free(packed);
}
