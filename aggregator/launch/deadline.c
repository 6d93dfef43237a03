#include "launch/deadline.h"

#include "journal/ticks.h"
#include "report/layout.h"
#include "seal/seal.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

/* The rest is for writing step.h5, profile.h5 and report.html. */
#define READING_SHARE 0.6
/* The pace of the first few files says little. */
#define TRIAL_SHARE 0.1

static double deadline_s;
static int64_t start_ns;

void deadline_set(double seconds)
{
    deadline_s = seconds;
    start_ns = clock_ns(CLOCK_MONOTONIC);
    seal_set_deadline(seconds);
}

/* Its lines are never wrapped, so that they can be pasted. */
static void tell_who_merges(const struct merge_progress *progress, const char *folder)
{
    double reading_s = progress->elapsed_s * (double)progress->total / (double)progress->done;
    char *script = path_installed("share/jobprof/merge.sbatch");
    char *script_word = text_shell_word(script), *folder_word = text_shell_word(folder);
    tell_user("%s is saved but not merged: its %s files need about %s on one core, and the job "
              "waits at most %.0f s",
              basename(progress->sources->step_folder), figure_count((int64_t)progress->total).text,
              figure_seconds(reading_s).text, deadline_s);
    tell_user("the first report merges it:  jobprof report %s", folder_word);
    tell_user("or, on several nodes:        sbatch %s %s", script_word, folder_word);
    free(folder_word);
    free(script_word);
    free(script);
}

static bool ends_in_time(const struct merge_progress *progress, void *folder)
{
    double left_s =
        progress->elapsed_s * (double)(progress->total - progress->done) / (double)progress->done;
    double used_s = (double)(clock_ns(CLOCK_MONOTONIC) - start_ns) / 1e9;
    if (progress->elapsed_s < TRIAL_SHARE * deadline_s || progress->done == progress->total ||
        used_s + left_s <= READING_SHARE * deadline_s)
        return true;
    tell_who_merges(progress, folder);
    return false;
}

struct merge_means deadline_means(const char *folder)
{
    return (struct merge_means){.watch = deadline_s > 0 ? ends_in_time : NULL,
                                .context = (void *)folder};
}
