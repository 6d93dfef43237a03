#include "spool/manifest.h"

#include "journal/environment.h"
#include "model/encoding.h"
#include "task_note.h"
#include "util/files.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TEXT(field) TEXT_COLUMN(struct manifest, field)
#define INTEGER(field) INTEGER_COLUMN(struct manifest, field, NULL)
static const struct column columns[] = {
    TEXT(folder),
    TEXT(job_id),
    TEXT(job_name),
    TEXT(user),
    TEXT(node),
    TEXT(command),
    TEXT(step_id),
    TEXT(launch_id),
    INTEGER(is_srun),
    INTEGER(tasks),
    TEXT(settings),
    INTEGER(supervisor),
    TEXT(host),
    TEXT(boot_id),
    TEXT(pid_namespace),
    INTEGER(umask),
    INTEGER(start_unix_ns),
    INTEGER(start_monotonic_ns),
    TEXT(account),
    TEXT(program),
    INTEGER(allocation.cpus),
    INTEGER(allocation.cores),
    INTEGER(allocation.usable_cpus),
    INTEGER(allocation.memory_bytes),
    TEXT(allocation.memory_source),
    TEXT(run),
};
static const struct schema schema = SCHEMA_OF(struct manifest, columns);

int manifest_write(const char *spool, const struct manifest *manifest, struct error *error)
{
    char *line = row_encode(&schema, manifest);
    int result = file_write(spool, MANIFEST_FILE, line, error);
    free(line);
    return result;
}

int manifest_read(const char *spool, struct manifest *manifest, struct error *error)
{
    char *line = file_read(spool, MANIFEST_FILE, 1 << 20, NULL);
    bool valid = row_decode(&schema, line ? line : "", manifest) == 0 && *manifest->folder;
    free(line);
    return valid ? 0 : fail(error, "%s/" MANIFEST_FILE " is missing or damaged", spool);
}

void manifest_destroy(struct manifest *manifest)
{
    row_free_text(&schema, manifest);
}

void spool_discard(const char *spool)
{
    const char *name = basename(spool);
    char *spent = xformat("%.*s" SPENT_PREFIX "%s", (int)(name - spool), spool, name);
    char *manifest = xformat("%s/" MANIFEST_FILE, spool);
    bool renamed = rename(spool, spent) == 0;
    if (!renamed) /* a full disk may have no room for the name */
        unlink(manifest);
    folder_remove(renamed ? spent : spool);
    free(manifest);
    free(spent);
}

bool manifest_exists(const char *spool)
{
    return file_exists(spool, MANIFEST_FILE);
}

int exits_write(const char *spool, const char *lines, struct error *error)
{
    return file_write(spool, EXITS_FILE, lines, error);
}

bool exits_are_written(const char *spool)
{
    return file_exists(spool, EXITS_FILE);
}

static bool take_number(char **fields, int64_t *value)
{
    return *fields && text_to_integer(strsep(fields, ":"), value) && *value >= 0;
}

static const struct schema exit_schema = {.row_size = sizeof(struct task_exit)};

struct table exits_read(const char *spool)
{
    struct table exits = {.schema = &exit_schema};
    char *text = file_read(spool, EXITS_FILE, 1 << 24, NULL);
    for (char *rest = text; rest;) {
        char *fields = strsep(&rest, "\n");
        struct task_exit exit;
        if (!take_number(&fields, &exit.task) || !take_number(&fields, &exit.pid) ||
            !take_number(&fields, &exit.wait_status) || !take_number(&fields, &exit.monotonic_ns))
            continue;
        if (!take_number(&fields, &exit.user_us) || !take_number(&fields, &exit.system_us) ||
            !take_number(&fields, &exit.peak_kib))
            exit.user_us = exit.system_us = exit.peak_kib = NOT_KNOWN;
        table_append(&exits, &exit);
    }
    free(text);
    return exits;
}

bool task_note_parse(const char *name, struct task_exit *task)
{
    *task = (struct task_exit){.user_us = NOT_KNOWN, .system_us = NOT_KNOWN, .peak_kib = NOT_KNOWN};
    if (!text_starts_with(name, TASK_NOTE_PREFIX))
        return false;
    char *at = (char *)name + strlen(TASK_NOTE_PREFIX) - 1;
    int64_t *fields[] = {&task->task, &task->pid, &task->monotonic_ns};
    for (size_t i = 0; i < LENGTH_OF(fields); i++)
        *fields[i] = *at == '-' ? strtoll(at + 1, &at, 10) : -1;
    return !*at && task->task >= 0 && task->pid > 0 && task->monotonic_ns >= 0;
}

struct table task_notes_read(const char *spool)
{
    struct table tasks = {&exit_schema};
    struct names names;
    struct task_exit task;
    folder_list(spool, TASK_NOTE_PREFIX, "", &names);
    for (size_t i = 0; i < names.count; i++)
        if (task_note_parse(names.items[i], &task))
            table_append(&tasks, &task);
    names_destroy(&names);
    return tasks;
}
