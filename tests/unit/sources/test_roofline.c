/* Points, bounds and their plot, from tables whose answers are known. */
#include "sources/roofline/chart/chart.h"

#include "config/settings.h"
#include "plot/labels.h"
#include "sources/roofline/summary.h"
#include "sources/roofline/tables.h"
#include "unit.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double rates[ROOF_COUNT] = {400e9, 200e9, 100e9, 20e9, 8e9,
                                         64e9,  128e9, 8e9,   32e9, 64e9};

static void init_step(struct profile *step)
{
    profile_init(step, LEVEL_STEP);
    table_append(&step->digest.overview, &(struct digest_row){.elapsed_s = 10});
    for (int roof = 0; roof < ROOF_COUNT; roof++)
        table_append(roofs_table(step),
                     &(struct roof_row){roof, "CPU", "AVX2", {4}, {rates[roof]}});
}

static void add_loop(struct profile *step, double threads, double time_s, double gflops,
                     double intensity, double vector_share)
{
    double flops = gflops * 1e9 * time_s;
    table_append(work_table(step), &(struct work_row){NOT_KNOWN,
                                                      CODE_LOOP,
                                                      "a.out",
                                                      "f",
                                                      "f",
                                                      "f.c",
                                                      (int64_t)work_table(step)->count + 1,
                                                      NOT_KNOWN,
                                                      {threads},
                                                      {.cpu_s = {time_s * threads},
                                                       .double_flops = {flops},
                                                       .vector_flops = {flops * vector_share},
                                                       .bytes = {flops / intensity}}});
}

UNIT_TEST(the_bound_is_the_lowest_roof_above_for_the_loops_own_cores)
{
    const struct {
        double threads, gflops, intensity, vector_share;
        enum roof bound;
        double share;
    } cases[] = {
        {4, 1, 0.1, 1, ROOF_DRAM, 0.5},       {4, 5, 0.1, 1, ROOF_L3, 0.5},
        {1, 1, 0.1, 1, ROOF_L3, 0.4},         {4, 4, 10, 0, ROOF_DP_SCALAR, 0.5},
        {4, 4, 10, 1, ROOF_DP_VECTOR, 0.125}, {4, 48, 10, 1, ROOF_DP_FMA, 0.75},
        {4, 2.1, 0.1, 1, ROOF_DRAM, 1.05},    {4, 80, 0.1, 1, ROOF_L1, 2},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct profile step;
        struct roofline r;
        init_step(&step);
        add_loop(&step, cases[i].threads, 2, cases[i].gflops, cases[i].intensity,
                 cases[i].vector_share);
        roofline_create(&step, NULL, &r);
        assert_int_equal(r.loops[0].bound, cases[i].bound);
        assert_float_equal(r.loops[0].share_of_bound, cases[i].share, 1e-6);
        assert_float_equal(r.overview.rate / 1e9, cases[i].gflops, 1e-4);
        roofline_destroy(&r);
        profile_destroy(&step);
    }
}

UNIT_TEST(a_node_without_roofs_counts_as_the_others)
{
    struct profile step;
    struct roofline r;
    init_step(&step);
    add_loop(&step, 6, 1, 1, 1, 1);
    for (int roof = 0; roof < ROOF_COUNT; roof++)
        table_append(roofs_table(&step), &(struct roof_row){roof, "CPU", "", {2}});
    roofline_create(&step, NULL, &r);
    assert_float_equal(r.roofs[ROOF_DRAM] / 1e9, 30, 1e-6);
    roofline_destroy(&r);
    profile_destroy(&step);
}

UNIT_TEST(amounts_add_up_the_same_in_any_order)
{
    unsigned seed = 1;
    struct amount parts[50], forth = {0}, back = {0};
    for (size_t i = 0; i < LENGTH_OF(parts); i++)
        parts[i] = (struct amount){pow(10, rand_r(&seed) % 2600 / 100.0 - 6)};
    for (size_t i = 0; i < LENGTH_OF(parts); i++) {
        amount_add(&forth, &parts[i]);
        amount_add(&back, &parts[LENGTH_OF(parts) - 1 - i]);
    }
    assert_true(forth.value == back.value);
}

static double by_length(const char *text, double size, bool is_bold)
{
    (void)is_bold;
    return (double)strlen(text) * size * 0.6;
}

static struct box box_of(const struct shape *shape)
{
    if (shape->kind != SHAPE_TEXT)
        return (struct box){shape->x - shape->size, shape->y - shape->size, shape->x + shape->size,
                            shape->y + shape->size};
    return (struct box){shape->x, shape->y - 0.75 * shape->size,
                        shape->x + by_length(shape->text, shape->size, false),
                        shape->y + 0.2 * shape->size};
}

/* Returns how many points have their times. */
static size_t assert_no_overlap(const struct drawing *d)
{
    size_t labels = 0;
    for (const struct shape *a = d->shapes; a < d->shapes + d->count; a++) {
        if (a->kind != SHAPE_TEXT || a->angle != 0)
            continue;
        struct box one = box_of(a);
        labels += strncmp(a->text, "Time ", 5) == 0;
        assert_true(one.left >= 0 && one.top >= 0 && one.right <= d->width &&
                    one.bottom <= d->height);
        for (const struct shape *b = d->shapes; b < d->shapes + d->count; b++) {
            struct box other = box_of(b);
            if (a != b && b->kind != SHAPE_LINE && b->angle == 0 && one.left < other.right &&
                other.left < one.right && one.top < other.bottom && other.top < one.bottom)
                fail_msg("\"%s\" covers \"%s\"", a->text, b->text ? b->text : "a point");
        }
    }
    return labels;
}

UNIT_TEST(every_point_has_a_label_that_covers_nothing)
{
    for (unsigned round = 1; round <= 24; round++) {
        unsigned seed = round;
        struct profile step;
        init_step(&step);
        size_t count = round == 1 ? 60 : round;
        double spread = round % 3 * 0.02; /* 0 puts them all in one place */
        for (size_t i = 0; i < count; i++)
            add_loop(&step, 4, 1, pow(10, (rand_r(&seed) % 100 - 50) * spread),
                     pow(10, (rand_r(&seed) % 100 - 50) * spread), 1);
        struct roofline r;
        struct chart chart;
        struct drawing drawing;
        roofline_create(&step, NULL, &r);
        chart_create(&r, (struct chart_options){CHART_ALL, 0, 1, round % 3, MOST_CHART_POINTS},
                     &chart);
        chart_draw(&chart, "title", by_length, &drawing);
        assert_int_equal(assert_no_overlap(&drawing), count + 1);
        drawing_destroy(&drawing);
        chart_destroy(&chart);
        roofline_destroy(&r);
        profile_destroy(&step);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bound_is_the_lowest_roof_above_for_the_loops_own_cores),
        cmocka_unit_test(a_node_without_roofs_counts_as_the_others),
        cmocka_unit_test(amounts_add_up_the_same_in_any_order),
        cmocka_unit_test(every_point_has_a_label_that_covers_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
