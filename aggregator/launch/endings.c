#include "launch/endings.h"

#include "launch/finish.h"
#include "live/watcher.h"
#include "protocol.h"
#include "seal/seal.h"
#include "spool/held.h"
#include "spool/spool.h"
#include "store/folder.h"
#include "store/private.h"
#include "store/provisional.h"
#include "util/child.h"

#include <stdlib.h>

/* Usually it finds nothing, and a short job is not to be lengthened. */
#define WITHDRAWAL_WAIT_S 2.0
#define RESUMPTION_WAIT_S 0.25

/* The work at hand, for a child process. */
struct errand {
    const struct ending *ending;
    struct job_note note;
    const char *spool, *exits;       /* of a node */
    const char *step_id, *launch_id; /* of a step */
    bool ends_job;
    struct names spools;
};

static const char *spool_parent(const struct ending *ending)
{
    return settings_text(&ending->site->settings, KEY_SPOOL);
}

static struct job_note note_of(const struct decision *decision)
{
    return (struct job_note){decision->folder, decision->automatic,
                             policy_output_is_private(&decision->settings)};
}

/* Runs work on the profile's file system. If that stalls, a job that never asked must not wait for
 * it at each of its steps, so the stall is noted just before the plugin would give up. */
static void write_out(struct errand *errand, const char *parent, void (*work)(void *))
{
    unsigned deadline_s = errand->ending->deadline_s;
    tell_to(errand->note.automatic ? AUDIENCE_LOG : AUDIENCE_USER);
    if (!errand->note.automatic) {
        work(errand);
    } else if (!run_aside(work, errand, 0.9 * deadline_s, deadline_s)) {
        spool_note_stall(parent);
        tell_user("gave up on saving a profile after %u s; " WHO_FINISHES, deadline_s);
    }
}

static void write_unless_stalled(struct errand *errand, void (*work)(void *))
{
    const char *parent = spool_parent(errand->ending);
    if (!errand->note.automatic || !spool_stalled_lately(parent))
        write_out(errand, parent, work);
}

static void seal_node(void *context)
{
    const struct errand *errand = context;
    struct names sealed = {0};
    if (!errand->ending->is_unwatched)
        watcher_stop(errand->spool);
    finish_node(errand->spool, errand->exits, errand->ending->unix_ms, &sealed);
    names_destroy(&sealed);
}

void end_tasks(const struct ending *ending, const char *spool, const char *exits, bool automatic)
{
    char *parent = spool_parent_of(spool);
    write_out(&(struct errand){ending, {.automatic = automatic}, spool, exits}, parent, seal_node);
    free(parent);
}

void note_folder_for_end(const struct ending *ending, const struct decision *decision)
{
    spool_note_job_folder(spool_parent(ending), ending->facts->cluster, ending->facts->job_id,
                          note_of(decision));
}

static void mark_as_running(void *folder)
{
    if (is_folder(folder))
        private_mark(folder, false);
}

void resume_job(const struct ending *ending, const struct decision *decision)
{
    if (policy_output_is_private(&decision->settings))
        run_aside(mark_as_running, decision->folder, RESUMPTION_WAIT_S, ending->deadline_s);
}

static bool is_too_short(const struct ending *ending)
{
    return policy_is_too_short(&ending->site->settings, ending->run, ending->unix_ms);
}

static void seal_released(void *errand)
{
    seal_spools(&((struct errand *)errand)->spools);
}

/* Seals the job's held spools, if it is old enough by now. */
static void settle_held(const struct ending *ending, bool ends_job)
{
    struct errand errand = {ending, {.automatic = true}};
    struct job_run run;
    if (!job_run_parse(ending->run, &run))
        return;
    if (!is_too_short(ending))
        held_release(spool_parent(ending), &run, &errand.spools);
    else if (ends_job)
        held_discard(spool_parent(ending), &run);
    if (errand.spools.count)
        write_unless_stalled(&errand, seal_released);
    names_destroy(&errand.spools);
}

static void withdraw(void *context)
{
    const struct errand *errand = context;
    struct job_run run;
    const struct job_note *note = &errand->note;
    if (!job_run_parse(errand->ending->run, &run) || (note->is_private && !is_folder(note->folder)))
        return;
    provisional_withdraw(note->folder, run.id);
    if (note->is_private) {
        private_mark(note->folder, true);
        private_remove_if_empty(note->folder);
    }
}

static void merge(void *context)
{
    const struct errand *errand = context;
    const struct ending *ending = errand->ending;
    const struct job_note *note = &errand->note;
    /* A step has no folder if its tasks were only mpirun's daemons. */
    char *step_id =
        errand->step_id ? step_folder_find(note->folder, errand->step_id, errand->launch_id) : NULL;
    struct names own = {0};
    if (step_id)
        names_add(&own, step_folder_path(note->folder, step_id));
    /* Before the merge, which may be cut off. */
    if (note->is_private && errand->ends_job && !ending->job_goes_on)
        private_mark(note->folder, true);
    if (errand->ends_job)
        finish_job(note->folder, ending->facts->job_id, &own,
                   !note->automatic && !ending->may_be_early, !ending->job_goes_on);
    else if (own.count)
        finish_step(note->folder, ending->facts->job_id, own.items[0]);
    if (note->is_private && (errand->ends_job || own.count))
        private_make_room(note->folder, errand->ends_job ? NULL : own.items[0],
                          settings_number(&ending->site->settings, KEY_PRIVATE_SIZE));
    if (ending->may_be_early && !note->automatic)
        tell_user("after SIGKILL, nodes may still be saving ranks; `jobprof report %s` adds them",
                  note->folder);
    names_destroy(&own);
    free(step_id);
}

static void finish_folder(struct errand *errand)
{
    const struct ending *ending = errand->ending;
    if (!errand->note.automatic || !is_too_short(ending))
        write_unless_stalled(errand, merge);
    else if (errand->ends_job && !spool_stalled_lately(spool_parent(ending)))
        run_aside(withdraw, errand, WITHDRAWAL_WAIT_S, ending->deadline_s);
}

void end_step(const struct ending *ending, const struct decision *decision, const char *step_id,
              const char *launch_id, bool inside_job)
{
    if (inside_job)
        note_folder_for_end(ending, decision);
    settle_held(ending, !inside_job);
    finish_folder(&(struct errand){ending, note_of(decision), .step_id = step_id,
                                   .launch_id = launch_id, .ends_job = !inside_job});
}

void end_job(const struct ending *ending, const struct decision *own)
{
    settle_held(ending, true);
    struct table notes =
        spool_take_job_notes(spool_parent(ending), ending->facts->cluster, ending->facts->job_id);
    if (!notes.count && own) {
        struct job_note note = note_of(own);
        table_append(&notes, &note);
    }
    FOR_EACH_ROW (const struct job_note, note, &notes)
        finish_folder(&(struct errand){ending, *note, .ends_job = true});
    table_clear(&notes);
}
