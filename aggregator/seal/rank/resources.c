/* A rank's CPU time, memory and I/O: what its processes read themselves, or else their parents. */
#include "model/warnings.h"
#include "seal/rank/builder.h"

#include <math.h>
#include <sys/wait.h>

/* The kernel's peak for a task includes the launcher that it was forked from, which is smaller. */
#define MOST_LAUNCHER_KIB (64 << 10)

/* Each process's figures include those of the children that it waited for, so the most is all. */
static void add_cpu_time(struct rank_row *row, int64_t user_us, int64_t system_us)
{
    if (user_us >= 0 && system_us >= 0) {
        row->user_cpu_s = fmax(row->user_cpu_s, (double)user_us / 1e6);
        row->system_cpu_s = fmax(row->system_cpu_s, (double)system_us / 1e6);
    }
}

void resources_add_process(struct builder *b, const struct journal_header *header)
{
    const struct journal_resources *resources = &header->resources;
    add_cpu_time(&b->rank.row, resources->user_us, resources->system_us);
    raise_to(&b->rank.row.peak_memory_bytes, resources->peak_memory_bytes);
    raise_to(&b->rank.row.read_bytes, resources->read_bytes);
    raise_to(&b->rank.row.written_bytes, resources->written_bytes);
    if (header->identity.is_first) {
        b->first_left_no_ending = header->end.how == ENDING_UNKNOWN;
        b->first_peak_kib = header->first_peak_kib;
    }
}

/* Returns whether there were any. */
static bool add_figures_of_task(struct builder *b)
{
    const struct task_exit *exit = own_exit(b);
    if (!exit || exit->user_us < 0 || (b->has_main && !b->first_left_no_ending))
        return false;
    add_cpu_time(&b->rank.row, exit->user_us, exit->system_us);
    if (exit->peak_kib > (b->first_peak_kib ? b->first_peak_kib : MOST_LAUNCHER_KIB) &&
        exit->peak_kib < INT64_MAX / 1024)
        raise_to(&b->rank.row.peak_memory_bytes, exit->peak_kib * 1024);
    return true;
}

void resources_finish(struct builder *b)
{
    const struct journal_header *main = &b->main;
    bool has_final_usage = add_figures_of_task(b) || main->usage_is_parents;
    if (has_final_usage && b->rank.row.peak_memory_bytes <= 0)
        b->rank.hidden_peak_bytes = MOST_LAUNCHER_KIB * INT64_C(1024);
    if (!b->has_main || saw_own_exit(main) || b->rank.input->is_live ||
        main->resources.read_bytes < 0)
        return;
    bool exited =
        main->end.how == ENDING_RAW_EXIT || (main->end.how == ENDING_UNKNOWN && own_exit(b) &&
                                             WIFEXITED((int)own_exit(b)->wait_status));
    if (has_final_usage && exited) /* nothing went wrong that a warning should be about */
        b->rank.row.read_bytes = b->rank.row.written_bytes = NOT_KNOWN;
    else
        profile_warn(b->rank.profile, b->rank.row.rank,
                     has_final_usage ? &gap_memory_stale : &gap_usage_stale, NULL, 1);
}
