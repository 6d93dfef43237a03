#include "seal/trace/clock.h"

#include "journal/ticks.h"
#include "model/rows.h"

#include <math.h>
#include <string.h>
#include <sys/timex.h>

/* Closer points would only add their jitter. */
#define LEAST_GAP_NS 1e6
/* The kernel lets NTP change the rate by a tenth at most. */
#define MOST_SLEW 0.12
/* The rate beyond the last point is that of about this long before it. */
#define RECENT_NS 200000000

void trace_clock_init(struct trace_clock *clock)
{
    *clock = (struct trace_clock){.points.schema = &pair_schema, .offsets.schema = &pair_schema};
}

void trace_clock_destroy(struct trace_clock *clock)
{
    table_clear(&clock->points);
    table_clear(&clock->offsets);
}

void trace_clock_add_process(struct trace_clock *clock, const struct journal_header *journal,
                             struct spooled_trace *trace)
{
    int64_t offset = trace->header.unix_offset_ns;
    if (offset > -MOST_TIME && offset < 4 * MOST_TIME)
        table_append(&clock->offsets, &(struct pair){offset});
    if (journal->clock != TICKS_COUNTER)
        return;
    table_append(&clock->points, &(struct pair){bounded_time(journal->start_ticks),
                                                bounded_time(journal->start_monotonic_ns)});
    spooled_read_pairs(trace, BUFFER_CLOCK, &clock->points);
}

static int compare_pairs(const void *first, const void *second)
{
    const struct pair *a = first, *b = second;
    return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->second, b->second);
}

static double rate_between(struct pair a, struct pair b)
{
    return (double)(b.second - a.second) / (double)(b.first - a.first);
}

static bool can_follow(struct pair a, struct pair b, double usual_rate)
{
    return (double)(b.first - a.first) * usual_rate >= LEAST_GAP_NS &&
           fabs(rate_between(a, b) / usual_rate - 1) <= MOST_SLEW;
}

/* Returns the point that lies in the middle of the others' disagreement with the usual rate. */
static size_t find_typical(const struct table *points, double usual_rate)
{
    struct table errors = {.schema = &pair_schema};
    const struct pair *all = points->rows;
    for (size_t i = 0; i < points->count; i++) {
        double error = (double)all[i].second - (double)all[i].first * usual_rate;
        table_append(&errors, &(struct pair){(int64_t)fmax(error, -0x1p62), (int64_t)i});
    }
    table_sort(&errors, compare_pairs);
    size_t typical = (size_t)((const struct pair *)table_row(&errors, errors.count / 2))->second;
    table_clear(&errors);
    return typical;
}

/* Works outwards from a typical point, so that a scribbled one cannot displace the true ones. */
static void keep_credible(struct table *points, double usual_rate)
{
    table_sort(points, compare_pairs);
    struct pair *all = points->rows;
    size_t typical = find_typical(points, usual_rate), first = typical, last = typical;
    for (size_t i = typical; i--;)
        if (can_follow(all[i], all[first], usual_rate))
            all[--first] = all[i];
    for (size_t i = typical + 1; i < points->count; i++)
        if (can_follow(all[last], all[i], usual_rate))
            all[++last] = all[i];
    points->count = last - first + 1;
    memmove(all, all + first, points->count * sizeof *all);
}

static struct trace_clock_row ask_kernel(bool same_boot)
{
    struct timex state = {0};
    int status = same_boot ? ntp_adjtime(&state) : -1;
    if (status < 0 || status == TIME_ERROR)
        return (struct trace_clock_row){false, NOT_KNOWN, NOT_KNOWN};
    return (struct trace_clock_row){true, state.esterror * INT64_C(1000),
                                    state.maxerror * INT64_C(1000)};
}

void trace_clock_settle(struct trace_clock *clock, double usual_ticks_per_s, bool same_boot)
{
    clock->quality = ask_kernel(same_boot);
    table_sort(&clock->offsets, compare_pairs);
    if (clock->offsets.count)
        clock->unix_offset_ns =
            ((const struct pair *)table_row(&clock->offsets, clock->offsets.count / 2))->first;
    if (!clock->points.count)
        return;

    if (same_boot) {
        struct pair now;
        ticks_calibrate(TICKS_COUNTER, &now.first, &now.second);
        table_append(&clock->points, &now);
    }
    clock->rate_before = clock->rate_after = 1e9 / usual_ticks_per_s;
    keep_credible(&clock->points, clock->rate_before);
    const struct pair *first = clock->points.rows, *last = first + clock->points.count - 1;
    const struct pair *recent = last;
    while (recent > first && last->second - recent->second < RECENT_NS)
        recent--;
    if (recent < last)
        clock->rate_after = rate_between(*recent, *last);
}

void time_map_init(struct time_map *map, const struct trace_clock *clock,
                   const struct journal_header *journal, struct spooled_trace *trace)
{
    *map = (struct time_map){.clock = clock,
                             .counts_ticks = journal->clock == TICKS_COUNTER && clock->points.count,
                             .pauses.schema = &pair_schema};
    spooled_read_pairs(trace, BUFFER_PAUSES, &map->pauses);
    struct pair *pauses = map->pauses.rows;
    for (size_t i = 1; i < map->pauses.count; i++) {
        if (pauses[i].first < pauses[i - 1].first)
            pauses[i].first = pauses[i - 1].first;
        if (pauses[i].second < pauses[i - 1].second)
            pauses[i].second = pauses[i - 1].second;
    }
}

void time_map_destroy(struct time_map *map)
{
    table_clear(&map->pauses);
}

static size_t count_up_to(const struct table *pairs, int64_t most)
{
    const struct pair *all = pairs->rows;
    size_t low = 0, high = pairs->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (all[middle].first <= most)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void find_piece(struct time_map *map, int64_t ticks)
{
    const struct trace_clock *clock = map->clock;
    const struct pair *points = clock->points.rows;
    size_t next = count_up_to(&clock->points, ticks);
    bool is_last = next == clock->points.count;
    map->origin = points[next ? next - 1 : 0];
    map->from = next ? map->origin.first : 0;
    map->until = is_last ? INT64_MAX : points[next].first;
    map->rate = !next     ? clock->rate_before
                : is_last ? clock->rate_after
                          : rate_between(map->origin, points[next]);
}

int64_t time_map_search(struct time_map *map, int64_t recorded, bool is_begin)
{
    int64_t ticks = bounded_time(recorded);
    size_t pauses = count_up_to(&map->pauses, ticks - !is_begin);
    if (pauses)
        ticks += ((const struct pair *)map->pauses.rows)[pauses - 1].second;
    if (!map->counts_ticks)
        return trace_clock_unix_ns(map->clock, ticks);
    if (ticks < map->from || ticks >= map->until)
        find_piece(map, ticks);
    return time_map_on_piece(map, ticks);
}
