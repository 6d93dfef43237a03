/* Steps made by hand, for the tests of the findings. */
#ifndef MADE_STEP_H
#define MADE_STEP_H

#include "analysis/rule.h"
#include "config/features.h"
#include "merge/digest.h"
#include "util/alloc.h"

#include "sources/gpu/tables.h"
#include "sources/io/tables.h"
#include "unit.h"

#include <math.h>

#define GIB (INT64_C(1) << 30)
#define RUN_S 100.0

static struct profile step;
static struct names rules_seen;

static inline struct rank_row *rank_at(size_t index)
{
    return table_row(&step.ranks, index);
}

static inline void replace_text(const char **field, const char *text)
{
    free((char *)*field);
    *field = xstrdup(text);
}

static inline void set_compute(struct rank_row *rank, double seconds)
{
    rank->mpi_s = rank->window_s - seconds;
}

static inline void set_all_compute(double seconds)
{
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        set_compute(rank, seconds);
}

/* The rank spends that much of its time outside MPI in the part, and computes for the rest. */
static inline void set_part(struct rank_row *rank, enum split_part part, double seconds)
{
    rank->split.s[part] = seconds;
}

static inline void set_all_parts(enum split_part part, double seconds)
{
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        set_part(rank, part, seconds);
}

/* As in a file of format 5. */
static inline void forget_splits(void)
{
    for (enum split_part part = 0; part < SPLIT_PARTS; part++)
        set_all_parts(part, NAN);
}

/* Makes each split add up. */
static inline void complete_splits(void)
{
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks) {
        double *s = rank->split.s;
        if (isnan(s[SPLIT_PROGRAM]))
            continue;
        s[SPLIT_COMMUNICATION] = fmax(rank->mpi_s + rank->init_s - rank->evidence.mpi_io_s, 0);
        s[SPLIT_PROGRAM] = rank->elapsed_s;
        for (enum split_part part = SPLIT_PROGRAM + 1; part < SPLIT_PARTS; part++)
            s[SPLIT_PROGRAM] -= fmax(s[part], 0);
        s[SPLIT_PROGRAM] = fmax(s[SPLIT_PROGRAM], 0);
    }
}

static inline void set_features(const char *features)
{
    replace_text(&((struct launch_row *)step.launch.rows)->features, features);
}

/* A healthy step of RUN_S, with a core and 1 of 4 GiB for each rank. */
static inline void make_step(int64_t nodes, int64_t per_node)
{
    if (step.launch.schema)
        profile_destroy(&step);
    profile_init(&step, LEVEL_STEP);
    table_append(&step.launch,
                 &(struct launch_row){.features = "mpi,regions,gpu,io", .ranks = nodes * per_node});
    for (int64_t rank = 0; rank < nodes * per_node; rank++) {
        char node[24], cpus[24];
        snprintf(node, sizeof node, "n%d", (int)(rank / per_node));
        snprintf(cpus, sizeof cpus, "%d", (int)(rank % per_node));
        table_append(&step.ranks,
                     &(struct rank_row){.rank = rank,
                                        .node = node,
                                        .cpus = cpus,
                                        .instrumented = 1,
                                        .complete = 1,
                                        .uses_mpi = 1,
                                        .end_unix_s = RUN_S,
                                        .elapsed_s = RUN_S,
                                        .window_s = RUN_S,
                                        .user_cpu_s = RUN_S,
                                        .peak_memory_bytes = GIB,
                                        .allocation = {per_node, per_node, 256, 4 * GIB * per_node,
                                                       MEMORY_OF_SLURM}});
    }
}

/* Likewise, of tasks that have no MPI. */
static inline void make_tasks(int64_t count)
{
    make_step(1, count);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->uses_mpi = false;
}

static inline void bind_all(const char *cpus)
{
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        replace_text(&rank->cpus, cpus);
}

static inline void allocate_cores(int64_t cores, int64_t cpus)
{
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks) {
        rank->allocation.cores = cores;
        rank->allocation.cpus = cpus;
    }
}

static inline struct spread made_spread(double min_s, double mean_s, double max_s, int64_t max_rank)
{
    return (struct spread){mean_s * (double)step.ranks.count, min_s, mean_s, max_s, max_rank};
}

/* Each rank makes `calls`, of `bytes` each. */
static inline void add_call(const char *name, struct spread time, int64_t calls, int64_t bytes)
{
    calls *= (int64_t)step.ranks.count;
    struct merged_row row = {{NOT_KNOWN, KIND_MPI, name}, {calls, calls * bytes}, .time = time};
    table_append(&step.sizes, &(struct size_row){(int64_t)step.tree.count, bytes, calls});
    table_append(&step.tree, &row);
    table_append(&step.calls, &row);
}

static inline void add_even_call(const char *name, double seconds, int64_t calls, int64_t bytes)
{
    add_call(name, made_spread(seconds, seconds, seconds, 0), calls, bytes);
}

static inline void make_waits(const char *call, double seconds, int64_t calls, int64_t bytes)
{
    make_step(1, 4);
    set_all_compute(RUN_S - seconds);
    add_even_call(call, seconds, calls, bytes);
}

static inline void add_region(const char *name, struct spread compute)
{
    table_append(&step.tree,
                 &(struct merged_row){{NOT_KNOWN, KIND_REGION, name}, .compute = compute});
}

static inline void add_gpu(int64_t rank, double busy_s, double kernel_s)
{
    char id[24];
    snprintf(id, sizeof id, "GPU-%d", (int)rank);
    table_append(devices_table(&step), &(struct device_row){rank, "cuda", rank, id, "G", NOT_KNOWN,
                                                            1, busy_s, kernel_s, busy_s, kernel_s});
    table_append(&step.calls, &(struct merged_row){{NOT_KNOWN, KIND_COPY, "host to device"}, {1}});
}

static inline const struct finding_row *finding_at(size_t index)
{
    assert_true(index < step.digest.findings.count);
    return table_row(&step.digest.findings, index);
}

static inline bool was_seen(const char *rule)
{
    for (size_t i = 0; i < rules_seen.count; i++)
        if (strcmp(rules_seen.items[i], rule) == 0)
            return true;
    return false;
}

static inline void assert_no_advice_has(const char *words)
{
    FOR_EACH_ROW (const struct finding_row, finding, &step.digest.findings)
        if (strstr(finding->next_step, words))
            fail_msg("%s advises in vain: %s", finding->rule, finding->next_step);
}

/* Every step of every test is judged with all features too, so that no rule can ask for one that
 * the run had, or name OpenMP's variables to a program that has none. */
static inline void judge_and_check_advice(void)
{
    bool uses_openmp = false;
    FOR_EACH_ROW (const struct rank_row, rank, &step.ranks)
        uses_openmp |= rank->openmp.threads > 0;
    char *own = xstrdup(profile_launch(&step)->features), *all = features_text(~0U);
    for (int pass = 0; pass < 2; pass++) {
        set_features(pass ? own : all);
        digest_compute(&step);
        if (!pass)
            assert_no_advice_has("--profile");
        if (!uses_openmp)
            assert_no_advice_has("OMP_");
    }
    free(all);
    free(own);
}

/* Returns the rules that hold, in order, with spaces between. */
static inline char *found_rules(void)
{
    complete_splits();
    judge_and_check_advice();
    struct buffer rules;
    FILE *out = buffer_open(&rules);
    for (size_t i = 0; i < step.digest.findings.count; i++) {
        fprintf(out, "%s%s", i ? " " : "", finding_at(i)->rule);
        if (!was_seen(finding_at(i)->rule))
            names_add(&rules_seen, xstrdup(finding_at(i)->rule));
    }
    return buffer_close(&rules);
}

/* For a file's last test, so that no rule comes without one. */
static inline void assert_all_were_seen(const struct rule *rules)
{
    for (; rules && rules->name; rules++)
        if (!was_seen(rules->name))
            fail_msg("no test has a step with the finding %s", rules->name);
}

#define assert_rules(expected) assert_text(found_rules(), expected)

#define assert_has(text, part)                           \
    do {                                                 \
        if (!strstr(text, part))                         \
            fail_msg("\"%s\" lacks \"%s\"", text, part); \
    } while (0)

#define assert_verdict(part)                                                     \
    do {                                                                         \
        assert_rules("");                                                        \
        assert_has(step_digest(&step)->verdict, part);                           \
        assert_int_equal(step_digest(&step)->healthy, !strcmp(part, "Healthy")); \
    } while (0)

#endif
