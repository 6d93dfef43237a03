/* What a method has found, on its way through tables, merges and filters into every report. */
#include "diff/print.h"
#include "made_sites.h"
#include "merge/digest.h"
#include "merge/filter.h"
#include "merge/partial.h"
#include "report/report.h"
#include "site/core_hours.h"
#include "sources/waits/summary.h"
#include "sources/waits/totals.h"
#include "util/text.h"

#include <jansson.h>

#define S INT64_C(1000000000)
#define RUN_S 100.0
#define MPI_S 50.0

/* The rows of each rank's tree. A call's site has the same number, less FIRST_CALL. */
enum {
    CHEMISTRY,
    SOLVE,
    RECV,
    FIRST_CALL = RECV,
    ISEND,
    WAIT,
    ALLREDUCE,
    INIT,
    NODES
};

static const struct {
    int64_t parent;
    const char *name;
    double time_s;
} nodes[NODES] = {{NOT_KNOWN, "chemistry", 40},     {NOT_KNOWN, "solve", 40},
                  {SOLVE, "MPI_Recv", 20},          {SOLVE, "MPI_Isend", 4},
                  {SOLVE, "MPI_Wait", 6},           {NOT_KNOWN, "MPI_Allreduce", 20},
                  {NOT_KNOWN, "MPI_Init", 0.000001}};

static struct site_key site_of(int64_t node)
{
    return made_site(SITE_OF_MPI, nodes[node].name, "step", 210 + node - FIRST_CALL);
}

static void make_rank(struct profile *rank, int64_t number, int64_t ranks)
{
    profile_init(rank, LEVEL_RANK);
    table_append(&rank->launch,
                 &(struct launch_row){.launch_id = "x", .features = "mpi,regions", .ranks = ranks});
    table_append(&rank->ranks,
                 &(struct rank_row){
                     number, .instrumented = 1, .complete = 1, .uses_mpi = 1, .end_unix_s = RUN_S,
                     .elapsed_s = RUN_S, .window_s = RUN_S, .mpi_s = MPI_S, .user_cpu_s = RUN_S,
                     .split.s = {[SPLIT_PROGRAM] = RUN_S - MPI_S, [SPLIT_COMMUNICATION] = MPI_S}});
    struct site_index sites = {sites_table(rank)};
    for (int64_t i = 0; i < NODES; i++) {
        double time_s = nodes[i].time_s;
        table_append(&rank->tree,
                     &(struct tree_row){
                         {nodes[i].parent, i < FIRST_CALL ? KIND_REGION : KIND_MPI, nodes[i].name},
                         {1},
                         time_s,
                         time_s});
        if (i >= FIRST_CALL)
            add_site_use(
                &sites, rank, site_of(i),
                (struct site_use_row){.region = nodes[i].parent, .calls = 1, .time_s = time_s});
    }
    site_index_destroy(&sites);
}

static void add_wait(struct found *found, int64_t node, struct found_wait wait)
{
    wait.node = node;
    wait.site = node - FIRST_CALL;
    table_append(&found->waits, &wait);
}

static void add_cause(struct found *found, int64_t region, int64_t caused_ns)
{
    struct site_key site = site_of(ALLREDUCE);
    table_append(&found->causes,
                 &(struct found_cause){region, "", SPLIT_PROGRAM, site_hash(&site), caused_ns});
}

typedef void finder(struct found *found, int64_t rank, int64_t ranks);

static void store(struct profile *rank, finder *find)
{
    struct found found;
    found_init(&found);
    found.method = WAITS_SAMPLED;
    find(&found, row_rank(rank->ranks.rows), profile_launch(rank)->ranks);
    waits_store(rank, &found);
    found_destroy(&found);
}

/* With several `parts`, the ranks are dealt out at random, and come from the last down. */
static struct job merged(int64_t ranks, finder *find, size_t parts)
{
    struct partial *partials = xcalloc(parts, sizeof *partials);
    for (size_t i = 0; i < parts; i++)
        partial_init(&partials[i]);
    for (int64_t i = 0; i < ranks; i++) {
        struct profile rank;
        make_rank(&rank, parts > 1 ? ranks - 1 - i : i, ranks);
        store(&rank, find);
        partial_add_rank(&partials[random_below(parts)], &rank);
        profile_destroy(&rank);
    }
    for (size_t i = 1; i < parts; i++)
        partial_add_step(partials, &partials[i].step);
    partial_finish(partials);
    table_append(&partials->step.merge, &(struct merge_row){1});
    struct job job = {0};
    digest_compute(job_put_step(&job, &partials->step, "0"));
    assert_null(profile_fault(job.steps));
    for (size_t i = 0; i < parts; i++)
        partial_destroy(&partials[i]);
    free(partials);
    return job;
}

static char *printed(report_printer *print, struct job *job, const char *table)
{
    struct buffer text;
    struct error error;
    assert_int_equal(
        print(buffer_open(&text), job, &(struct report_options){.table = table}, &error), 0);
    return buffer_close(&text);
}

/* Passes over how lines are wrapped. Frees `text`. */
static void assert_says(char *text, const char *words)
{
    char *to = text;
    for (const char *from = text; *from; from++)
        if (!strchr(" \n", *from) || (to > text && to[-1] != ' '))
            *to++ = (char)(*from == '\n' ? ' ' : *from);
    *to = '\0';
    if (!strstr(text, words))
        fail_msg("\"%s\" is not in: %s", words, text);
    free(text);
}

/* Follows a path such as "waits.causes.0.caused_s" in the report's step. Null gives NaN. */
static double reported(struct job *job, const char *path)
{
    char *text = printed(report_json, job, NULL), *keys = xformat("steps.0.%s", path);
    json_t *report = json_loads(text, 0, NULL), *at = report;
    for (char *rest = keys; rest;) {
        const char *key = strsep(&rest, ".");
        at = json_is_array(at) ? json_array_get(at, strtoul(key, NULL, 10))
                               : json_object_get(at, key);
        if (!at)
            fail_msg("the report has no %s", path);
    }
    double value = json_is_null(at)    ? NAN
                   : json_is_array(at) ? (double)json_array_size(at)
                                       : json_number_value(at);
    json_decref(report);
    free(keys);
    free(text);
    return value;
}

#define assert_reported(job, path, expected) assert_near(reported(job, path), expected, 1e-6)

static void narrow(struct job *job, const char *ranks, char *region)
{
    struct filter filter = {.ranks = ranks, .regions = {&region, region != NULL}};
    assert_int_equal(job_filter(job, &filter, &(struct error){{0}}), 0);
}

static const struct site_use_row *use_at(const struct profile *rank, int64_t node)
{
    return table_row(site_uses_table(rank), (size_t)(node - FIRST_CALL));
}

static void find_too_much(struct found *found, int64_t rank, int64_t ranks)
{
    add_wait(found, RECV, (struct found_wait){.wait_ns = 15 * S, .late_receiver_ns = 30 * S});
    add_wait(found, RECV, (struct found_wait){.wait_ns = 15 * S, .undecided_ns = S});
    add_wait(found, INIT, (struct found_wait){.wait_ns = S});
    add_wait(found, NODES + 7, (struct found_wait){.wait_ns = S});
    table_append(&found->waits, &(struct found_wait){ALLREDUCE, NOT_KNOWN, 3 * S, 0, 19 * S});
    table_append(&found->partners, &(struct found_partner){RECV, ranks, S});
    table_append(&found->partners, &(struct found_partner){RECV, rank, -S});
    table_append(&found->causes, &(struct found_cause){NODES, "f", SPLIT_PARTS, 0, S, 2 * S});
}

UNIT_TEST(each_second_of_a_call_is_given_out_once)
{
    struct profile rank;
    make_rank(&rank, 0, 2);
    store(&rank, find_too_much);
    assert_near(use_at(&rank, RECV)->waits.wait_s, 20, 0);
    assert_near(use_at(&rank, RECV)->waits.late_receiver_s, 20, 0);
    assert_near(use_at(&rank, RECV)->waits.undecided_s, 0, 0);
    assert_near(use_at(&rank, ALLREDUCE)->waits.wait_s, 3, 0);
    assert_near(use_at(&rank, ALLREDUCE)->waits.undecided_s, 17, 0);
    assert_near(use_transfer_s(use_at(&rank, ISEND)), 4, 0);
    assert_near(use_at(&rank, WAIT)->waits.undecided_s, 6, 0);
    assert_true(isnan(use_at(&rank, INIT)->waits.wait_s));
    const struct rank_waits_row *all = rank_waits_table(&rank)->rows;
    assert_near(all->waits.wait_s + all->waits.undecided_s + all->transfer_s, MPI_S, 1e-9);
    assert_near(all->passed_on_s, 1, 0);
    assert_int_equal(wait_partners_table(&rank)->count, 0);
    assert_null(profile_fault(&rank));
    profile_destroy(&rank);
}

/* Each rank waits 16 s in the reduction for the next one's chemistry, and rank n waits n s in its
 * receive for rank 0's solve. */
static void find_moving(struct found *found, int64_t rank, int64_t ranks)
{
    add_wait(found, ALLREDUCE,
             (struct found_wait){
                 .wait_ns = 16 * S, .own_error_ns = 2 * S, .shared_error_ns = 3 * S / 4});
    add_wait(found, RECV, (struct found_wait){.wait_ns = rank % 4 * S});
    add_wait(found, WAIT, (struct found_wait){.undecided_ns = S});
    table_append(&found->partners, &(struct found_partner){ALLREDUCE, (rank + 1) % ranks, 16 * S});
    table_append(&found->partners, &(struct found_partner){RECV, 0, rank % 4 * S});
    add_cause(found, CHEMISTRY, (12 + rank % 2 * 8) * S);
    add_cause(found, SOLVE, rank ? S / 100 : 6 * S);
    found->ideal_ns = 80 * S;
}

UNIT_TEST(the_report_has_the_sums_and_their_error)
{
    struct job job = merged(4, find_moving, 1);
    assert_reported(&job, "waits.wait_s.sum", 70);
    assert_reported(&job, "waits.wait_s.max", 19);
    assert_reported(&job, "waits.wait_s.max_rank", 3);
    assert_reported(&job, "waits.undecided_s.mean", 1);
    assert_reported(&job, "waits.transfer_s.sum", 4 * MPI_S - 70 - 4);
    assert_reported(&job, "waits.wait_error_s", 5); /* of 4 s on their own, and 3 s shared */
    assert_reported(&job, "waits.calls.0.wait_sum_s", 64);
    assert_reported(&job, "waits.calls.0.wait_error_s", 5);
    assert_reported(&job, "waits.regions.1.wait_sum_s", 6);
    assert_reported(&job, "waits.regions.1.transfer_sum_s", 4 * 30 - 6 - 4);
    assert_reported(&job, "waits.partners", 7);
    assert_reported(&job, "call_sites.0.wait_s.mean", 16);
    assert_reported(&job, "call_sites.0.wait_error_s", 5);
    assert_reported(&job, "call_sites.1.wait_s.max", 3);
    assert_reported(&job, "call_sites.2.undecided_sum_s", 4);
    assert_true(isnan(reported(&job, "call_sites.4.wait_s")));
    assert_true(isnan(reported(&job, "waits.critical_path")));
    assert_true(isnan(reported(&job, "waits.sampled_wait_s")));
    assert_reported(&job, "efficiency.serialisation", 50.0 / 80);
    assert_reported(&job, "efficiency.transfer", 0.8);
    assert_reported(&job, "efficiency.communication", 0.5);
    assert_says(printed(report_text, &job, NULL),
                "In MPI 17.5 s +/- 1.25 s waiting for other ranks (17.5%), 31.5 s transfer, 1.00 s "
                "undecided");
    job_destroy(&job);
}

UNIT_TEST(a_cause_is_one_row_with_the_ranks_that_matter)
{
    struct job job = merged(4, find_moving, 1);
    assert_reported(&job, "waits.causes", 2);
    assert_reported(&job, "waits.causes.0.ranks", 4);
    assert_reported(&job, "waits.causes.0.caused_s", 64);
    assert_reported(&job, "waits.causes.1.ranks", 1);
    assert_reported(&job, "waits.causes.1.caused_s", 6);
    assert_says(printed(report_text, &job, NULL),
                "Cause 1 Ranks wait 16.0 s (16.0%) at app.c:213 for a rank that changes from step "
                "to step; it is computing in chemistry Cause 2 Ranks wait 1.50 s (1.5%) at "
                "app.c:213 for rank 0; it is computing in solve");
    job_destroy(&job);
}

static void find_stall_among_many(struct found *found, int64_t rank, int64_t ranks)
{
    (void)ranks;
    add_cause(found, CHEMISTRY, rank == 7 ? 600 * S : 5 * S);
}

UNIT_TEST(one_slow_rank_is_not_blamed_for_what_all_the_others_do)
{
    struct job job = merged(100, find_stall_among_many, 1);
    assert_says(printed(report_table, &job, "wait_causes"), "0,7,chemistry,,program,600,");
    assert_says(printed(report_table, &job, "wait_causes"),
                "0,\"0-6,8-99\",chemistry,,program,495,");
    job_destroy(&job);
}

static void find_few_causes(struct found *found, int64_t rank, int64_t ranks)
{
    (void)ranks;
    add_wait(found, RECV, (struct found_wait){.wait_ns = 10 * S});
    add_cause(found, SOLVE, rank ? 0 : 5 * S);
}

UNIT_TEST(waiting_that_has_no_cause_is_told)
{
    struct job job = merged(2, find_few_causes, 1);
    assert_says(printed(report_text, &job, NULL), "The rest 75.0% of the waiting has no cause");
    job_destroy(&job);
}

/* It must find the same whenever it is asked about a rank. */
static void find_anything(struct found *found, int64_t rank, int64_t ranks)
{
    static const char *const functions[] = {"", "f", "\x1b[2J"};
    uint64_t state = (uint64_t)rank + 1;
#define NEXT(below)                                                                           \
    ((int64_t)((state = state * UINT64_C(6364136223846793005) + 1442695040888963407) >> 20) % \
     (below))
    found->method = rank % 11 == 3 ? WAITS_NOT_MEASURED : WAITS_EXACT;
    for (int i = 0; i < 12; i++) {
        int64_t node = NEXT(NODES), call = FIRST_CALL + NEXT(NODES - FIRST_CALL), ns = NEXT(5 * S);
        int64_t late_rank = NEXT(ranks), kind = NEXT(3);
        struct site_key site = site_of(call);
        add_wait(found, call, (struct found_wait){0, 0, ns, ns / 3, ns / 5, ns / 7, ns / 11});
        table_append(&found->partners, &(struct found_partner){call, late_rank, ns});
        table_append(&found->causes, &(struct found_cause){node, functions[kind], kind,
                                                           site_hash(&site), ns, ns / 3, ns / 7});
        table_append(&found->path, &(struct found_path){node, ns / ranks});
    }
#undef NEXT
}

UNIT_TEST(the_order_of_merging_makes_no_difference)
{
    static const char *const tables[] = {"rank_call_sites", "wait_partners", "rank_wait_causes"};
    struct job alone = merged(23, find_anything, 1);
    for (size_t parts = 2; parts < 6; parts++) {
        struct job shared = merged(23, find_anything, parts);
        for (size_t i = 0; i <= LENGTH_OF(tables); i++) {
            report_printer *print = i ? report_table : report_json;
            char *expected = printed(print, &alone, i ? tables[i - 1] : NULL);
            assert_text(printed(print, &shared, i ? tables[i - 1] : NULL), expected);
            free(expected);
        }
        job_destroy(&shared);
    }
    char *text = printed(report_text, &alone, NULL);
    assert_null(strchr(text, '\x1b'));
    assert_says(text, "ranks 3,14 left no record of exchanges");
    assert_reported(&alone, "waits.measured_ranks", 21);
    job_destroy(&alone);
}

UNIT_TEST(filters_divide_the_waiting)
{
    static const char *const halves[] = {"0-9", "10-"}, *const sums[] = {"waits.wait_s.sum",
                                                                         "waits.transfer_s.sum",
                                                                         "waits.undecided_s.sum",
                                                                         "waits.caused_s.sum"};
    struct job whole = merged(23, find_anything, 1), parts[2];
    for (size_t i = 0; i < 2; i++) {
        parts[i] = merged(23, find_anything, 1);
        narrow(&parts[i], halves[i], NULL);
    }
    for (size_t i = 0; i < LENGTH_OF(sums); i++)
        assert_reported(&whole, sums[i],
                        reported(&parts[0], sums[i]) + reported(&parts[1], sums[i]));
    assert_says(printed(report_text, parts, NULL), "The critical path is known only for all ranks");
    job_destroy(&whole);
    job_destroy(&parts[0]);
    job_destroy(&parts[1]);

    struct job job = merged(4, find_moving, 1);
    narrow(&job, "0,2", "solve");
    assert_reported(&job, "waits.wait_s.sum", 2);
    assert_reported(&job, "waits.transfer_s.sum", 2 * 30 - 2 - 2);
    assert_reported(&job, "waits.calls.0.wait_sum_s", 2);
    assert_reported(&job, "waits.regions", 1);
    assert_reported(&job, "waits.partners", 1);
    assert_reported(&job, "waits.causes", 1);
    assert_reported(&job, "waits.caused_s.sum", 6.01);
    assert_reported(&job, "call_sites.0.wait_s.sum", 2);
    assert_true(isnan(reported(&job, "efficiency.serialisation")));
    job_destroy(&job);
}

static void find_very_many(struct found *found, int64_t rank, int64_t ranks)
{
    (void)rank, (void)ranks;
    for (int64_t i = 1; i <= 1000; i++) {
        char function[16];
        snprintf(function, sizeof function, "f%d", (int)i);
        table_append(&found->partners, &(struct found_partner){RECV, i, i});
        table_append(&found->causes,
                     &(struct found_cause){SOLVE, function, i % SPLIT_PARTS, 0, i * S});
    }
}

UNIT_TEST(a_rank_of_a_large_step_keeps_its_longest_rows_and_the_sum_of_the_rest)
{
    struct profile rank;
    make_rank(&rank, 0, 100000);
    store(&rank, find_very_many);
    assert_int_equal(wait_partners_table(&rank)->count, 11);
    int64_t waited_ns = 0;
    FOR_EACH_ROW (const struct wait_partner_row, row, wait_partners_table(&rank)) {
        assert_true(row->late_rank == NOT_KNOWN || row->late_rank > 990);
        waited_ns += row->wait_ns;
    }
    assert_int_equal(waited_ns, 500500);
    assert_int_equal(rank_causes_table(&rank)->count, 3);
    FOR_EACH_ROW (const struct rank_cause_row, row, rank_causes_table(&rank))
        assert_true(row->caused_s > 998.5);
    assert_near(waits_of_rank(&rank, 0)->caused_s, 500500, 1e-6);
    profile_destroy(&rank);
}

static void find_large_causes(struct found *found, int64_t rank, int64_t ranks)
{
    find_very_many(found, rank, ranks);
    for (int64_t doing = 0; doing < 5; doing++)
        table_append(&found->causes, &(struct found_cause){CHEMISTRY, "", doing, 0, ranks * S});
}

UNIT_TEST(a_rank_keeps_every_cause_that_matters_to_the_whole_step)
{
    struct profile rank;
    make_rank(&rank, 0, 100000);
    store(&rank, find_large_causes);
    assert_int_equal(rank_causes_table(&rank)->count, 5 + 1);
    profile_destroy(&rank);
}

UNIT_TEST(the_rows_of_folded_regions_are_added_up)
{
    struct profile rank;
    make_rank(&rank, 0, 4);
    table_append(site_uses_table(&rank),
                 &(struct site_use_row){0, CHEMISTRY, RECV - FIRST_CALL, .time_s = 2});
    store(&rank, find_moving);
    profile_renumber(&rank, (int64_t[NODES]){SOLVE, SOLVE, RECV, ISEND, WAIT, ALLREDUCE, INIT});
    rank_fold_tables(&rank);
    assert_near(use_at(&rank, RECV)->waits.undecided_s, 2, 0);
    assert_near(use_transfer_s(use_at(&rank, RECV)), 20, 0);
    assert_int_equal(rank_causes_table(&rank)->count, 1);
    assert_near(((const struct rank_cause_row *)rank_causes_table(&rank)->rows)->caused_s, 18, 0);
    profile_destroy(&rank);
}

static void find_path(struct found *found, int64_t rank, int64_t ranks)
{
    (void)ranks;
    found->method = WAITS_EXACT;
    found->sampled_wait_ns = 3 * S;
    table_append(&found->path,
                 &(struct found_path){rank ? CHEMISTRY : SOLVE, (rank ? 70 : 20) * S});
    table_append(&found->path, &(struct found_path){RECV, 5 * S});
}

UNIT_TEST(the_critical_path_is_given_by_region)
{
    struct job job = merged(2, find_path, 1);
    assert_says(printed(report_table, &job, "critical_path"),
                "0,chemistry,70,0.7,0,70,40 0,solve,30,0.3,10,20,10");
    assert_says(printed(report_text, &job, NULL), "Rank 1 has the largest part of the path: 75.0%");
    assert_reported(&job, "waits.critical_path_s", 100);
    assert_reported(&job, "waits.per_rank.1.critical_path_s", 75);
    assert_reported(&job, "waits.sampled_wait_s.sum", 6);
    job_destroy(&job);
}

static void find_no_path(struct found *found, int64_t rank, int64_t ranks)
{
    (void)rank, (void)ranks;
    found->method = WAITS_EXACT;
}

UNIT_TEST(a_path_that_was_not_found_is_not_empty)
{
    struct job job = merged(2, find_no_path, 1);
    assert_true(isnan(reported(&job, "waits.critical_path")));
    assert_true(isnan(reported(&job, "waits.per_rank.0.critical_path_s")));
    job_destroy(&job);
}

static void find_nothing(struct found *found, int64_t rank, int64_t ranks)
{
    (void)rank, (void)ranks;
    found->method = WAITS_NOT_MEASURED;
}

UNIT_TEST(what_was_not_measured_is_not_zero)
{
    struct job job = merged(2, find_nothing, 1);
    assert_true(isnan(reported(&job, "waits")));
    assert_true(isnan(reported(&job, "call_sites.0.wait_s")));
    assert_true(isnan(reported(&job, "call_sites.0.undecided_sum_s")));
    assert_true(isnan(reported(&job, "efficiency.transfer")));
    assert_says(printed(report_table, &job, "rank_call_sites"), ",1,20,0,,,,, ");
    assert_says(printed(report_text, &job, NULL), "waiting and transfer not measured");
    struct core_hours hours = core_hours_of(job.steps);
    assert_true(isnan(hours.of[USE_WAITING]) && isnan(hours.of[USE_TRANSFER]));
    job_destroy(&job);
}

UNIT_TEST(a_site_books_waiting_apart_from_transfer)
{
    struct job job = merged(4, find_moving, 1);
    struct core_hours hours = core_hours_of(job.steps);
    assert_near(hours.of[USE_WAITING] * SECONDS_IN_HOUR, 70, 1e-6);
    assert_near(hours.of[USE_TRANSFER] * SECONDS_IN_HOUR, 126, 1e-6);
    assert_near(core_hours_communication(&hours) * SECONDS_IN_HOUR, 4 * MPI_S, 1e-6);
    assert_near(hours.lost * SECONDS_IN_HOUR, 4 * MPI_S, 1e-6);
    assert_near(core_hours_idle(&hours), 0, 1e-9);

    /* Waiting for the slowest rank is imbalance, and is not counted again. */
    ((struct digest_row *)job.steps->digest.overview.rows)->efficiency.max_compute_s += 10;
    hours = core_hours_of(job.steps);
    assert_near(hours.of[USE_IMBALANCE] * SECONDS_IN_HOUR, 40, 1e-6);
    assert_near(hours.of[USE_WAITING] * SECONDS_IN_HOUR, 30, 1e-6);
    assert_near(hours.of[USE_TRANSFER] * SECONDS_IN_HOUR, 126, 1e-6);
    job_destroy(&job);
}

static void find_only_transfer(struct found *found, int64_t rank, int64_t ranks)
{
    (void)rank, (void)ranks;
    for (int64_t call = FIRST_CALL; call < NODES; call++)
        add_wait(found, call, (struct found_wait){0});
}

static char *compared(diff_printer *print, finder *before, finder *after)
{
    struct job a = merged(4, before, 1), b = merged(4, after, 1);
    struct job_diff diff = {{"a", "b"}};
    struct buffer text;
    job_diff_add(&diff, &(struct step_pair){{a.steps, b.steps}, "command"}, 1);
    print(buffer_open(&text), &diff, NULL, 0);
    job_diff_destroy(&diff);
    job_destroy(&a);
    job_destroy(&b);
    return buffer_close(&text);
}

UNIT_TEST(a_comparison_tells_which_part_changed)
{
    assert_says(
        compared(diff_text, find_only_transfer, find_moving),
        "In MPI waiting +17.5 s (+/- 1.25 s), transfer -18.5 s, undecided +1.00 s per rank");
    assert_says(compared(diff_json, find_only_transfer, find_moving),
                "\"transfer_s\": { \"a\": 50.0, \"b\": 31.5, \"ideal\": 50.0, \"change\": -18.5,");
    assert_says(compared(diff_csv, find_only_transfer, find_moving), ",17.5,-18.5,1 ");
    assert_says(compared(diff_text, find_nothing, find_moving),
                "waiting for other ranks n/a 17.5 s n/a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_second_of_a_call_is_given_out_once),
        cmocka_unit_test(the_report_has_the_sums_and_their_error),
        cmocka_unit_test(a_cause_is_one_row_with_the_ranks_that_matter),
        cmocka_unit_test(one_slow_rank_is_not_blamed_for_what_all_the_others_do),
        cmocka_unit_test(waiting_that_has_no_cause_is_told),
        cmocka_unit_test(the_order_of_merging_makes_no_difference),
        cmocka_unit_test(filters_divide_the_waiting),
        cmocka_unit_test(a_rank_of_a_large_step_keeps_its_longest_rows_and_the_sum_of_the_rest),
        cmocka_unit_test(a_rank_keeps_every_cause_that_matters_to_the_whole_step),
        cmocka_unit_test(the_rows_of_folded_regions_are_added_up),
        cmocka_unit_test(the_critical_path_is_given_by_region),
        cmocka_unit_test(a_path_that_was_not_found_is_not_empty),
        cmocka_unit_test(what_was_not_measured_is_not_zero),
        cmocka_unit_test(a_site_books_waiting_apart_from_transfer),
        cmocka_unit_test(a_comparison_tells_which_part_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
