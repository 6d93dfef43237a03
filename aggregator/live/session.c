#include "live/session.h"

#include "config/site.h"
#include "journal/ticks.h"
#include "live/slurm_job.h"
#include "util/alloc.h"
#include "util/text.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_FOLDER_PREFIX "jobprof-"
#define MOST_CHECKPOINT_S 120.0

volatile sig_atomic_t session_is_interrupted;

/* It takes no resource that the job's own steps could wait for, and starts no MPI. */
static int start_probes(struct session *session, const struct job_part *part, struct error *error)
{
    char *ids = names_join(&session->request.job_ids, ",");
    char *own[] = {xformat("--jobid=%s", part->id), xformat("--nodes=%" PRId64, part->nodes),
                   xformat("--ntasks=%" PRId64, part->nodes), path_installed("bin/jobprof"), ids};
    char *argv[] = {"srun",
                    own[0],
                    own[1],
                    own[2],
                    "--ntasks-per-node=1",
                    "--cpus-per-task=1",
                    "--overlap",
                    "--gres=none",
                    "--mem=0",
                    "--mpi=none",
                    "--cpu-bind=none",
                    "--kill-on-bad-exit=0",
                    "--wait=0",
                    "--chdir=/",
                    "--job-name=jobprof-top",
                    "--quiet",
                    own[3],
                    "probe",
                    own[4],
                    session->request.writes_checkpoints ? "checkpoint" : "glance",
                    NULL};
    session->sruns = xreallocarray(session->sruns, session->srun_count + 1, sizeof *session->sruns);
    int result = piped_start(&session->sruns[session->srun_count], argv, error);
    session->srun_count += result == 0;
    session->nodes += (size_t)part->nodes;
    for (size_t i = 0; i < LENGTH_OF(own); i++)
        free(own[i]);
    return result;
}

static int open_job(struct session *session, const char *name, struct error *error)
{
    struct table parts;
    free(session->subject);
    session->subject = xformat("job %s", name);
    int result = slurm_job_find(name, &parts, error);
    FOR_EACH_ROW (const struct job_part, part, &parts)
        names_add(&session->request.job_ids, xstrdup(part->id));
    signal(SIGPIPE, SIG_IGN);
    FOR_EACH_ROW (const struct job_part, part, &parts)
        result = result < 0 ? result : start_probes(session, part, error);
    table_clear(&parts);
    return result;
}

static void open_here(struct session *session, const char *argument)
{
    struct site site;
    site_find(&site, NULL);
    session->request.spool_parent = xstrdup(settings_text(&site.settings, KEY_SPOOL));
    site_destroy(&site);
    session->nodes = 1;
    if (text_starts_with(argument, "run-") && !is_folder(argument))
        names_add(&session->request.job_ids, xstrdup(argument));
    else
        session->request.folder = path_absolute(argument);
}

/* Returns the id of the job that a folder is named after, or NULL. */
static char *job_of_folder(const char *argument)
{
    char *path = path_absolute(argument);
    const char *name = basename(path), *id = name + strlen(DEFAULT_FOLDER_PREFIX);
    char *copy = text_starts_with(name, DEFAULT_FOLDER_PREFIX) && slurm_job_is_named(id)
                     ? xstrdup(id)
                     : NULL;
    free(path);
    return copy;
}

int session_open(struct session *session, const char *argument, bool writes_checkpoints,
                 struct error *error)
{
    *session =
        (struct session){xstrdup(argument), .request.writes_checkpoints = writes_checkpoints};
    char *id = slurm_job_is_named(argument) ? xstrdup(argument)
               : writes_checkpoints         ? NULL
                                            : job_of_folder(argument);
    int result = id ? open_job(session, id, error) : 0;
    if (!id)
        open_here(session, argument);
    free(id);
    return result;
}

void session_close(struct session *session)
{
    for (size_t i = 0; i < session->srun_count; i++)
        piped_finish(&session->sruns[i]);
    free(session->sruns);
    names_destroy(&session->request.job_ids);
    split_memory_destroy(&session->request.memory);
    free((char *)session->request.folder);
    free((char *)session->request.spool_parent);
    free(session->complaint);
    free(session->subject);
}

struct gathering {
    struct session *session;
    struct glance *glance;
};

static void take_line(const char *line, void *context)
{
    const struct gathering *g = context;
    if (!glance_take_line(g->glance, line, g->session->requests) && !g->session->complaint && *line)
        g->session->complaint = xstrdup(line);
}

bool session_is_open(const struct session *session)
{
    for (size_t i = 0; i < session->srun_count; i++)
        if (session->sruns[i].output >= 0)
            return true;
    return false;
}

int session_glance(struct session *session, double most_s, struct glance *glance,
                   struct error *error)
{
    const int64_t turn_ns = 20000000; /* the components of a heterogeneous job are read in turns */
    if (!session->srun_count) {
        probe_node(&session->request, glance);
        return 0;
    }
    session->requests++;
    for (size_t i = 0; i < session->srun_count; i++)
        (void)!write(session->sruns[i].input, "\n", 1);
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + (int64_t)(most_s * 1e9);
    while (glance->nodes.count < session->nodes && session_is_open(session) &&
           clock_ns(CLOCK_MONOTONIC) < deadline_ns && !session_is_interrupted)
        for (struct piped *srun = session->sruns;
             srun < END_OF(session->sruns, session->srun_count); srun++)
            piped_read(srun, clock_ns(CLOCK_MONOTONIC) + turn_ns, take_line,
                       &(struct gathering){session, glance});
    glance->silent_nodes =
        session->nodes > glance->nodes.count ? session->nodes - glance->nodes.count : 0;
    glance->has_every_node = !glance->silent_nodes;
    if (glance->nodes.count)
        return 0;
    return fail(error, "no node of %s has answered%s%s", session->subject,
                session->complaint ? ": " : "", session->complaint ? session->complaint : "");
}

int64_t glance_spools(const struct glance *glance)
{
    int64_t spools = 0;
    FOR_EACH_ROW (const struct glanced_node, node, &glance->nodes)
        spools += node->spools;
    return spools;
}

static char *take_folders(const struct glance *glance, struct names *folders)
{
    const char *job_id = NULL;
    bool has_told = false;
    FOR_EACH_ROW (const struct glanced_folder, row, &glance->folders) {
        if (*row->trouble && !has_told)
            tell_user("a node could not save its ranks so far: %s", row->trouble);
        has_told |= *row->trouble != '\0';
        job_id = *row->trouble ? job_id : row->job_id;
        if (!*row->trouble && !names_contain(folders, row->folder))
            names_add(folders, xstrdup(row->folder));
    }
    return job_id ? xstrdup(job_id) : NULL;
}

char *session_checkpoint(const char *argument, struct names *folders)
{
    /* A script that reports on its own job between steps needs no further step. */
    const char *own_job = getenv("SLURM_JOB_ID");
    if (own_job && strcmp(own_job, argument) == 0 && !slurm_job_has_steps(own_job))
        return NULL;
    struct session session;
    struct glance glance;
    struct error error;
    glance_init(&glance);
    int result = session_open(&session, argument, true, &error);
    if (result == 0) {
        if (session_glance(&session, MOST_CHECKPOINT_S, &glance, &error) < 0)
            tell_user("%s", error.text);
        else if (glance.silent_nodes)
            tell_user("%zu of the job's nodes did not answer", glance.silent_nodes);
    } else if (result == SLURM_JOB_IS_ARRAY) {
        tell_user("%s, for its profile so far", error.text);
    }
    char *job_id = take_folders(&glance, folders);
    glance_destroy(&glance);
    session_close(&session);
    return job_id;
}
