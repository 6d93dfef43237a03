#include "diff/check.h"

#include "util/text.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The default noise floor: this for all, and for a row also that share of the step's time. */
#define LEAST_NOISE_S 0.01
#define ROW_NOISE_SHARE 0.01

const char *const verdict_labels[] = {[VERDICT_PASSED] = "passed",
                                      [VERDICT_REGRESSED] = "regressed",
                                      [VERDICT_UNDECIDED] = "undecided"};

int guard_parse(const char *text, struct guard *guard, struct error *error)
{
    static const struct guard known[] = {
        {"elapsed", GUARD_ELAPSED},          {"window", GUARD_WINDOW},
        {"region", GUARD_ROWS, KIND_REGION}, {"mpi", GUARD_ROWS, KIND_MPI},
        {"kernel", GUARD_ROWS, KIND_KERNEL}, {"function", GUARD_ROWS, KIND_FUNCTION}};
    for (size_t i = 0; i < LENGTH_OF(known); i++) {
        if (!text_starts_with(text, known[i].text))
            continue;
        const char *rest = text + strlen(known[i].text);
        if (*rest && (known[i].target != GUARD_ROWS || *rest != ':' || !rest[1]))
            break;
        *guard = (struct guard){text, known[i].target, known[i].kind, *rest ? rest + 1 : "*"};
        return 0;
    }
    return fail(error,
                "\"%s\" is not elapsed, window, region[:PATTERN], mpi[:PATTERN], "
                "kernel[:PATTERN] or function[:PATTERN]",
                text);
}

static bool fits(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static bool covers(const struct guard *guard, const struct row_change *row)
{
    return guard->target == GUARD_ROWS && guard->kind == row->kind &&
           (fits(guard->pattern, row->name) || fits(guard->pattern, row->recorded_name));
}

static void doubt(struct check *check, const struct step_diff *step, enum side side,
                  const char *format, ...) PRINTF_LIKE(4, 5);

/* The sentence goes on from "step 0 of A". */
static void doubt(struct check *check, const struct step_diff *step, enum side side,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *rest = xvformat(format, arguments);
    va_end(arguments);
    names_add(&check->doubts,
              xformat("step %s of %s %s", profile_launch(step->pair.steps[side])->step_id,
                      side_name(side), rest));
    free(rest);
}

static bool is_above_limit(const struct check *check, const struct change *change)
{
    return change->excess > check->rules->limit * change->ideal + 1e-9;
}

/* Returns whether it has regressed. */
static bool test(struct check *check, struct regression figure)
{
    double noise_s = check->rules->noise_s;
    if (isnan(noise_s))
        noise_s =
            fmax(LEAST_NOISE_S, figure.name ? ROW_NOISE_SHARE * figure.step->elapsed.ideal : 0);
    if (!is_above_limit(check, figure.change) || figure.change->excess <= noise_s)
        return false;
    size_t count = check->regression_count++;
    if (!(count & (count - 1))) /* at each power of two */
        check->regressions = xreallocarray(check->regressions, 2 * count + 1, sizeof figure);
    check->regressions[count] = figure;
    return true;
}

static void test_total(struct check *check, const struct step_diff *step, const char *kind,
                       const struct change *change)
{
    for (enum side side = 0; side < SIDES; side++) {
        if (!(isfinite(change->of[side]) && change->of[side] > 0)) {
            doubt(check, step, side, "has no %s time to test", kind);
            return;
        }
    }
    check->tested++;
    if (!test(check, (struct regression){step, kind, NULL, false, change}))
        check->within_noise += is_above_limit(check, change);
}

/* One slow rank in a thousand hardly moves the mean, and holds up all the others. */
static void test_row(struct check *check, const struct step_diff *step,
                     const struct row_change *row)
{
    const char *kind = kind_labels[row->kind];
    check->tested++;
    if (!test(check, (struct regression){step, kind, row->name, false, &row->mean}) &&
        !test(check, (struct regression){step, kind, row->name, true, &row->max}))
        check->within_noise +=
            is_above_limit(check, &row->mean) || is_above_limit(check, &row->max);
}

/* All but the elapsed time leaves out pauses, so a run could hide its slow part in one. */
static void doubt_new_pause(struct check *check, const struct step_diff *step,
                            const struct guard *guard)
{
    if (step_digest(step->pair.steps[SIDE_A])->paused_s > 0 ||
        !(step_digest(step->pair.steps[SIDE_B])->paused_s > 0))
        return;
    doubt(check, step, SIDE_B, "was paused and A was not, so it may lack some of what %s guards",
          guard->text);
}

/* Returns whether both steps have whole figures of the guard's kind. */
static bool can_test_rows(struct check *check, const struct step_diff *step,
                          const struct guard *guard)
{
    size_t doubts = check->doubts.count;
    for (enum side side = 0; side < SIDES; side++) {
        const char *loss = step_loss(step->pair.steps[side], guard->kind);
        if (!step_measured(step->pair.steps[side], guard->kind))
            doubt(check, step, side, "did not measure what %s guards", guard->text);
        else if (loss)
            doubt(check, step, side, "may lack some of what %s guards (%s)", guard->text, loss);
    }
    const char *filter = differing_filter(step->pair.steps, guard->kind);
    if (filter)
        doubt(check, step, SIDE_B, "has another %s than A, so %s cannot be tested", filter,
              guard->text);
    return check->doubts.count == doubts;
}

/* Marks the rows to test. Returns whether the guard had anything to say about this step. */
static bool apply_to_rows(struct check *check, const struct step_diff *step,
                          const struct guard *guard, bool *is_guarded)
{
    if (!can_test_rows(check, step, guard))
        return true;
    size_t covered = 0, in_b = 0;
    for (size_t i = 0; i < step->row_count; i++) {
        if (!covers(guard, &step->rows[i]))
            continue;
        covered++;
        in_b += step->rows[i].status != ROW_VANISHED;
        is_guarded[i] = step->rows[i].status != ROW_VANISHED;
    }
    if (covered && !in_b)
        doubt(check, step, SIDE_B, "has nothing that %s guards, though A has", guard->text);
    return covered > 0;
}

static bool can_test_step(struct check *check, const struct step_diff *step)
{
    size_t doubts = check->doubts.count;
    for (enum side side = 0; side < SIDES; side++)
        if (step->failures[side])
            doubt(check, step, side, "did not finish (%s)", step->failures[side]);
    if (step->ranks_differ && !check->rules->scaling_was_chosen)
        doubt(check, step, SIDE_B,
              "has another number of ranks than A; say --scaling strong or --scaling weak");
    return check->doubts.count == doubts;
}

static void test_step(struct check *check, const struct step_diff *step, bool *guard_applied)
{
    bool is_testable = can_test_step(check, step), elapsed = false, window = false;
    bool *is_guarded = xcalloc(step->row_count, sizeof *is_guarded);
    bool uses_mpi = step_digest(step->pair.steps[SIDE_A])->uses_mpi ||
                    step_digest(step->pair.steps[SIDE_B])->uses_mpi;
    bool saw_no_mpi = !uses_mpi && step_digest(step->pair.steps[SIDE_A])->measured_mpi &&
                      step_digest(step->pair.steps[SIDE_B])->measured_mpi;
    for (size_t i = 0; i < check->rules->guard_count; i++) {
        const struct guard *guard = &check->rules->guards[i];
        if (is_testable && guard->target != GUARD_ELAPSED)
            doubt_new_pause(check, step, guard);
        if (!is_testable)
            guard_applied[i] = true;
        else if (guard->target == GUARD_ELAPSED)
            guard_applied[i] = elapsed = true;
        else if (guard->target == GUARD_ROWS)
            guard_applied[i] |= apply_to_rows(check, step, guard, is_guarded);
        else if (!saw_no_mpi)
            guard_applied[i] = window = true;
    }
    if (elapsed)
        test_total(check, step, "elapsed", &step->elapsed);
    if (window)
        test_total(check, step, "window", &step->window);
    for (size_t i = 0; i < step->row_count; i++)
        if (is_guarded[i])
            test_row(check, step, &step->rows[i]);
    free(is_guarded);
}

static void doubt_lone_steps(struct check *check, const struct job_diff *diff)
{
    for (size_t i = 0; i < diff->unpaired_count; i++) {
        enum side side = lone_side(&diff->unpaired[i]);
        names_add(&check->doubts,
                  xformat("step %s of %s has no partner; choose the steps with --step",
                          profile_launch(diff->unpaired[i].steps[side])->step_id, side_name(side)));
    }
    for (enum side side = 0; side < SIDES; side++)
        if (diff->lacks_steps[side])
            names_add(&check->doubts, xformat("a step of %s could not be read", side_name(side)));
}

static int compare_regressions(const void *first, const void *second)
{
    const struct regression *a = first, *b = second;
    int order = COMPARE(b->change->excess, a->change->excess);
    if (!order)
        order = COMPARE(a->step, b->step);
    return order ? order : strcmp(a->name ? a->name : a->kind, b->name ? b->name : b->kind);
}

void check_create(const struct job_diff *diff, const struct check_rules *rules, struct check *check)
{
    *check = (struct check){.rules = rules};
    bool *guard_applied = xcalloc(rules->guard_count, sizeof *guard_applied);
    for (size_t i = 0; i < diff->step_count; i++)
        test_step(check, &diff->steps[i], guard_applied);
    doubt_lone_steps(check, diff);
    for (size_t i = 0; i < rules->guard_count; i++)
        if (!guard_applied[i])
            names_add(&check->doubts,
                      xformat("no step has anything that %s guards", rules->guards[i].text));
    free(guard_applied);

    if (check->regression_count)
        qsort(check->regressions, check->regression_count, sizeof *check->regressions,
              compare_regressions);
    check->verdict = check->regression_count ? VERDICT_REGRESSED
                     : check->doubts.count   ? VERDICT_UNDECIDED
                                             : VERDICT_PASSED;
}

void check_destroy(struct check *check)
{
    free(check->regressions);
    names_destroy(&check->doubts);
}
