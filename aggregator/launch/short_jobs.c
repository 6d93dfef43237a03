#include "launch/short_jobs.h"

#include "config/policy.h"
#include "journal/environment.h"
#include "spool/held.h"
#include "spool/liveness.h"

#include <string.h>

static bool ends_the_job(const char *spool, const struct manifest *manifest,
                         const struct job_run *run)
{
    struct table exits = exits_read(spool);
    bool has_all_tasks = (int64_t)exits.count == manifest->tasks;
    table_clear(&exits);
    return strcmp(manifest->step_id, "batch") == 0 ||
           (run->is_one_step && strcmp(manifest->step_id, "0") == 0 && has_all_tasks);
}

static bool take(const char *spool, const struct manifest *manifest, const struct table *settings,
                 int64_t ended_unix_ms)
{
    struct job_run run;
    if (!settings_flag(settings, KEY_AUTOMATIC) || !job_run_parse(manifest->run, &run) ||
        !policy_is_too_short(settings, manifest->run, ended_unix_ms))
        return false;
    bool is_kept_here = job_run_is_kept_here(&run);
    if (ends_the_job(spool, manifest, &run) || (is_kept_here && !process_is_running(run.keeper))) {
        spool_discard(spool);
        return true;
    }
    /* Samples are named from the program's files, which may be gone later. */
    return is_kept_here && !(settings_features(settings) & COSTLY_FEATURES) &&
           held_add(spool, &run);
}

bool short_job_takes_spool(const char *spool, int64_t ended_unix_ms)
{
    struct manifest manifest;
    struct table settings = NO_SETTINGS;
    bool is_taken = manifest_read(spool, &manifest, &(struct error){{0}}) == 0 &&
                    settings_decode(manifest.settings, &settings) == 0 &&
                    take(spool, &manifest, &settings, ended_unix_ms);
    table_clear(&settings);
    manifest_destroy(&manifest);
    return is_taken;
}
