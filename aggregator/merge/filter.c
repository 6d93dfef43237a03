#include "merge/filter.h"

#include "analysis/region_match.h"
#include "analysis/step_choice.h"
#include "journal/filters.h"
#include "merge/narrow.h"
#include "model/tree.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_NAMED = 12,
    MOST_LISTED_BYTES = 600,
};

/* Destroys `names`. */
static char *list_of(struct names *names)
{
    struct buffer list;
    FILE *out = buffer_open(&list);
    size_t shown = 0;
    for (; shown < names->count && shown < MOST_NAMED && ftell(out) < MOST_LISTED_BYTES; shown++)
        fprintf(out, "%s%.100s", shown ? ", " : "", names->items[shown]);
    if (shown < names->count)
        fprintf(out, " and %zu more", names->count - shown);
    names_destroy(names);
    return buffer_close(&list);
}

static void keep_steps(struct job *job, const bool *kept)
{
    size_t count = 0;
    for (size_t i = 0; i < job->step_count; i++) {
        if (kept[i])
            job->steps[count++] = job->steps[i];
        else
            profile_destroy(&job->steps[i]);
    }
    job->step_count = count;
}

static int filter_steps(struct job *job, const char *ids, struct error *error)
{
    bool *kept = xcalloc(job->step_count, sizeof *kept);
    char *list = xstrdup(ids);
    int result = 0;
    for (char *rest = list; result == 0 && rest;)
        result =
            steps_mark(job, text_trim(strsep(&rest, ",")), "the profile", kept, error) ? 0 : -1;
    if (result == 0)
        keep_steps(job, kept);
    for (size_t i = 0; result == 0 && i < job->step_count; i++) {
        free(job->steps[i].selection.steps);
        job->steps[i].selection.steps = xstrdup(ids);
    }
    free(list);
    free(kept);
    return result;
}

/* Each region once, with the shallow ones first. */
static void list_regions(const struct job *job, struct names *paths, struct names *names)
{
    struct table all = {.schema = &tree_schema};
    struct tree_index index = {.tree = &all};
    for (size_t i = 0; i < job->step_count; i++) {
        const struct table *tree = &job->steps[i].tree;
        int64_t *rows = xcalloc(tree->count, sizeof *rows);
        for (size_t at = 0; at < tree->count; at++) {
            struct tree_key key = *(const struct tree_key *)table_row(tree, at);
            key.parent = key.parent == NOT_KNOWN ? NOT_KNOWN : rows[key.parent];
            rows[at] = tree_index_row(&index, key);
        }
        free(rows);
    }
    for (size_t depth = 1, left = all.count; left; depth++) {
        for (size_t at = 0; at < all.count; at++) {
            const char *path[MOST_TREE_DEPTH];
            if (tree_path(&all, (int64_t)at, path) != depth)
                continue;
            left--;
            if (((const struct tree_key *)table_row(&all, at))->kind != KIND_REGION)
                continue;
            names_add(paths, names_join(&(struct names){(char **)path, depth}, "/"));
            names_add(names, xstrdup(path[depth - 1]));
        }
    }
    tree_index_destroy(&index);
    table_clear(&all);
}

static int fail_for_pattern(const struct job *job, const char *pattern, struct error *error)
{
    struct names paths = {0}, names = {0};
    list_regions(job, &paths, &names);
    int near = text_nearest(basename(pattern), (const char *const *)names.items, names.count);
    bool has_any = paths.count > 0;
    char *hint = has_any && near >= 0 ? xformat(" (did you mean \"%.200s\"?)", paths.items[near])
                                      : xstrdup("");
    char *list = list_of(&paths);
    error_set(error, "no region matches \"%.100s\"%s; %s%s", pattern, hint,
              has_any ? "there are " : "none was recorded", list);
    free(list);
    free(hint);
    names_destroy(&names);
    return -1;
}

/* Returns which of the tree's rows are inside the regions, or NULL if none is. */
static bool *rows_inside(const struct profile *step, char *const *patterns, size_t count)
{
    bool *inside = xcalloc(step->tree.count, sizeof *inside);
    for (size_t i = 0; i < count; i++)
        regions_mark(&step->tree, patterns[i], inside);
    if (memchr(inside, true, step->tree.count))
        return inside;
    free(inside);
    return NULL;
}

static int check_patterns(const struct job *job, const struct names *patterns, struct error *error)
{
    for (size_t i = 0; i < patterns->count; i++) {
        bool *inside = NULL;
        for (size_t step = 0; !inside && step < job->step_count; step++)
            inside = rows_inside(&job->steps[step], &patterns->items[i], 1);
        if (!inside)
            return fail_for_pattern(job, patterns->items[i], error);
        free(inside);
    }
    return 0;
}

static int check_ranks(const struct job *job, const char *ranks, struct error *error)
{
    int64_t most = 0;
    for (size_t i = 0; i < job->step_count; i++)
        if (profile_launch(&job->steps[i])->ranks > most)
            most = profile_launch(&job->steps[i])->ranks;
    for (int64_t rank = 0; rank < most; rank++)
        if (ranges_contain(ranks, rank))
            return 0;
    const char *step = job->step_count > 1 ? "the largest step" : "the step";
    if (most == 1)
        return fail(error, "no rank matches %s; %s has only rank 0", ranks, step);
    return fail(error, "no rank matches %s; %s has ranks 0-%" PRId64, ranks, step, most - 1);
}

/* `unentered` is a step that has the regions, though not on those ranks, or NULL. */
static int fail_for_ranks(const struct profile *unentered, const char *ranks,
                          const struct names *patterns, struct error *error)
{
    if (!unentered)
        return fail(error,
                    "the ranks that match %s are all missing from this profile; a report without "
                    "that filter names those that are",
                    ranks);
    bool *inside = rows_inside(unentered, patterns->items, patterns->count);
    size_t first = (size_t)((bool *)memchr(inside, true, unentered->tree.count) - inside);
    const struct merged_row *row = table_row(&unentered->tree, first);
    free(inside);
    return fail(error,
                "no rank that matches %s entered the region \"%.200s\"; %" PRId64
                " other%s did, and rank %" PRId64 " spent most time in it",
                ranks, row->key.name, row->ranks, plural(row->ranks), row->time.max_rank);
}

static int filter_within_steps(struct job *job, const char *ranks, const struct names *patterns,
                               struct error *error)
{
    bool *kept = xcalloc(job->step_count, sizeof *kept);
    char *regions = patterns->count ? names_join(patterns, ", ") : NULL;
    const struct profile *unentered = NULL;
    size_t count = 0;
    enum narrowed outcome = NARROWED;
    for (size_t i = 0; outcome != NARROWING_FAILED && i < job->step_count; i++) {
        bool *inside = rows_inside(&job->steps[i], patterns->items, patterns->count);
        if (regions && !inside)
            continue;
        outcome = step_narrow(&job->steps[i], ranks, regions, inside, error);
        count += kept[i] = outcome == NARROWED;
        unentered = outcome == NARROWED_TO_NO_REGION ? &job->steps[i] : unentered;
        free(inside);
    }
    int result = outcome == NARROWING_FAILED ? -1 : 0;
    if (result == 0 && !count)
        result = fail_for_ranks(unentered, ranks ? ranks : "all", patterns, error);
    if (result == 0 && count < job->step_count)
        tell_user("leaving out %zu of the %zu steps, in which the filter matches nothing",
                  job->step_count - count, job->step_count);
    keep_steps(job, kept);
    free(regions);
    free(kept);
    return result;
}

int job_filter(struct job *job, const struct filter *filter, struct error *error)
{
    const char *ranks = filter->ranks && strcmp(filter->ranks, "all") != 0 ? filter->ranks : NULL;
    if ((filter->steps && filter_steps(job, filter->steps, error) < 0) ||
        (ranks && check_ranks(job, ranks, error) < 0) ||
        check_patterns(job, &filter->regions, error) < 0)
        return -1;
    return ranks || filter->regions.count ? filter_within_steps(job, ranks, &filter->regions, error)
                                          : 0;
}
