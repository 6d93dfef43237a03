#include "containers/apptainer.h"

#include "containers/carried.h"
#include "containers/obstacles.h"
#include "core/lifecycle/role.h"
#include "core/lifecycle/unseen.h"
#include "core/lifecycle/variables.h"
#include "core/memory.h"
#include "journal/filters.h"
#include "journal/loadable.h"
#include "libc/version.h"

#include <stdio.h>
#include <sys/auxv.h>

#define LIBRARY_FOLDER "/lib/jobprof"
#define SCRIPT LIBRARY_FOLDER "/container.sh"
#define SCRIPTS "/.singularity.d/env" /* read in the order of their names */
#define NOT_IN_BINDS ",:^\\"

/* The variables in which jobprof has an item, and what that is inside the container. */
static const struct {
    char change, name[24], ending[28];
    bool is_path;
} items[] = {
    {'+', "LD_PRELOAD", "/" PRELOAD_LIBRARY, true},
    {'+', ENV_OPENCL_LAYERS, "/" OPENCL_MODULE, true},
    {'?', ENV_CUDA_INJECTION, "/" CUDA_MODULE, true},
    {'?', ENV_NVTX_INJECTION, "/" NVTX_MODULE, true},
    {'+', "ASAN_OPTIONS", "verify_asan_link_order=0", false},
};
#define ITEM_COUNT (sizeof items / sizeof *items)

/* The command to start. Its memory is not on the stack, which may be small. */
struct start {
    struct runtime runtime;
    char installation[PATH_MAX], path[PATH_MAX + sizeof SCRIPT], binds[5 * PATH_MAX];
    const char *spool;
    char **arguments, **environment, **last_entry;
    char *text; /* the room that is left for new entries */
    char *words[];
};

static size_t count_of(char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

static struct start *start_create(char *const *arguments, size_t *size)
{
    enum {
        MORE_WORDS = 4,
        MORE_TEXT = 4096,
    };
    size_t argument_count = count_of(arguments), entry_count = count_of(environ), text = 0;
    for (char **entry = environ; *entry; entry++)
        text += strlen(*entry) + 2;
    size_t words = argument_count + MORE_WORDS + entry_count + MORE_WORDS;
    /* An entry is copied once, or twice as hexadecimal. */
    *size = sizeof(struct start) + words * sizeof(char *) + 3 * text + MORE_TEXT;
    struct start *start = memory_get(*size);
    if (start) {
        start->arguments = memcpy(start->words, arguments, argument_count * sizeof(char *));
        start->environment = start->last_entry = start->words + argument_count + MORE_WORDS;
        start->text = (char *)(start->words + words);
    }
    return start;
}

/* These name places of the host's, and would make a program inside try to record. */
static bool is_host_place(const char *entry)
{
    return entry_value(entry, ENV_SPOOL) || entry_value(entry, ENV_NODE_SPOOL) ||
           entry_value(entry, ENV_INSTALLATION);
}

/* Returns the entry as it would be without jobprof, or NULL if there would be none. */
static char *bare_entry(struct start *start, char *entry)
{
    for (size_t i = 0; i < ITEM_COUNT; i++) {
        const char *list = entry_value(entry, items[i].name), *item = list;
        if (!list_find(&item, items[i].ending))
            continue;
        char *copy = start->text, *value = mempcpy(copy, entry, (size_t)(list - entry));
        start->text = list_copy_without(value, list, items[i].ending) + 1;
        return *value ? copy : NULL;
    }
    return is_host_place(entry) ? NULL : entry;
}

static void carry_bytes(struct start *start, const char *bytes, size_t size)
{
    for (const unsigned char *at = (const unsigned char *)bytes; size--; at++) {
        *start->text++ = "0123456789abcdef"[*at >> 4];
        *start->text++ = "0123456789abcdef"[*at & 15];
    }
}

static void carry(struct start *start, char change, const char *entry)
{
    carry_bytes(start, &change, 1);
    carry_bytes(start, entry, strlen(entry) + 1);
}

/* With --cleanenv, the variables in which mpirun gives the rank do not get through. */
static void carry_rank(struct start *start)
{
    struct journal_identity identity = {0};
    if (!role_may_record(start->spool, &identity) || identity.rank < 0)
        return;
    snprintf(start->path, sizeof start->path, ENV_OUTER_RANK "=%d %d %s", identity.rank,
             identity.size, identity.pmix_namespace);
    carry(start, '=', start->path);
}

static void add_carried_variables(struct start *start)
{
    *start->last_entry++ = start->text;
    start->text = stpcpy(start->text, start->runtime.is_apptainer ? "APPTAINER" : "SINGULARITY");
    start->text = stpcpy(start->text, "ENV_" ENV_CARRIED "=");
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "JOBPROF_", strlen("JOBPROF_")) == 0 && !is_host_place(*entry))
            carry(start, '=', *entry);
    carry(start, '=', ENV_SPOOL "=" CONTAINER_SPOOL);
    carry(start, '=', ENV_INSTALLATION "=" CONTAINER_FOLDER);
    carry_rank(start);
    for (size_t i = 0; i < ITEM_COUNT; i++) {
        const char *list = variable_in(environ, items[i].name);
        snprintf(start->path, sizeof start->path, "%s=%s%s", items[i].name,
                 items[i].is_path ? CONTAINER_FOLDER : "", items[i].ending);
        if (list_find(&list, items[i].ending))
            carry(start, items[i].change, start->path);
    }
}

/* As an option, since that adds to the user's own binds however they are given. */
static void add_binds(struct start *start, const struct command_line *line)
{
    const char *from = start->installation;
    /* Once there are scripts, Apptainer applies --env only after one of this name. Ours does
     * nothing that early. */
    int length = !image_lacks_scripts(line->image)
                     ? 0
                     : snprintf(start->binds, sizeof start->binds,
                                "%s" SCRIPT ":" SCRIPTS "/99-base.sh:ro,", from);
    snprintf(start->binds + length, sizeof start->binds - (size_t)length,
             "%s" SCRIPT ":" SCRIPTS "/zzz-jobprof.sh:ro,"
             "%s" LIBRARY_FOLDER ":" CONTAINER_FOLDER LIBRARY_FOLDER ":ro,%s:" CONTAINER_SPOOL,
             from, from, start->spool);
    char **rest = start->arguments + line->action + 1;
    memmove(rest + 2, rest, count_of(rest) * sizeof *rest);
    rest[0] = "--bind";
    rest[1] = start->binds;
}

/* A bind whose source is missing would end the container. */
static bool can_bind_own_files(struct start *start)
{
    snprintf(start->path, sizeof start->path, "%s" SCRIPT, start->installation);
    return *start->path == '/' && !start->path[strcspn(start->path, NOT_IN_BINDS)] &&
           !start->spool[strcspn(start->spool, NOT_IN_BINDS)] &&
           syscall(SYS_faccessat, AT_FDCWD, start->path, R_OK) == 0 &&
           syscall(SYS_faccessat, AT_FDCWD, start->spool, W_OK) == 0;
}

static bool is_excluded(const char *name)
{
    const char *excluded = variable_in(environ, ENV_PROGRAMS_EXCLUDE);
    return excluded && patterns_match(excluded, name, false);
}

/* Every container counts as not instrumented until the library has been loaded inside. */
static void try_to_enter(struct start *start, const struct command_line *line)
{
    char cause[OBSTACLE_BYTES] = "it did not start, or its /bin/sh cannot load the library";
    if (!libc_is_supported() || !can_bind_own_files(start)) {
        snprintf(cause, sizeof cause, "jobprof's files could not be bound into it");
    } else if (!obstacle_find(&start->runtime, line, cause)) {
        add_carried_variables(start);
        add_binds(start, line);
    }
    unseen_step_aside(ABSENCE_CONTAINER, cause, 1);
}

static void start_anew(struct start *start)
{
    struct command_line line = command_line_read(start->arguments);
    runtime_find(&start->runtime);
    if (!line.action && !*start->runtime.configuration) /* some other program of that name */
        return;

    for (char **entry = environ; *entry; entry++)
        if ((*start->last_entry = bare_entry(start, *entry)))
            start->last_entry++;
    start->spool = variable_in(environ, ENV_NODE_SPOOL);
    start->spool = start->spool ? start->spool : variable_in(environ, ENV_SPOOL);
    if (line.action && start->spool && !is_excluded(program_invocation_short_name))
        try_to_enter(start, &line);

    /* Where the loader was run as a program, /proc names that. */
    bool is_by_loader = libc_is_supported() && !getauxval(AT_BASE);
    syscall(SYS_execve, is_by_loader ? *start->arguments : start->runtime.program, start->arguments,
            start->environment);
}

void apptainer_start_anew(char **arguments)
{
    /* Only glibc gives a constructor the arguments. */
    if (!loadable_is_runtime(program_invocation_short_name) || !libc_version())
        return;
    const char *item = variable_in(environ, "LD_PRELOAD");
    size_t size, length = list_find(&item, "/" PRELOAD_LIBRARY);
    struct start *start = length ? start_create(arguments, &size) : NULL;
    if (!start)
        return;
    int saved_errno = errno;
    memcpy(start->installation, item, length - strlen("/" PRELOAD_LIBRARY));
    start_anew(start);
    memory_release(start, size);
    errno = saved_errno;
}
