/* The comparison of two profiles, for programs: JSON and CSV. */
#include "diff/print.h"

#include "model/tree.h"
#include "util/alloc.h"
#include "view/csv_writer.h"
#include "view/json_values.h"
#include "view/time_split.h"

#include <math.h>
#include <stdlib.h>

enum {
    DIFF_SCHEMA = 1
};

static const char *const side_keys[SIDES] = {"a", "b"};

static json_t *change_json(const struct change *change)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "a", json_of_real(change->of[SIDE_A]), "b",
                     json_of_real(change->of[SIDE_B]), "ideal", json_of_real(change->ideal),
                     "change", json_of_real(change->excess), "relative",
                     json_of_real(change->share));
}

static json_t *sentences_json(const struct names *sentences)
{
    return json_of_texts((const char *const *)sentences->items, sentences->count);
}

static json_t *row_json(const struct row_change *row)
{
    json_t *object = json_pack("{s:s, s:o, s:s}", "kind", kind_labels[row->kind], "name",
                               json_of_text(row->name), "status", row_status_labels[row->status]);
    json_put(object, "calls",
             json_pack("{s:o, s:o}", "a", json_of_count(row->calls[SIDE_A]), "b",
                       json_of_count(row->calls[SIDE_B])));
    json_put(object, "mean_s", change_json(&row->mean));
    json_put(object, "max_s", change_json(&row->max));
    if (row->tree) {
        const char *names[MOST_TREE_DEPTH];
        json_put(object, "path", json_of_texts(names, tree_path(row->tree, row->node, names)));
    }
    if (row->tree || row->kind == KIND_FUNCTION) {
        json_put(object, "mean_self_s", change_json(&row->self));
        json_put(object, "max_self_s", change_json(&row->max_self));
    }
    return object;
}

static json_t *run_json(const struct profile *step)
{
    const struct launch_row *launch = profile_launch(step);
    const struct digest_row *digest = step_digest(step);
    char *failure = step_failure(step);
    json_t *object = json_object();
    json_put(object, "id", json_of_text(launch->step_id));
    json_put(object, "job_id", json_of_text(launch->job_id));
    json_put(object, "command", json_of_text(launch->command));
    json_put(object, "ranks", json_of_count(launch->ranks));
    json_put(object, "nodes", json_of_count(digest->nodes));
    json_put(object, "elapsed_s", json_of_real(digest->elapsed_s));
    json_put(object, "finished", json_boolean(!failure));
    json_put(object, "efficiency",
             json_pack("{s:o, s:o, s:o, s:o, s:o}", "parallel",
                       json_of_real(digest->efficiency.parallel), "load_balance",
                       json_of_real(digest->efficiency.load_balance), "communication",
                       json_of_real(digest->efficiency.communication), "serialisation",
                       json_of_real(digest->efficiency.serialisation), "transfer",
                       json_of_real(digest->efficiency.transfer)));
    json_put(object, "peak_memory_bytes", json_of_count(digest->peak_memory_bytes));
    free(failure);
    return object;
}

static json_t *step_json(const struct step_diff *step, size_t top)
{
    json_t *object = json_object(), *differences = json_array();
    for (enum side side = 0; side < SIDES; side++)
        json_put(object, side_keys[side], run_json(step->pair.steps[side]));
    json_put(object, "paired_by", json_string(step->pair.paired_by));
    FOR_EACH_ROW (const struct difference_row, row, &step->differences)
        json_array_append_new(differences,
                              json_pack("{s:o, s:o, s:o}", "what", json_of_text(row->what), "a",
                                        json_of_text(row->a), "b", json_of_text(row->b)));
    json_put(object, "differences", differences);
    json_put(object, "notes", sentences_json(&step->notes));
    json_put(object, "speedup", json_of_real(step->speedup));
    json_put(object, "scaling_efficiency", json_of_real(step->scaling_efficiency));
    json_put(object, "elapsed_s", change_json(&step->elapsed));
    json_put(object, "init_s", change_json(&step->startup));
    json_put(object, "window_s", change_json(&step->window));
    json_put(object, "compute_s", change_json(&step->outside_mpi));
    json_put(object, "mpi_s", change_json(&step->mpi));
    json_put(object, "wait_s", change_json(&step->wait));
    json_put(object, "transfer_s", change_json(&step->transfer));
    json_put(object, "undecided_s", change_json(&step->undecided));
    json_put(object, "wait_error_s", json_of_real(step->wait_error_s));
    json_t *parts = json_object();
    for (enum split_part part = 0; part < SPLIT_PARTS; part++)
        json_put(parts, part_words(part).seconds_key, change_json(&step->parts[part]));
    json_put(object, "time_split", parts);
    enum split_part most = diff_main_part(step);
    json_put(object, "main_part",
             most == SPLIT_PARTS ? json_null() : json_string(part_words(most).seconds_key));
    for (const struct diff_table *table = diff_tables; table < diff_tables + DIFF_TABLES; table++) {
        const struct row_change **rows;
        json_t *array = json_array();
        for (size_t i = 0, count = diff_select(step, table, top, 0, &rows); i < count; i++)
            json_array_append_new(array, row_json(rows[i]));
        json_put(object, table->key, array);
        free(rows);
    }
    return object;
}

static json_t *regression_json(const struct regression *r)
{
    const char *step_id = profile_launch(r->step->pair.steps[SIDE_B])->step_id;
    return json_pack("{s:o, s:s, s:o, s:s?, s:o}", "step", json_of_text(step_id), "kind", r->kind,
                     "name", r->name ? json_of_text(r->name) : json_null(), "over_ranks",
                     !r->name    ? NULL
                     : r->is_max ? "max"
                                 : "mean",
                     "time_s", change_json(r->change));
}

static json_t *check_json(const struct check *check)
{
    json_t *object = json_object(), *guards = json_array(), *regressions = json_array();
    for (size_t i = 0; i < check->rules->guard_count; i++)
        json_array_append_new(guards, json_of_text(check->rules->guards[i].text));
    for (size_t i = 0; i < check->regression_count; i++)
        json_array_append_new(regressions, regression_json(&check->regressions[i]));
    json_put(object, "verdict", json_string(verdict_labels[check->verdict]));
    json_put(object, "fail_above", json_of_real(check->rules->limit));
    json_put(object, "guards", guards);
    json_put(object, "tested", json_of_count(check->tested));
    json_put(object, "within_noise", json_of_count(check->within_noise));
    json_put(object, "regressions", regressions);
    json_put(object, "untested", sentences_json(&check->doubts));
    return object;
}

static json_t *profile_json(const struct job_diff *diff, enum side side)
{
    json_t *unpaired = json_array();
    for (size_t i = 0; i < diff->unpaired_count; i++)
        if (diff->unpaired[i].steps[side])
            json_array_append_new(unpaired, run_json(diff->unpaired[i].steps[side]));
    return json_pack("{s:o, s:o}", "path", json_of_text(diff->paths[side]), "unpaired", unpaired);
}

void diff_json(FILE *out, const struct job_diff *diff, const struct check *check, size_t top)
{
    json_t *steps = json_array();
    for (size_t i = 0; i < diff->step_count; i++)
        json_array_append_new(steps, step_json(&diff->steps[i], top));
    json_t *all = json_pack("{s:i, s:o, s:o, s:s, s:o, s:o}", "schema", DIFF_SCHEMA, "a",
                            profile_json(diff, SIDE_A), "b", profile_json(diff, SIDE_B), "scaling",
                            scaling_labels[diff->scaling], "check",
                            check ? check_json(check) : json_null(), "steps", steps);
    json_dumpf(all, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(all);
}

static void start_csv_row(struct csv *csv, const struct step_diff *step, const char *kind,
                          const char *name, const char *status, const struct change *change)
{
    for (enum side side = 0; side < SIDES; side++)
        csv_text(csv, profile_launch(step->pair.steps[side])->step_id);
    csv_text(csv, kind);
    csv_text(csv, name);
    csv_text(csv, status);
    csv_real(csv, change->of[SIDE_A]);
    csv_real(csv, change->of[SIDE_B]);
    csv_real(csv, change->ideal);
    csv_real(csv, change->excess);
    csv_real(csv, change->share);
}

static void write_csv_row(struct csv *csv, const struct step_diff *step,
                          const struct row_change *row)
{
    start_csv_row(csv, step, kind_labels[row->kind], row->name, row_status_labels[row->status],
                  &row->self);
    for (enum side side = 0; side < SIDES; side++)
        csv_real(csv, row->max_self.of[side]);
    for (enum side side = 0; side < SIDES; side++)
        csv_real(csv, row->mean.of[side]);
    for (enum side side = 0; side < SIDES; side++)
        csv_count(csv, row->calls[side]);
    for (int part = 0; part < SPLIT_PARTS; part++)
        csv_real(csv, NAN);
    fputs(",,,", csv->out);
    csv_end_row(csv);
}

/* Only a step's own row has the changes of the time split's parts, and of waiting. */
static void write_csv_total(struct csv *csv, const struct step_diff *step)
{
    start_csv_row(csv, step, "step", "elapsed", row_status_labels[step->status], &step->elapsed);
    fputs(",,,,,,", csv->out);
    for (int part = 0; part < SPLIT_PARTS; part++)
        csv_real(csv, step->parts[part].excess);
    csv_real(csv, step->wait.excess);
    csv_real(csv, step->transfer.excess);
    csv_real(csv, step->undecided.excess);
    csv_end_row(csv);
}

#define PART_HEADING(part, key) "," key "_change_s"

void diff_csv(FILE *out, const struct job_diff *diff, const struct check *check, size_t top)
{
    (void)check;
    struct csv csv = {out};
    fputs("step_a,step_b,kind,name,status,a_s,b_s,ideal_s,change_s,relative,max_a_s,max_b_s,"
          "inclusive_a_s,inclusive_b_s,calls_a,calls_b" SPLIT_PART_LIST(
              PART_HEADING) ",wait_change_s,transfer_change_s,undecided_change_s\n",
          out);
    for (const struct step_diff *step = diff->steps; step < END_OF(diff->steps, diff->step_count);
         step++) {
        write_csv_total(&csv, step);
        for (size_t t = 0; t < DIFF_TABLES; t++) {
            const struct row_change **rows;
            size_t count = diff_select(step, &diff_tables[t], top, 0, &rows);
            for (size_t i = 0; i < count; i++)
                write_csv_row(&csv, step, rows[i]);
            free(rows);
        }
    }
}
