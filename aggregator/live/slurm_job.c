#include "live/slurm_job.h"

#include "journal/ticks.h"
#include "live/piped.h"
#include "util/alloc.h"
#include "util/files.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define PATIENCE_NS INT64_C(30000000000)

enum field {
    FIELD_ID,
    FIELD_NAME, /* as the user would write it */
    FIELD_STATE,
    FIELD_UID,
    FIELD_USER,
    FIELD_NODES,
    FIELD_REASON,
    FIELD_COUNT
};

static const struct column part_columns[] = {TEXT_COLUMN(struct job_part, id)};
static const struct schema part_schema = SCHEMA_OF(struct job_part, part_columns);

bool slurm_job_is_named(const char *text)
{
    const char *rest = text + strspn(text, DIGITS);
    return rest > text &&
           (!*rest || (strchr("_+", *rest) && rest[1] && !rest[1 + strspn(rest + 1, DIGITS)]));
}

static void keep_line(const char *line, void *lines)
{
    names_add(lines, xstrdup(line));
}

static int ask(char *const *argv, struct names *lines, struct error *error)
{
    struct piped squeue;
    *lines = (struct names){0};
    if (piped_start(&squeue, argv, error) < 0)
        return -1;
    for (int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
         piped_read(&squeue, until_ns, keep_line, lines);)
        continue;
    if (piped_finish(&squeue))
        return 0;
    return fail(error, "squeue failed: %s",
                lines->count ? lines->items[lines->count - 1] : "Slurm does not answer");
}

static int judge(const char *name, char *const fields[FIELD_COUNT], struct error *error)
{
    const char *state = fields[FIELD_STATE];
    if (strtoll(fields[FIELD_UID], NULL, 10) != getuid())
        return fail(error, "job %s belongs to %s, and only its owner can look into it", name,
                    fields[FIELD_USER]);
    if (strchr(fields[FIELD_NAME], '_') && strcmp(fields[FIELD_NAME], name) != 0 &&
        strcmp(fields[FIELD_ID], name) != 0) {
        error_set(error, "job %s is an array; name one of its tasks, such as %s", name,
                  fields[FIELD_NAME]);
        return SLURM_JOB_IS_ARRAY;
    }
    if (strcmp(state, "RUNNING") == 0)
        return 0;
    if (strcmp(state, "PENDING") == 0 || strcmp(state, "CONFIGURING") == 0)
        return fail(error, "job %s is pending (%s), so it has no ranks yet", name,
                    fields[FIELD_REASON]);
    if (strcmp(state, "SUSPENDED") == 0 || strcmp(state, "STOPPED") == 0)
        return fail(error, "job %s is suspended, and Slurm starts no step in it until it goes on",
                    name);
    return fail(error,
                "job %s has ended (%s); `jobprof report %s` has its profile, if it was profiled",
                name, state, name);
}

static int add_part(const char *name, char *line, struct table *parts, struct error *error)
{
    char *fields[FIELD_COUNT];
    for (int i = 0; i < FIELD_COUNT; i++)
        if (!(fields[i] = strsep(&line, "|")))
            return 0; /* a warning */
    int result = judge(name, fields, error);
    if (result == 0)
        table_append(parts,
                     &(struct job_part){fields[FIELD_ID], strtoll(fields[FIELD_NODES], NULL, 10)});
    return result;
}

int slurm_job_find(const char *name, struct table *parts, struct error *error)
{
    *parts = (struct table){&part_schema};
    char *job = xformat("--jobs=%.*s", (int)strcspn(name, "+"), name);
    struct names lines;
    int result = ask((char *[]){"squeue", "--noheader", "--array", "--states=all", "--sort=i", job,
                                "--format=%A|%i|%T|%U|%u|%D|%r", NULL},
                     &lines, error);
    bool is_unknown = result < 0 && strstr(error->text, "Invalid job id");
    for (size_t i = 0; result == 0 && i < lines.count; i++)
        result = add_part(name, lines.items[i], parts, error);
    if (is_unknown || (result == 0 && !parts->count))
        result = fail(error, "Slurm knows no job %s; if it has ended, try `jobprof report %s`",
                      name, name);
    names_destroy(&lines);
    free(job);
    return result;
}

bool slurm_job_has_steps(const char *id)
{
    char *job = xformat("--jobs=%s", id);
    struct names lines;
    bool has = false;
    if (ask((char *[]){"squeue", "--noheader", "--steps", job, "--format=%i", NULL}, &lines,
            &(struct error){{0}}) == 0)
        for (size_t i = 0; i < lines.count; i++)
            has |= strchr(lines.items[i], '.') &&
                   isdigit((unsigned char)strchr(lines.items[i], '.')[1]);
    names_destroy(&lines);
    free(job);
    return has;
}
