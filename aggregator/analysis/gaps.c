#include "analysis/gaps.h"

#include "model/warnings.h"
#include "util/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_EXAMPLES = 8, /* of one warning, which each get a line */
};

static void add_sentence(struct gaps *gaps, char *text, const char *code)
{
    table_append(&gaps->warnings, &(struct sentence_row){text, code});
    free(text);
}

void gaps_add(struct gaps *gaps, const struct gap *gap, const char *detail)
{
    add_sentence(gaps, gap_text(gap, detail), gap->code);
}

static void add_warning(struct gaps *gaps, const struct rank_set *ranks, const char *text,
                        const char *code, int64_t count)
{
    char *who = rank_set_text(ranks);
    add_sentence(gaps,
                 count > (int64_t)ranks->count
                     ? xformat("%s: %s; %" PRId64 " times", who, text, count)
                     : xformat("%s: %s", who, text),
                 code);
    free(who);
}

static void find_missing(const struct profile *step, struct gaps *gaps)
{
    const struct rank_row *rows = step->ranks.rows;
    size_t next = 0;
    for (int64_t rank = 0; rank < profile_launch(step)->ranks; rank++) {
        if (next < step->ranks.count && rows[next].rank == rank)
            next++;
        else if (step_selects_rank(step, rank))
            rank_set_add(&gaps->missing, rank);
    }
    if (gaps->missing.count)
        add_warning(gaps, &gaps->missing, gap_ranks_missing.sentence, gap_ranks_missing.code, 1);
}

/* Whether they differ at most in their examples. */
static bool are_alike(const struct warning_row *a, const struct warning_row *b)
{
    if (strcmp(a->code, b->code) != 0)
        return false;
    if (strcmp(a->text, b->text) == 0)
        return true;
    const struct gap *gap = gap_with_code(a->code);
    return gap && gap_takes_example(gap);
}

static int compare_warnings(const void *first, const void *second)
{
    const struct warning_row *a = first, *b = second;
    int order = strcmp(a->text, b->text);
    return order ? order : COMPARE(a->rank, b->rank);
}

static int compare_ranks_of_warnings(const void *first, const void *second)
{
    int order = compare_integers(first, second);
    return order ? order : compare_warnings(first, second);
}

/* Returns how many of the sorted rows make the first line, and puts those in order of rank. */
static size_t take_line(struct warning_row *rows, size_t count)
{
    size_t alike = 1, same = 1, examples = 1;
    for (; alike < count && are_alike(&rows[alike - 1], &rows[alike]); alike++) {
        examples += strcmp(rows[alike].text, rows[alike - 1].text) != 0;
        same += examples == 1;
    }
    if (examples <= MOST_EXAMPLES)
        return same;
    qsort(rows, alike, sizeof *rows, compare_ranks_of_warnings);
    return alike;
}

static void group_warnings(const struct profile *step, struct gaps *gaps)
{
    struct table sorted = {.schema = &warning_schema};
    FOR_EACH_ROW (const struct warning_row, warning, &step->warnings) {
        if (warning->rank == NOT_KNOWN)
            add_sentence(gaps, xstrdup(warning->text), warning->code);
        else
            table_append(&sorted, warning);
    }
    table_sort(&sorted, compare_warnings);
    struct warning_row *rows = sorted.rows;
    for (size_t first = 0, at = 0; first < sorted.count; first = at) {
        struct rank_set ranks = {0};
        int64_t count = 0;
        for (size_t end = first + take_line(rows + first, sorted.count - first); at < end; at++) {
            rank_set_add(&ranks, rows[at].rank);
            count = add_counts(count, rows[at].count);
        }
        add_warning(gaps, &ranks, rows[first].text, rows[first].code, count);
        free(ranks.ranks);
    }
    table_clear(&sorted);
}

/* A thread inside MPI says most about why a rank stopped, and then one that waits for a GPU;
 * after that, the main thread does. */
static int relevance(const struct profile *step, const struct rank_row *rank,
                     const struct thread_row *thread)
{
    if (thread->inside == NOT_KNOWN)
        return 0;
    const struct tree_key *inside = table_row(&step->tree, (size_t)thread->inside);
    /* Libraries keep threads in GPU calls until the very end. */
    if (rank->complete && kind_is_gpu_call(inside->kind) && inside->parent == NOT_KNOWN)
        return 0;
    int call =
        inside->kind == KIND_MPI || inside->kind == KIND_PMIX ? 2 : inside->kind == KIND_GPU_WAIT;
    return 1 + 8 * (thread->pid == rank->pid) + 2 * call + (thread->tid == thread->pid);
}

static void add_ending(struct gaps *gaps, const struct rank_row *rank,
                       const struct thread_row *thread)
{
    struct ending key = {
        .how = rank->ended, .node = rank->node, .inside = thread ? thread->inside : NOT_KNOWN};
    size_t at = 0;
    while (at < gaps->ending_count &&
           (gaps->endings[at].inside != key.inside || strcmp(gaps->endings[at].how, key.how) != 0))
        at++;
    if (at == gaps->ending_count) {
        /* After the last that ended the same way, if any did. */
        for (size_t i = 0; i < gaps->ending_count; i++)
            at = strcmp(gaps->endings[i].how, key.how) == 0 ? i + 1 : at;
        gaps->endings = xreallocarray(gaps->endings, gaps->ending_count + 1, sizeof key);
        memmove(gaps->endings + at + 1, gaps->endings + at,
                (gaps->ending_count++ - at) * sizeof key);
        gaps->endings[at] = key;
    }
    if (gaps->endings[at].node && strcmp(gaps->endings[at].node, rank->node) != 0)
        gaps->endings[at].node = NULL;
    rank_set_add(&gaps->endings[at].ranks, rank->rank);
    gaps->endings[at].inside_s = fmax(gaps->endings[at].inside_s, thread ? thread->inside_s : 0);
}

static void group_endings(const struct profile *step, struct gaps *gaps)
{
    const struct thread_row *threads = step->threads.rows;
    size_t next = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks) {
        const struct thread_row *telling = NULL;
        for (int best = 0; next < step->threads.count && threads[next].rank <= rank->rank; next++) {
            int score = relevance(step, rank, &threads[next]);
            if (threads[next].rank == rank->rank && score > best) {
                best = score;
                telling = &threads[next];
            }
        }
        gaps->complete &= rank->complete != 0;
        if (!rank->complete || rank->exit_code != 0 || telling)
            add_ending(gaps, rank, telling);
    }
}

/* As warnings, so that every format says what a filter means for its figures. */
static void note_selection(const struct profile *step, struct gaps *gaps)
{
    const struct selection *selection = &step->selection;
    if (selection->ranks) {
        char *detail =
            xformat("rank%s %s, %" PRId64 " of %" PRId64
                    ": the figures are theirs alone, but findings are the whole step's%s%s%s",
                    plural(selection->rank_count), selection->ranks, selection->rank_count,
                    profile_launch(step)->ranks, selection->lacks_sums ? "; message sizes" : "",
                    selection->also_lacked ? selection->also_lacked : "",
                    selection->lacks_sums ? " are known only for all ranks" : "");
        gaps_add(gaps, &gap_filtered_ranks, detail);
        free(detail);
    }
    if (selection->shares_devices)
        gaps_add(gaps, &gap_filtered_shared_gpu, NULL);
    if (selection->regions)
        gaps_add(gaps, &gap_filtered_region, selection->regions);
}

void gaps_find(const struct profile *step, struct gaps *gaps)
{
    *gaps = (struct gaps){.warnings = {&sentence_schema}};
    note_selection(step, gaps);
    find_missing(step, gaps);
    gaps->complete = !gaps->missing.count;
    group_warnings(step, gaps);
    group_endings(step, gaps);
}

void gaps_destroy(struct gaps *gaps)
{
    for (size_t i = 0; i < gaps->ending_count; i++)
        free(gaps->endings[i].ranks.ranks);
    free(gaps->endings);
    free(gaps->missing.ranks);
    table_clear(&gaps->warnings);
}
