#include "launch/job_index.h"

#include "config/facts.h"
#include "model/encoding.h"
#include "util/child.h"
#include "util/files.h"
#include "util/text.h"
#include "variables.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ENTRY_PREFIX "id="
#define JOB_END_WAIT_S 0.25

enum {
    CHILD_LIFE_S = 10,
    FRESH_SECONDS = 3600, /* an entry's time is set again only after this long */
    PRUNING_ODDS = 32,    /* one new entry in so many lists the folder */
    MOST_INHERITED_DESCRIPTORS = 1024,
};

#define ROW struct indexed_job
/* A link's name has the columns before the time. */
static const struct column columns[] = {
    TEXT_COLUMN(ROW, id),
    TEXT_COLUMN(ROW, cluster),
    TEXT_COLUMN(ROW, array_task),
    INTEGER_COLUMN(ROW, components, NULL),
    INTEGER_COLUMN(ROW, has_ended, NULL),
    INTEGER_COLUMN(ROW, noted_unix_s, NULL),
    TEXT_COLUMN(ROW, folder),
};
static const struct schema entry_schema = SCHEMA_OF(ROW, columns);
static const struct schema name_schema = {columns, LENGTH_OF(columns) - 2, sizeof(ROW)};
#undef ROW

static struct variables given;

void job_index_use_variables(const char *(*get)(void *context, const char *name), void *context)
{
    given = (struct variables){.get = get, .context = context};
}

static const char *variable(void *unused, const char *name)
{
    (void)unused;
    return given.get ? given.get(given.context, name) : getenv(name);
}

static bool is_own_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

/* Returns NULL if there is none. Under sudo, HOME may be somebody else's. */
static char *index_folder(bool create)
{
    struct step_facts facts = {0};
    facts_add_places(&facts, variable, NULL);
    const char *parent = facts.index_parent, *home = facts.job_home;
    if (parent ? *parent != '/' : !home || !is_own_folder(home))
        return NULL;
    char *folder = parent ? xformat("%s/jobs-%u", parent, geteuid())
                          : xformat("%s/.local/state/jobprof/jobs", home);
    if (create) {
        mode_t own_umask = umask(077);
        folder_create(folder, &(struct error){{0}});
        umask(own_umask);
    }
    /* All can write in a parent that a site has named, so a link there counts for nothing. */
    struct stat status;
    if (is_own_folder(folder) &&
        (!parent || (lstat(folder, &status) == 0 && S_ISDIR(status.st_mode))))
        return folder;
    free(folder);
    return NULL;
}

/* Returns NULL for a job whose id or cluster would lead out of the folder. */
static char *entry_path(const char *index, const struct indexed_job *job)
{
    char *name = row_encode(&name_schema, job);
    char *path = strchr(name, '/')
                     ? NULL
                     : xformat("%s/%s;place=%016" PRIx64, index, name, text_hash(job->folder));
    free(name);
    return path;
}

struct dated_name {
    const char *name;
    struct timespec time;
};

static int compare_newest_first(const void *first, const void *second)
{
    const struct dated_name *a = first, *b = second;
    int order = COMPARE(b->time.tv_sec, a->time.tv_sec);
    return order ? order : COMPARE(b->time.tv_nsec, a->time.tv_nsec);
}

/* Returns the names with their links' times, the newest first. Free it. */
static struct dated_name *date_names(int index, const struct names *names)
{
    struct dated_name *dated = xcalloc(names->count, sizeof *dated);
    for (size_t i = 0; i < names->count; i++) {
        struct stat status;
        dated[i].name = names->items[i];
        if (fstatat(index, names->items[i], &status, AT_SYMLINK_NOFOLLOW) == 0)
            dated[i].time = status.st_mtim;
    }
    qsort(dated, names->count, sizeof *dated, compare_newest_first);
    return dated;
}

/* It waits for a surplus, since each entry's time takes a call to the file server. */
static void prune(const char *index)
{
    struct names names;
    folder_list(index, ENTRY_PREFIX, "", &names);
    int fd = open(index, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && names.count > MOST_INDEXED_JOBS + MOST_INDEXED_JOBS / 10) {
        struct dated_name *dated = date_names(fd, &names);
        for (size_t i = MOST_INDEXED_JOBS; i < names.count; i++)
            unlinkat(fd, dated[i].name, 0);
        free(dated);
    }
    if (fd >= 0)
        close(fd);
    names_destroy(&names);
}

/* Returns whether the entry exists. An id may come round again, and is then news once more. */
static bool keep_fresh(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return false;
    if (difftime(time(NULL), status.st_mtime) > FRESH_SECONDS)
        utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
    return true;
}

static void add_entry(const char *index, struct indexed_job job, bool has_ended)
{
    char *running = entry_path(index, &job);
    job.has_ended = true;
    char *ended = entry_path(index, &job);
    if (running && ended && !keep_fresh(ended) && (has_ended || !keep_fresh(running))) {
        const char *path = has_ended ? ended : running;
        bool is_new = symlink(job.folder, path) == 0;
        if (is_new && has_ended)
            unlink(running);
        if (is_new && (text_hash(path) >> 32) % PRUNING_ODDS == 0)
            prune(index);
    }
    free(running);
    free(ended);
}

/* A job that a heterogeneous one submits inherits its variables. */
static int64_t components_of(const char *job_id)
{
    const char *first = variable(NULL, "SLURM_JOB_ID_HET_GROUP_0");
    const char *size = variable(NULL, "SLURM_HET_SIZE");
    int64_t count;
    return first && size && strcmp(first, job_id) == 0 && text_to_integer(size, &count) ? count : 0;
}

void job_index_add(const char *job_id, const char *folder, bool has_ended)
{
    char *index = index_folder(true);
    if (!index)
        return;
    struct step_facts facts = {0};
    facts_add_job(&facts, variable, NULL);
    char *array_task = facts.job_id && facts.array_id && facts.array_index
                           ? xformat("%s_%s", facts.array_id, facts.array_index)
                           : NULL;
    add_entry(index,
              (struct indexed_job){.id = job_id,
                                   .cluster = facts.job_id ? facts.cluster : NULL,
                                   .array_task = array_task,
                                   .components = components_of(job_id),
                                   .folder = folder},
              has_ended);
    free(array_task);
    free(index);
}

struct errand {
    const char *job_id, *folder;
    bool has_ended;
    pid_t sender;
};

static void run_errand(void *context)
{
    const struct errand *errand = context;
    if (getpid() == errand->sender) /* no child could be had */
        return;
    /* Whoever waits for the end of a pipe of the sender's must not wait for this process. */
    for (int fd = STDERR_FILENO + 1; fd < MOST_INHERITED_DESCRIPTORS; fd++)
        close(fd);
    job_index_add(errand->job_id, errand->folder, errand->has_ended);
}

void job_index_note(const char *job_id, const char *folder, bool has_ended)
{
    const char *parent = variable(NULL, ENV_JOB_INDEX);
    if (!parent || *parent)
        run_aside(run_errand, &(struct errand){job_id, folder, has_ended, getpid()},
                  has_ended ? JOB_END_WAIT_S : 0, CHILD_LIFE_S);
}

static void append_entry(struct table *found, int index, const struct dated_name *dated)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(index, dated->name, target, sizeof target - 1);
    if (length <= 0)
        return;
    target[length] = '\0';
    struct indexed_job job;
    row_decode(&name_schema, dated->name, &job);
    job.folder = target;
    job.noted_unix_s = dated->time.tv_sec;
    table_append(found, &job);
    row_free_text(&name_schema, &job);
}

struct table job_index_find(bool (*wanted)(const struct indexed_job *job, const void *context),
                            const void *context)
{
    struct table found = {.schema = &entry_schema};
    char *index = index_folder(false);
    int fd = index ? open(index, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    struct names all = {0}, matching = {0};
    if (fd >= 0)
        folder_list(index, ENTRY_PREFIX, "", &all);
    for (size_t i = 0; i < all.count; i++) {
        struct indexed_job job;
        if (row_decode(&name_schema, all.items[i], &job) == 0 && wanted(&job, context))
            names_add(&matching, xstrdup(all.items[i]));
        row_free_text(&name_schema, &job);
    }
    struct dated_name *dated = date_names(fd, &matching);
    for (size_t i = 0; i < matching.count; i++)
        append_entry(&found, fd, &dated[i]);
    if (fd >= 0)
        close(fd);
    free(dated);
    names_destroy(&matching);
    names_destroy(&all);
    free(index);
    return found;
}
