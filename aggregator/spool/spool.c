#include "spool/spool.h"

#include "journal/room.h"
#include "model/encoding.h"
#include "util/text.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STALL_NOTE NOTE_PREFIX "stall"

enum {
    STALL_SECONDS = 600,
    LEAST_ROOM_BYTES = 1 << 20,
};

static const struct column note_columns[] = {TEXT_COLUMN(struct job_note, folder),
                                             INTEGER_COLUMN(struct job_note, automatic, NULL),
                                             INTEGER_COLUMN(struct job_note, is_private, NULL)};
static const struct schema note_schema = SCHEMA_OF(struct job_note, note_columns);

void spool_list_parents(const char *parent, struct names *parents)
{
    /* tmpfs first: write-back to a disk can stall a rank. */
    const char *const all[] = {parent, "/dev/shm", "/tmp"};
    *parents = (struct names){0};
    for (size_t i = 0; i < LENGTH_OF(all); i++)
        if (!names_contain(parents, all[i]))
            names_add(parents, xstrdup(all[i]));
}

/* Returns the user's folder in a parent that everyone can write, or NULL unless it is truly theirs.
 */
static char *open_home(const char *parent, bool create)
{
    char *home = xformat("%s/" SPOOL_HOME_PREFIX "%u", parent, geteuid());
    struct stat status;
    if (create && mkdir(home, 0700) == 0)
        chmod(home, 0700); /* whatever the umask */
    if (lstat(home, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        (status.st_mode & 0777) == 0700)
        return home;
    free(home);
    return NULL;
}

static char *create_in(const char *parent, const struct manifest *manifest, struct error *error)
{
    char *home = open_home(parent, true);
    char *spool = home ? xformat("%s/" SPOOL_PREFIX "%.40s.%.20s.XXXXXX", home, manifest->job_id,
                                 manifest->step_id)
                       : NULL;
    free(home);
    if (spool && mkdtemp(spool)) {
        if (manifest_write(spool, manifest, error) == 0)
            return spool;
        folder_remove(spool);
    }
    free(spool);
    return NULL;
}

char *spool_create(const char *parent, const struct manifest *manifest, struct error *error)
{
    struct names parents;
    spool_list_parents(parent, &parents);
    char *list = names_join(&parents, " or "), *spool = NULL;
    error_set(error,
              "no spool: there is no room for a private folder " SPOOL_HOME_PREFIX "%u in %s",
              geteuid(), list);
    for (size_t i = 0; !spool && i < parents.count; i++)
        if (spool_has_room(parents.items[i], LEAST_ROOM_BYTES))
            spool = create_in(parents.items[i], manifest, error);
    for (size_t i = 0; !spool && i < parents.count; i++) /* the report can then say what it lacks */
        spool = create_in(parents.items[i], manifest, error);
    free(list);
    names_destroy(&parents);
    return spool;
}

char *spool_parent_of(const char *spool)
{
    char *parent = xstrdup(spool), *slash;
    for (int level = 0; level < 2 && (slash = strrchr(parent, '/')); level++)
        *slash = '\0';
    return parent;
}

bool spool_remake(const char *spool)
{
    char *parent = spool_parent_of(spool), *home = open_home(parent, true);
    bool exists = home && (mkdir(spool, 0700) == 0 || errno == EEXIST);
    free(home);
    free(parent);
    return exists;
}

char *spool_lasting_home(const char *path)
{
    struct stat own, shared;
    bool is_exposed =
        stat(path, &own) == 0 && stat("/dev/shm", &shared) == 0 && own.st_dev == shared.st_dev;
    return is_exposed ? open_home("/tmp", true) : NULL;
}

void spool_list(const char *parent, const char *prefix, struct names *paths)
{
    struct names parents;
    spool_list_parents(parent, &parents);
    *paths = (struct names){0};
    for (size_t i = 0; i < parents.count; i++) {
        char *home = open_home(parents.items[i], false);
        struct names names = {0};
        if (home)
            folder_list(home, prefix, "", &names);
        for (size_t n = 0; n < names.count; n++)
            names_add(paths, xformat("%s/%s", home, names.items[n]));
        names_destroy(&names);
        free(home);
    }
    names_destroy(&parents);
}

static char *note_prefix(const char *cluster, const char *job_id)
{
    return xformat(NOTE_PREFIX "%s.%08" PRIx32 ".", job_id,
                   (uint32_t)text_hash(cluster ? cluster : ""));
}

/* A note that finds no room is done without. */
static void write_note(const char *parent, const char *name, const char *text)
{
    struct names parents;
    spool_list_parents(parent, &parents);
    bool noted = false;
    for (size_t i = 0; !noted && i < parents.count; i++) {
        char *home = open_home(parents.items[i], true);
        noted = home && file_write(home, name, text, &(struct error){{0}}) == 0;
        free(home);
    }
    names_destroy(&parents);
}

void spool_note_job_folder(const char *parent, const char *cluster, const char *job_id,
                           struct job_note note)
{
    char *prefix = note_prefix(cluster, job_id), *line = row_encode(&note_schema, &note);
    char *name = xformat("%s%016" PRIx64, prefix, text_hash(line));
    write_note(parent, name, line);
    char *lasting = spool_lasting_home(is_folder(parent) ? parent : "/dev/shm");
    if (lasting && !file_exists(lasting, name))
        file_write(lasting, name, line, &(struct error){{0}});
    free(lasting);
    free(name);
    free(line);
    free(prefix);
}

static int compare_notes(const void *first, const void *second)
{
    const struct job_note *a = first, *b = second;
    int order = strcmp(a->folder, b->folder);
    return order ? order : COMPARE(a->automatic, b->automatic);
}

static bool has_same_folder(void *kept, const void *next)
{
    return strcmp(((struct job_note *)kept)->folder, ((const struct job_note *)next)->folder) == 0;
}

struct table spool_take_job_notes(const char *parent, const char *cluster, const char *job_id)
{
    struct table notes = {.schema = &note_schema};
    char *prefix = note_prefix(cluster, job_id);
    struct names paths;
    spool_list(parent, prefix, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        char *line = file_read("", paths.items[i], 4 * (size_t)PATH_MAX, NULL);
        struct job_note note;
        if (row_decode(&note_schema, line ? line : "", &note) == 0)
            table_append(&notes, &note);
        row_free_text(&note_schema, &note);
        unlink(paths.items[i]);
        free(line);
    }
    table_fold(&notes, compare_notes, has_same_folder);
    names_destroy(&paths);
    free(prefix);
    return notes;
}

void spool_note_stall(const char *parent)
{
    write_note(parent, STALL_NOTE, "");
}

bool spool_stalled_lately(const char *parent)
{
    struct names paths;
    spool_list(parent, STALL_NOTE, &paths);
    bool stalled = false;
    for (size_t i = 0; i < paths.count; i++)
        stalled |= path_age_s(paths.items[i]) < STALL_SECONDS;
    names_destroy(&paths);
    return stalled;
}
