#include "sources/waits/clocks/curve.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* Crystals are good to 100 ppm, and NTP slews a clock by up to 500 ppm. */
#define MOST_DRIFT 1.2e-3
/* By how much a rate changes, with the temperature or as NTP steers. */
#define MOST_WANDER 1e-5
/* What a network's latency or a sleeper's waking may add to every exchange. */
#define MOST_LATENCY_NS 1e5
/* What a busy node may add to a few. */
#define MOST_STALL_NS 5e7
/* Less than this is not worth a slope or a bend. */
#define SLIGHT_NS 5e3
/* How far apart ranks usually leave MPI_Init. */
#define INIT_SPREAD_NS 1e6
/* The distance from the limits that is kept where there is room. */
#define MARGIN_NS 500.0

enum {
    ENOUGH_HINTS = 8,
    MANY_HINTS = 2 * ENOUGH_HINTS,
    ENOUGH_SURE_HINTS = 3, /* to do without the weak ones */
    WITNESSES = 4,         /* against an outlier, on either side of it */
    FARTHEST_WITNESS = 64,
    SEARCH_STEPS = 48,
};

const struct schema clock_limit_schema = {.row_size = sizeof(struct clock_limit)};
static const struct schema point_schema = {.row_size = sizeof(struct curve_point)};

struct line {
    double time, correction, slope;
};

/* A stretch of the limits, and the line that fits it. */
struct piece {
    const struct clock_limit *first, *end;
    bool is_part; /* of the run */
    struct line line;
    double least, most;    /* the corrections that lines of that slope can have at `line.time` */
    enum hint_grade grade; /* the lowest that counts */
    size_t hints;          /* that were believed */
    double transfer;       /* the least of theirs */
    /* A miss is the distance of a hint from the line. */
    double spread; /* four misses in five are no larger */
    double worst_miss, sum_of_misses;
    double sum_of_changes; /* from one miss to the next */
    bool may_bend;
};

struct fitting {
    const struct curve_problem *problem;
    struct curve curve;
    struct line last;          /* of the latest piece of the curve */
    double *values;            /* room for a number for each limit */
    struct curve_point *hints; /* and for a point */
};

static double line_at(const struct line *line, double time)
{
    return line->correction + line->slope * (time - line->time);
}

static double clamped(double value, double least, double most)
{
    return fmax(least, fmin(value, most));
}

static int compare_reals(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static int compare_limits(const void *first, const void *second)
{
    const struct clock_limit *a = first, *b = second;
    return a->time != b->time               ? COMPARE(a->time, b->time)
           : a->correction != b->correction ? COMPARE(a->correction, b->correction)
           : a->side != b->side             ? COMPARE(a->side, b->side)
           : a->slack != b->slack           ? COMPARE(a->slack, b->slack)
           : a->transfer != b->transfer     ? COMPARE(a->transfer, b->transfer)
           : a->waited != b->waited         ? COMPARE(a->waited, b->waited)
                                            : COMPARE(a->grade, b->grade);
}

/* Where the limit is at the line's own time, if it is moved along the line's slope. */
static double level_of(const struct clock_limit *limit, const struct line *line)
{
    return limit->correction - line->slope * (limit->time - line->time);
}

/* An upper limit is of a call's entry, and its hint of the call's end. */
static struct curve_point hint_of(const struct clock_limit *limit)
{
    return (struct curve_point){limit->time + (limit->side < 0 ? limit->slack : 0),
                                limit->correction + limit->side * limit->slack};
}

static double hinted_level(const struct clock_limit *limit, const struct line *line)
{
    struct curve_point hint = hint_of(limit);
    return hint.correction - line->slope * (hint.time - line->time);
}

/* Sets the slope, and returns the room that it leaves: negative if the limits then cross. */
static double try_slope(struct piece *piece, double slope)
{
    piece->line.slope = slope;
    piece->least = -INFINITY;
    piece->most = INFINITY;
    for (const struct clock_limit *limit = piece->first; limit < piece->end; limit++) {
        double level = level_of(limit, &piece->line);
        if (limit->side > 0 && level > piece->least)
            piece->least = level;
        else if (limit->side < 0 && level < piece->most)
            piece->most = level;
    }
    return piece->most - piece->least;
}

/* Turns the line no further than it takes to pass between the limits, or else to where they cross
 * least. The room is a concave function of the slope. */
static void turn_into_room(struct piece *piece)
{
    double cramped = piece->line.slope, low = -MOST_DRIFT, high = MOST_DRIFT;
    for (int step = 0; step < SEARCH_STEPS; step++) {
        double third = (high - low) / 3, lower_room = try_slope(piece, low + third);
        if (lower_room < try_slope(piece, high - third))
            low += third;
        else
            high -= third;
    }
    double roomy = low, wanted = fmin(try_slope(piece, roomy) / 2, SLIGHT_NS);
    for (int step = 0; wanted > 0 && step < SEARCH_STEPS; step++) {
        double middle = (cramped + roomy) / 2;
        *(try_slope(piece, middle) < wanted ? &cramped : &roomy) = middle;
    }
    try_slope(piece, roomy);
}

/* Adds the slopes between one side's hints that are half of them apart. Returns how many hints. */
static size_t add_slopes(struct fitting *f, const struct piece *piece, int side, size_t *pairs)
{
    size_t hints = 0;
    for (const struct clock_limit *limit = piece->first; limit < piece->end; limit++)
        if (limit->side == side && limit->grade >= piece->grade)
            f->hints[hints++] = hint_of(limit);
    for (size_t i = 0; i < hints / 2; i++) {
        const struct curve_point *a = &f->hints[i], *b = a + (hints + 1) / 2;
        if (b->time > a->time)
            f->values[(*pairs)++] = (b->correction - a->correction) / (b->time - a->time);
    }
    return hints;
}

/* Outliers cannot move the median slope. For the whole run, it is taken only if it differs
 * clearly from the usual one, or that leaves no room. */
static void choose_slope(struct fitting *f, struct piece *piece, double usual)
{
    size_t pairs = 0, hints = add_slopes(f, piece, 1, &pairs);
    hints += add_slopes(f, piece, -1, &pairs);
    bool has_room = try_slope(piece, usual) >= 0;
    if (pairs) {
        qsort(f->values, pairs, sizeof *f->values, compare_reals);
        double slope = f->values[pairs / 2], change = fabs(slope - usual);
        double scatter = f->values[pairs * 3 / 4] - f->values[pairs / 4];
        bool is_clear = hints >= ENOUGH_HINTS &&
                        (piece->is_part || change > scatter * (1 + 4 / sqrt((double)pairs))) &&
                        change * (piece->end[-1].time - piece->first->time) > MARGIN_NS;
        if ((is_clear || !has_room) && fabs(slope) <= MOST_DRIFT)
            has_room = try_slope(piece, slope) >= 0;
    }
    if (!has_room)
        turn_into_room(piece);
}

/* A receive that was long because its rank lost the CPU is looser than others by just that long. */
static bool is_believed(const struct piece *piece, const struct clock_limit *limit)
{
    double edge = limit->side > 0 ? piece->least : piece->most;
    return limit->grade >= piece->grade &&
           fabs(edge - level_of(limit, &piece->line)) < limit->waited / 4;
}

/* Returns the correction that the hints speak for, or NaN if there are none. Noise only ever makes
 * a limit looser, so the truth is no further from an edge than the least slack on that side. */
static double follow_hints(struct fitting *f, struct piece *piece)
{
    double slack_below = INFINITY, slack_above = INFINITY;
    for (const struct clock_limit *limit = piece->first; limit < piece->end; limit++) {
        if (!is_believed(piece, limit))
            continue;
        double *slack = limit->side > 0 ? &slack_below : &slack_above;
        double level = hinted_level(limit, &piece->line);
        *slack = fmin(*slack, fabs(level - level_of(limit, &piece->line)));
        piece->transfer = piece->hints ? fmin(piece->transfer, limit->transfer) : limit->transfer;
        f->values[piece->hints++] = level;
    }
    if (!piece->hints)
        return NAN;
    double room = piece->most - piece->least;
    if (room > slack_below + slack_above)
        return piece->least + room * (slack_below + 1) / (slack_below + slack_above + 2);
    qsort(f->values, piece->hints, sizeof *f->values, compare_reals);
    return clamped(f->values[piece->hints / 2],
                   isinf(slack_above) ? -INFINITY : piece->most - slack_above,
                   isinf(slack_below) ? INFINITY : piece->least + slack_below);
}

static void measure_misses(struct fitting *f, struct piece *piece)
{
    size_t count = 0;
    double previous = 0;
    for (const struct clock_limit *limit = piece->first; limit < piece->end; limit++) {
        if (limit->grade < piece->grade)
            continue;
        double miss = hinted_level(limit, &piece->line) - piece->line.correction;
        piece->sum_of_changes += count ? fabs(miss - previous) : 0;
        piece->sum_of_misses += f->values[count++] = fabs(previous = miss);
    }
    if (!count)
        return;
    qsort(f->values, count, sizeof *f->values, compare_reals);
    piece->spread = f->values[count * 4 / 5];
    piece->worst_miss = f->values[count - 1];
    piece->may_bend = count >= MANY_HINTS;
}

static double guess_without_hints(const struct fitting *f, const struct piece *piece)
{
    if (f->curve.points.count)
        return line_at(&f->last, piece->line.time);
    if (isfinite(piece->most - piece->least))
        return (piece->least + piece->most) / 2;
    return f->problem->has_init ? f->problem->init_correction : f->problem->identity;
}

static struct piece fit_line(struct fitting *f, const struct clock_limit *first,
                             const struct clock_limit *end)
{
    struct piece piece = {first,
                          end,
                          (size_t)(end - first) < f->problem->limits.count,
                          {first < end ? first->time : f->problem->init_time}};
    size_t sure = 0;
    for (const struct clock_limit *limit = first; limit < end; limit++)
        sure += limit->grade == SURE_HINT;
    piece.grade = sure >= ENOUGH_SURE_HINTS ? SURE_HINT : WEAK_HINT;
    choose_slope(f, &piece, f->last.slope);
    double wanted = follow_hints(f, &piece);
    if (isnan(wanted))
        wanted = guess_without_hints(f, &piece);
    double margin = fmin((piece.most - piece.least) / 2, MARGIN_NS);
    piece.line.correction = clamped(wanted, piece.least + margin, piece.most - margin);
    measure_misses(f, &piece);
    return piece;
}

static double doubt_of(const struct fitting *f, const struct piece *piece)
{
    const struct curve_problem *problem = f->problem;
    double at = piece->line.correction;
    double farthest = fmax(fabs(at - piece->least), fabs(piece->most - at));
    if (piece->hints)
        return fmin(farthest, piece->spread + MARGIN_NS);
    if (problem->has_init)
        return fmin(farthest, fabs(at - problem->init_correction) + INIT_SPREAD_NS);
    return isfinite(farthest) ? farthest : MOST_STALL_NS;
}

static bool is_crossed(const struct fitting *f, const struct piece *piece)
{
    return piece->least - piece->most > f->problem->tolerance;
}

/* The hints leave the line smoothly, as a clock does and noise does not. A spell of load does too,
 * but by more than a rate wanders and by less than a step. */
static bool is_bent(const struct piece *piece)
{
    if (piece->is_part && piece->spread > MOST_STALL_NS && piece->end - piece->first > 3)
        return true;
    if (!piece->may_bend || piece->sum_of_misses < 1.5 * piece->sum_of_changes)
        return false;
    double wander = MOST_WANDER * (piece->end[-1].time - piece->first->time);
    return (piece->spread > SLIGHT_NS && piece->worst_miss < wander) ||
           piece->worst_miss > MOST_STALL_NS;
}

/* NOLINTNEXTLINE(misc-no-recursion): it halves the limits */
static void add_pieces(struct fitting *f, const struct piece *piece)
{
    size_t count = (size_t)(piece->end - piece->first);
    if (is_crossed(f, piece) || is_bent(piece)) {
        struct piece half = fit_line(f, piece->first, piece->first + count / 2);
        add_pieces(f, &half);
        half = fit_line(f, piece->first + count / 2, piece->end);
        add_pieces(f, &half);
        return;
    }
    struct curve *curve = &f->curve;
    if (!curve->points.count)
        curve->slope_before = piece->line.slope;
    curve->slope_after = piece->line.slope;
    f->last = piece->line;
    double ends[] = {piece->line.time, count ? piece->end[-1].time : piece->line.time};
    for (size_t i = 0; i < LENGTH_OF(ends); i++)
        table_append(&curve->points,
                     &(struct curve_point){ends[i], line_at(&piece->line, ends[i])});
    curve->doubt +=
        doubt_of(f, piece) * (count ? (double)count / (double)f->problem->limits.count : 1);
}

/* Of the nearest limits of the other side in one direction: whether some cannot hold together with
 * this one, or else 0. -1 if there are too few to tell. */
static int is_contradicted(const struct curve_problem *problem, size_t place, int direction)
{
    const struct clock_limit *all = problem->limits.rows, *own = &all[place];
    int witnesses = 0, against = 0;
    for (int far = 1; far <= FARTHEST_WITNESS && witnesses < WITNESSES; far++) {
        place += (size_t)direction;
        if (place >= problem->limits.count)
            break;
        const struct clock_limit *other = &all[place];
        if (other->side == own->side)
            continue;
        witnesses++;
        against += own->side * (own->correction - other->correction) >
                   problem->tolerance + MOST_DRIFT * fabs(own->time - other->time);
    }
    return witnesses < 2 ? -1 : against >= 2;
}

/* A wrong match contradicts what came before it and after it. A step contradicts only one. */
static void drop_outliers(struct curve_problem *problem)
{
    struct table kept = {&clock_limit_schema};
    for (size_t i = 0; i < problem->limits.count; i++) {
        int before = is_contradicted(problem, i, -1), after = is_contradicted(problem, i, 1);
        if (!before || !after || before + after < 0)
            table_append(&kept, table_row(&problem->limits, i));
    }
    if (kept.count) {
        problem->limits.count = 0;
        table_copy(&problem->limits, &kept);
    }
    table_clear(&kept);
}

static double distance_from_identity(const struct fitting *f, const struct piece *whole)
{
    double last_time = whole->first < whole->end ? whole->end[-1].time : whole->line.time;
    return fmax(fabs(whole->line.correction - f->problem->identity),
                fabs(line_at(&whole->line, last_time) - f->problem->identity));
}

static double distance_from_init(const struct curve_problem *problem, double correction)
{
    return fabs(correction - clamped(correction, problem->init_least, problem->init_most));
}

/* A clock stays as it is, unless a limit forbids that or the evidence is beyond doubt. */
static bool needs_correction(const struct fitting *f, const struct piece *whole)
{
    const struct curve_problem *problem = f->problem;
    for (const struct clock_limit *limit = whole->first; limit < whole->end; limit++)
        if (limit->side * (limit->correction - problem->identity) > 0)
            return true;
    double distance = distance_from_identity(f, whole);
    double chance = whole->hints < ENOUGH_HINTS ? MOST_STALL_NS + 4 * whole->spread
                    : whole->hints < MANY_HINTS ? 100 * whole->spread
                                                : 4 * whole->spread;
    double explicable = MOST_LATENCY_NS + 2 * whole->transfer + chance;
    bool hints_say_so = whole->hints && distance > explicable;
    if (hints_say_so && whole->grade == SURE_HINT)
        return true;
    if (!problem->has_init)
        return false;
    double at_init = line_at(&whole->line, problem->init_time);
    return distance_from_init(problem, at_init) <
               distance_from_init(problem, problem->identity) / 2 ||
           (hints_say_so &&
            fabs(at_init - problem->init_correction) + INIT_SPREAD_NS < distance / 4);
}

static struct piece fit_whole(struct fitting *f)
{
    const struct clock_limit *first = f->problem->limits.rows;
    return fit_line(f, first, END_OF(first, f->problem->limits.count));
}

struct curve curve_fit(struct curve_problem *problem)
{
    struct fitting f = {problem,
                        {{&point_schema}},
                        .values = xcalloc(problem->limits.count + 1, sizeof *f.values),
                        .hints = xcalloc(problem->limits.count + 1, sizeof *f.hints)};
    table_sort(&problem->limits, compare_limits);
    struct piece whole = fit_whole(&f);
    if (is_crossed(&f, &whole)) {
        drop_outliers(problem);
        whole = fit_whole(&f);
    }
    if (needs_correction(&f, &whole))
        add_pieces(&f, &whole);
    else
        f.curve.doubt = doubt_of(&f, &whole) + distance_from_identity(&f, &whole);
    free(f.values);
    free(f.hints);
    return f.curve;
}
