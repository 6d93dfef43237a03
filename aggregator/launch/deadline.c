#include "launch/deadline.h"

#include "seal/seal.h"
#include "util/clock.h"
#include "util/text.h"
#include "view/layout.h"

#include <stdlib.h>
#include <string.h>

/* The rest is for writing step.h5, profile.h5 and report.html, which for node files takes as long.
 */
#define READING_SHARE 0.4
/* After this much, no more steps are taken up or copied, so that no part of a file is left. */
#define WORKING_SHARE 0.85
/* The pace of the first few files says little. */
#define TRIAL_SHARE 0.1
/* Once a step is put off, the first report has to merge anyway, and trials must not add up. */
#define LATER_TRIAL_SHARE 0.005
/* The files are read again after a comparison, and then whole. */
#define PASSES_WITH_COMPARING 2

static double deadline_s, start_s;
static bool has_put_off;

void deadline_set(double seconds)
{
    deadline_s = seconds;
    start_s = seconds_on(CLOCK_MONOTONIC);
    seal_set_deadline(seconds);
}

static double used_s(void)
{
    return seconds_on(CLOCK_MONOTONIC) - start_s;
}

/* Its lines are never wrapped, so that they can be pasted. */
static void tell_who_merges(const char *folder)
{
    char *script = path_installed("share/jobprof/merge.sbatch");
    char *script_word = text_shell_word(script), *folder_word = text_shell_word(folder);
    tell_user("the first report merges it:  jobprof report %s", folder_word);
    tell_user("or, on several nodes:        sbatch %s %s", script_word, folder_word);
    free(folder_word);
    free(script_word);
    free(script);
}

static bool reading_ends_in_time(const struct merge_progress *progress)
{
    double reading_s = progress->elapsed_s * (double)progress->total / (double)progress->done;
    double trial_s = (has_put_off ? LATER_TRIAL_SHARE : TRIAL_SHARE) * deadline_s;
    reading_s *= progress->is_comparing ? PASSES_WITH_COMPARING : 1;
    if (progress->elapsed_s < trial_s ||
        (progress->done == progress->total && !progress->is_comparing) ||
        used_s() + reading_s - progress->elapsed_s <= READING_SHARE * deadline_s)
        return true;
    tell_user("%s is saved but not merged: its %s files need about %s on one core just to be "
              "read, which leaves too little of the %.0f s that the job waits",
              basename(progress->files->step_folder), figure_count((int64_t)progress->total).text,
              figure_seconds(reading_s).text, deadline_s);
    return false;
}

static bool has_time_to_compare(const struct rank_files *files)
{
    if (used_s() <= READING_SHARE * deadline_s)
        return true;
    tell_user("%s is saved but not merged: matching its ranks' messages would leave too little of "
              "the %.0f s that the job waits",
              basename(files->step_folder), deadline_s);
    return false;
}

static bool ends_in_time(const struct merge_progress *progress, void *folder)
{
    if (progress->total ? reading_ends_in_time(progress) : has_time_to_compare(progress->files))
        return true;
    if (!has_put_off)
        tell_who_merges(folder);
    has_put_off = true;
    return false;
}

static int check_time(void *folder, struct error *error)
{
    if (used_s() <= WORKING_SHARE * deadline_s)
        return 0;
    char *folder_word = text_shell_word(folder);
    error_set(error,
              "the steps are saved, but gathering them takes more than the %.0f s that the job "
              "waits; the first report does it:  jobprof report %s",
              deadline_s, folder_word);
    free(folder_word);
    return -1;
}

struct merge_means deadline_means(const char *folder)
{
    if (deadline_s <= 0)
        return (struct merge_means){0};
    return (struct merge_means){
        .watch = ends_in_time, .check_time = check_time, .context = (void *)folder};
}
