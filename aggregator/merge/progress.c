#include "merge/progress.h"

#include "util/text.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define QUIET_SECONDS 0.5
#define QUIET_SECONDS_IN_A_LOG 5
#define REDRAW_SECONDS 0.1

enum {
    /* More would mostly wait for the leader, and crowd a login node. */
    MOST_PROCESSES_UNASKED = 32,
    NAME_COLUMNS = 24,
};

static int drawn_columns;

void progress_erase(void)
{
    if (drawn_columns)
        fprintf(stderr, "\r%*s\r", drawn_columns, "");
    drawn_columns = 0;
}

static char *progress_text(const struct merge_progress *progress)
{
    char *name = text_printable(basename(progress->files->step_folder));
    size_t width, files = progress->files->names.count;
    int length = (int)text_fit(name, NAME_COLUMNS, &width);
    double share = (double)progress->done / (double)(progress->total ? progress->total : 1);
    char *text =
        progress->is_comparing ? xformat("merging %.*s: comparing ranks, %.0f s so far", length,
                                         name, progress->elapsed_s)
        : progress->done == progress->total
            ? xformat("merging %.*s: read %zu files; writing", length, name, files)
            : xformat("merging %.*s: %.0f%% of %zu files, %.0f s to go", length, name,
                      floor(100 * share), files, ceil(progress->elapsed_s * (1 - share) / share));
    free(name);
    return text;
}

static bool redraw(const struct merge_progress *progress, void *context)
{
    (void)context;
    static double drawn_s;
    if (progress->elapsed_s < QUIET_SECONDS ||
        (drawn_columns && fabs(progress->elapsed_s - drawn_s) < REDRAW_SECONDS &&
         (progress->is_comparing || progress->done < progress->total)))
        return true;
    drawn_s = progress->elapsed_s;
    char *text = progress_text(progress);
    progress_erase();
    drawn_columns = fprintf(stderr, "jobprof: %s", text);
    free(text);
    return true;
}

static bool tell_each_tenth(const struct merge_progress *progress, void *context)
{
    (void)context;
    if (!progress->is_comparing &&
        10 * progress->done / progress->total != 10 * progress->done_before / progress->total) {
        char *text = progress_text(progress);
        tell_user("%s", text);
        free(text);
    }
    return true;
}

static bool tell_if_long(const struct merge_progress *progress, void *context)
{
    return progress->elapsed_s < QUIET_SECONDS_IN_A_LOG || tell_each_tenth(progress, context);
}

static int usable_cores(void)
{
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return cores < MOST_PROCESSES_UNASKED ? (int)cores : MOST_PROCESSES_UNASKED;
}

struct merge_means merge_means_of_user(bool always_shown)
{
    return (struct merge_means){.processes = usable_cores(),
                                .as_needed = true,
                                .watch = isatty(STDERR_FILENO) ? redraw
                                         : always_shown        ? tell_each_tenth
                                                               : NULL};
}

struct merge_means merge_means_of_crew(const struct crew *crew, bool always_shown)
{
    struct merge_means means = merge_means_of_user(always_shown);
    means.crew = crew;
    means.watch = means.watch ? means.watch : tell_if_long;
    return means;
}
