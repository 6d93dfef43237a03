#include "launch/spool.h"

#include "util/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPOOL_PREFIX "spool-"

/* tmpfs first: write-back to a disk can stall a rank. */
static const char *const parents[] = {"/dev/shm", "/tmp"};

/* Returns the user's folder in a parent that everyone can write, or NULL unless it is truly theirs.
 */
static char *open_home(const char *parent, bool create)
{
    char *home = xformat("%s/jobprof-%u", parent, geteuid());
    struct stat status;
    if (create && mkdir(home, 0700) == 0)
        chmod(home, 0700); /* whatever the umask */
    if (lstat(home, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        (status.st_mode & 0777) == 0700)
        return home;
    free(home);
    return NULL;
}

char *spool_create(const struct manifest *manifest, struct error *error)
{
    error_set(error, "no spool: neither %s nor %s has room for a private folder jobprof-%u",
              parents[0], parents[1], geteuid());
    for (size_t i = 0; i < LENGTH_OF(parents); i++) {
        char *home = open_home(parents[i], true);
        if (!home)
            continue;
        char *spool = xformat("%s/" SPOOL_PREFIX "%.40s.%.20s.XXXXXX", home, manifest->job_id,
                              manifest->step_id);
        free(home);
        if (mkdtemp(spool)) {
            if (manifest_write(spool, manifest, error) == 0)
                return spool;
            folder_remove(spool);
        }
        free(spool);
    }
    return NULL;
}

/* Calls `visit` for each name with this prefix in each of the user's folders. */
static void visit_entries(const char *prefix, struct names *results,
                          void (*visit)(const char *home, const char *name, struct names *results))
{
    *results = (struct names){0};
    for (size_t i = 0; i < LENGTH_OF(parents); i++) {
        char *home = open_home(parents[i], false);
        struct names names = {0};
        if (home)
            folder_list(home, prefix, "", &names);
        for (size_t n = 0; n < names.count; n++)
            visit(home, names.items[n], results);
        names_destroy(&names);
        free(home);
    }
}

static void add_if_abandoned(const char *home, const char *name, struct names *spools)
{
    char *spool = xformat("%s/%s", home, name);
    if (manifest_exists(spool) && exits_are_written(spool))
        names_add(spools, spool);
    else
        free(spool);
}

void spool_list_abandoned(struct names *spools)
{
    visit_entries(SPOOL_PREFIX, spools, add_if_abandoned);
}

static char *note_prefix(const char *cluster, const char *job_id)
{
    return xformat("job-%s.%08" PRIx32 ".", job_id, (uint32_t)text_hash(cluster));
}

void spool_note_job_folder(const char *cluster, const char *job_id, const char *folder)
{
    char *prefix = note_prefix(cluster, job_id);
    char *name = xformat("%s%016" PRIx64, prefix, text_hash(folder));
    bool noted = false;
    for (size_t i = 0; !noted && i < LENGTH_OF(parents); i++) {
        char *home = open_home(parents[i], true);
        struct error ignored; /* the first command to read the folder gathers it instead */
        noted = home && file_write(home, name, folder, &ignored) == 0;
        free(home);
    }
    free(name);
    free(prefix);
}

static void take_note(const char *home, const char *name, struct names *folders)
{
    char *folder = file_read(home, name, PATH_MAX, NULL), *path = xformat("%s/%s", home, name);
    if (folder)
        names_add(folders, folder);
    unlink(path);
    free(path);
}

void spool_take_job_folders(const char *cluster, const char *job_id, struct names *folders)
{
    char *prefix = note_prefix(cluster, job_id);
    visit_entries(prefix, folders, take_note);
    free(prefix);
}
