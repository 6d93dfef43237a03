#include "sources/waits/views/words.h"

#include "analysis/efficiency.h"
#include "util/text.h"
#include "view/layout.h"
#include "view/listing.h"
#include "view/time_split.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Of the ranks' time: the overview tells the first cause only from this on. */
#define LEAST_SHARE_TOLD 0.02
/* Of the time in MPI: less undecided time goes unsaid. */
#define LEAST_UNDECIDED_SHARE 0.005
/* Of the waiting: likewise for what has no cause. */
#define LEAST_UNCAUSED_SHARE 0.1

enum {
    USUAL_CAUSES = 5,
    NAME_COLUMNS = 60,
};

bool waits_are_worth_telling(const struct profile *step)
{
    const struct waits_digest *all = waits_digest(step);
    return all && profile_launch(step)->ranks > 1 &&
           all->wait.sum + all->transfer.sum + all->undecided.sum > 0;
}

static bool is_rest(const struct wait_cause *cause)
{
    return strcmp(cause->function, OTHER_CAUSES) == 0;
}

/* As "chemistry > rates, in exp", or "" if nothing is known. Free it. */
static char *cause_where(const struct analysis *a, const struct wait_cause *cause)
{
    char *path = path_end(a, cause->region, " > "), *region = text_shortened(path, NAME_COLUMNS);
    char *function = text_shortened(cause->function, NAME_COLUMNS);
    char *where = xformat("%s%s%s", region, *region && *function ? ", in " : "", function);
    free(function);
    free(region);
    free(path);
    return where;
}

static const char *doing_words(int64_t doing)
{
    static const char *const words[SPLIT_PARTS] = {
        [SPLIT_PROGRAM] = "computing",
        [SPLIT_KERNEL] = "busy in the OS kernel",
        [SPLIT_HELPERS] = "waiting for worker threads or processes",
        [SPLIT_FILE_IO] = "doing file I/O",
        [SPLIT_COMMUNICATION] = "communicating",
        [SPLIT_GPU_WAIT] = "waiting for the GPU",
        [SPLIT_CPU_WAIT] = "waiting for a CPU",
        [SPLIT_BLOCKED] = "blocked or asleep",
        [SPLIT_SUSPENDED] = "suspended",
    };
    return words[doing];
}

/* If nearly all ranks are late, they cannot be so at once. */
static bool moves_among_ranks(const struct profile *step, const struct wait_cause *cause)
{
    return cause->rank_count > 1 && 4 * cause->rank_count > 3 * profile_launch(step)->ranks;
}

/* As "heat.c:42" or "heat+0x1a2b", and not a function's name. */
static bool is_line_or_offset(const char *place)
{
    const char *colon = strrchr(place, ':');
    return (colon && isdigit((unsigned char)colon[1])) || strstr(place, "+0x");
}

static void write_site(FILE *out, const struct wait_cause *cause)
{
    if (!*cause->call)
        return;
    char *place = text_shortened(*cause->place ? cause->place : cause->call, NAME_COLUMNS);
    bool is_one_of_many = cause->waited_there_s < 0.75 * cause->caused_s;
    fprintf(out, "%s %s %s%s", is_one_of_many ? ", most of all" : "",
            is_line_or_offset(place) ? "at" : "in", place, is_one_of_many ? "," : "");
    free(place);
}

char *cause_sentence(const struct analysis *a, const struct wait_cause *cause)
{
    struct buffer sentence;
    FILE *out = buffer_open(&sentence);
    const struct waits_digest *all = waits_digest(a->step);
    /* Those that waited need not be among the selected ranks. */
    bool is_part = a->step->selection.lacks_sums;
    if (is_part)
        fprintf(out, "Ranks wait %s in all", figure_seconds(cause->caused_s).text);
    else
        fprintf(out, "Ranks wait %s (%s)",
                figure_seconds(waits_per_rank(a->step, cause->caused_s)).text,
                figure_percent(share_of(cause->caused_s, all ? all->window_s : NAN)).text);
    write_site(out, cause);
    bool is_in_turn = cause->rank_count > 1 && cause->in_turn_s > cause->caused_s / 2;
    bool moves = !is_in_turn && moves_among_ranks(a->step, cause);
    if (moves)
        fputs(" for a rank that changes from step to step", out);
    else
        fprintf(out, " for %s%s", cause->ranks, is_in_turn ? ", one after the other" : "");
    if (moves && cause->top_rank_s > cause->caused_s * 2 / 3)
        fprintf(out, ", but is mostly rank %" PRId64, cause->top_rank);
    if (!is_in_turn && cause->passed_on_s > cause->caused_s / 2)
        fputs(", mostly through other ranks", out);
    char *where = cause_where(a, cause);
    const char *doing = doing_words(cause->doing);
    if (is_rest(cause))
        fputs(", for many small causes", out);
    else if (*where || doing)
        fprintf(out, "; %s%s%s%s%s", moves || cause->rank_count == 1 ? "it is" : "they are",
                doing ? " " : "", doing ? doing : "", *where ? " in " : "", where);
    free(where);
    return buffer_close(&sentence);
}

static void print_division(FILE *out, const struct profile *step)
{
    const struct waits_digest *all = waits_digest(step);
    struct buffer line;
    FILE *words = buffer_open(&line);
    fprintf(words, "%s", figure_seconds(all->wait.mean).text);
    if (all->error_s > 0)
        fprintf(words, " +/- %s", figure_seconds(waits_per_rank(step, all->error_s)).text);
    fprintf(words, " waiting for other ranks (%s), %s transfer",
            figure_percent(share_of(all->wait.sum, all->window_s)).text,
            figure_seconds(all->transfer.mean).text);
    if (all->undecided.sum >=
        LEAST_UNDECIDED_SHARE * (all->wait.sum + all->transfer.sum + all->undecided.sum))
        fprintf(words, ", %s undecided", figure_seconds(all->undecided.mean).text);
    print_line(out, "In MPI", "%s%s", buffer_close(&line),
               step->selection.regions ? ", inside the region" : "");
    free(line.text);
}

/* Of all parts of the time split. */
static double caused_at_place_s(const struct table *causes, const struct wait_cause *one)
{
    double sum_s = 0;
    FOR_EACH_ROW (const struct wait_cause, cause, causes)
        if (cause->region == one->region && strcmp(cause->function, one->function) == 0)
            sum_s += cause->caused_s;
    return sum_s;
}

void waits_print_lines(FILE *out, struct sheet *sheet)
{
    const struct profile *step = sheet->a->step;
    if (!waits_are_worth_telling(step))
        return;
    print_division(out, step);
    if (sheet->is_summary) /* its finding names a cause that matters */
        return;
    const struct table *causes = causes_digest_table(step);
    const struct wait_cause *first = causes->rows;
    const struct waits_digest *all = waits_digest(step);
    double first_s = causes->count ? first->caused_s : 0,
           least_s = LEAST_SHARE_TOLD * all->window_s;
    if (least_s > 0 &&
        all->caused.max >=
            fmax(least_s, fmax(2 * caused_at_place_s(causes, first), all->caused.sum / 2)) &&
        !step->selection.lacks_sums) {
        print_line(out, "Top cause",
                   "Ranks wait %s (%s) for rank %" PRId64 "; it loses that time in many places",
                   figure_seconds(waits_per_rank(step, all->caused.max)).text,
                   figure_percent(share_of(all->caused.max, all->window_s)).text,
                   all->caused.max_rank);
        return;
    }
    if (!causes->count || first_s < least_s)
        return;
    char *sentence = cause_sentence(sheet->a, first);
    print_line(out, "Top cause", "%s", sentence);
    free(sentence);
}

void waits_print_if_unmeasured(FILE *out, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    if (!waits_digest(a->step) && a->digest->uses_mpi && profile_launch(a->step)->ranks > 1)
        print_line(out, "In MPI",
                   "waiting and transfer not measured: no rank recorded its exchanges");
}

char *uncaused_sentence(const struct profile *step)
{
    const struct waits_digest *all = waits_digest(step);
    double rest_s = all->wait.sum - all->caused.sum;
    /* Under a filter, the causes are not those of the waiting that is left. */
    if (step->selection.lacks_sums || step->selection.regions ||
        !(rest_s >= fmax(LEAST_SHARE_TOLD * all->window_s, LEAST_UNCAUSED_SHARE * all->wait.sum)))
        return NULL;
    return xformat("%s of the waiting has no cause: the late rank was in a transfer, or left no "
                   "record of that time",
                   figure_percent(rest_s / all->wait.sum).text);
}

char *path_sentence(const struct profile *step)
{
    const struct waits_digest *all = waits_digest(step);
    if (!(all->path_s > 0) || isnan(all->on_path.max))
        return NULL;
    return xformat("Rank %" PRId64 " has the largest part of the path: %s", all->on_path.max_rank,
                   figure_percent(share_of(all->on_path.max, all->path_s)).text);
}

void waits_print_causes(FILE *out, struct sheet *sheet)
{
    const struct profile *step = sheet->a->step;
    const struct table *causes = causes_digest_table(step);
    size_t most = sheet_top(sheet, USUAL_CAUSES),
           count = causes->count < most ? causes->count : most;
    char *uncaused = uncaused_sentence(step);
    if (count || uncaused)
        fprintf(out, "\nCauses of waiting%s\n",
                step->selection.lacks_sums ? "" : " (time per rank)");
    for (size_t i = 0; i < count; i++) {
        char label[24], *sentence = cause_sentence(sheet->a, table_row(causes, i));
        snprintf(label, sizeof label, "Cause %zu", i + 1);
        print_line(out, label, "%s", sentence);
        free(sentence);
    }
    if (waits_digest(step)->causes > (int64_t)count)
        fprintf(out, "  and %zu more with less time; see --table wait_causes\n",
                (size_t)waits_digest(step)->causes - count);
    if (uncaused)
        print_line(out, count ? "The rest" : "None", "%s", uncaused);
    free(uncaused);
}
