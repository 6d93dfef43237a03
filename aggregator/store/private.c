/* Measuring every profile at every job's end would burden a file server. So each step and job adds
 * its weight to a tally, and the folder is pruned only when that has used up the room left last
 * time. */
#include "store/private.h"

#include "model/rows.h"
#include "store/folder.h"
#include "store/prune.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Has a byte for each share of the limit that was added, since appending needs no lock. */
#define TALLY_FILE ".added"

enum {
    /* A profile weighs at least one, which bounds their number too. */
    SHARES = 1000,
    SPARE_SHARES = 100,
    /* After so long without a new file, a job counts as ended although nobody saw it end. */
    LONGEST_JOB_S = 30 * 86400,
};

static char *parent_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return xstrndup(path, slash && slash > path ? (size_t)(slash - path) : 1);
}

/* Under sudo, HOME may be somebody else's, and on a node it may be absent. */
static int check_place(const char *private, struct error *error)
{
    struct stat status;
    char *place = xstrdup(private);
    while (stat(place, &status) < 0 && strcmp(place, "/") != 0) {
        char *parent = parent_of(place);
        free(place);
        place = parent;
    }
    int result = 0;
    /* Some sites give homes to root, and let their users in by a group or an ACL. */
    if (status.st_uid != geteuid() && status.st_uid != 0 && !(status.st_mode & S_ISVTX))
        result = fail(error, "cannot create %s: %s is not this user's", private, place);
    free(place);
    return result;
}

/* A user may have moved it to where there is more room, and left a link. */
static int check_owner(const char *private, struct error *error)
{
    struct stat link, status;
    if (lstat(private, &link) < 0)
        return 0;
    if (stat(private, &status) < 0)
        return fail(error, "%s: %s", private, strerror(errno));
    if (link.st_uid != geteuid() || status.st_uid != geteuid())
        return fail(error, "%s is refused: it belongs to another user", private);
    return 0;
}

int private_check(const char *folder, struct error *error)
{
    char *private = parent_of(folder);
    bool is_fit = check_place(private, error) == 0 && check_owner(private, error) == 0 &&
                  folder_check_writable(private, error) == 0;
    free(private);
    return is_fit ? 0 : -1;
}

/* What a link leads to may have other uses, so it keeps its mode. */
static int close_to_others(const char *private, struct error *error)
{
    struct stat status;
    if (lstat(private, &status) == 0 && S_ISDIR(status.st_mode) && (status.st_mode & 077) &&
        chmod(private, 0700) < 0)
        return fail(error, "cannot make %s private: %s", private, strerror(errno));
    return 0;
}

int private_claim(const char *folder, struct error *error)
{
    char *private = parent_of(folder);
    mode_t own_umask = umask(077);
    bool is_made = check_place(private, error) == 0 && folder_create(private, error) == 0 &&
                   check_owner(private, error) == 0 && close_to_others(private, error) == 0 &&
                   folder_create(folder, error) == 0;
    umask(own_umask);
    if (is_made)
        private_mark(folder, false);
    free(private);
    return is_made ? 0 : -1;
}

void private_mark(const char *folder, bool has_ended)
{
    char *mark = xformat("%s/%s", folder, has_ended ? ENDED_MARK : RUNNING_MARK);
    char *other = xformat("%s/%s", folder, has_ended ? RUNNING_MARK : ENDED_MARK);
    /* Renaming works where the quota is used up. */
    int fd = rename(other, mark) == 0 ? -1 : open(mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);
    free(other);
    free(mark);
}

void private_remove_if_empty(const char *folder)
{
    struct names all, marks;
    folder_list(folder, "", "", &all);
    folder_list(folder, MARK_PREFIX, "", &marks);
    size_t dots = names_contain(&all, ".") + names_contain(&all, "..");
    if (marks.count && all.count == marks.count + dots)
        folder_remove(folder);
    names_destroy(&marks);
    names_destroy(&all);
}

static int64_t weight_of(int64_t bytes, double most_bytes)
{
    return (int64_t)fmin(fmax(ceil((double)bytes * SHARES / most_bytes), 1), SHARES);
}

enum standing {
    NOT_PRIVATE,
    MAY_BE_RUNNING,
    ENDED,
};

/* One that its user has renamed is no longer the bound's. */
static enum standing standing_of(const char *private, const struct stored_profile *profile)
{
    const char *dash = strrchr(profile->path, '-');
    if (!text_to_integer(dash ? dash + 1 : profile->path, &(int64_t){0}))
        return NOT_PRIVATE;
    char *path = xformat("%s/%s", private, profile->path);
    enum standing standing = NOT_PRIVATE;
    if (file_exists(path, RUNNING_MARK))
        standing =
            difftime(time(NULL), profile->changed_unix_s) > LONGEST_JOB_S ? ENDED : MAY_BE_RUNNING;
    else if (file_exists(path, ENDED_MARK))
        standing = ENDED;
    free(path);
    return standing;
}

static void remove_oldest(int top, const char *private, const char *newest, double most_bytes)
{
    struct table profiles = prune_find(top, 1, &(size_t){0});
    int64_t total = 0;
    FOR_EACH_ROW (const struct stored_profile, profile, &profiles)
        if (standing_of(private, profile) != NOT_PRIVATE)
            total += weight_of(profile->bytes, most_bytes);
    FOR_EACH_ROW (const struct stored_profile, profile, &profiles) {
        if (total <= SHARES - SPARE_SHARES)
            break;
        if (standing_of(private, profile) == ENDED && strcmp(profile->path, newest) != 0 &&
            prune_remove(top, profile->path, &(struct error){{0}}) == 0)
            total -= weight_of(profile->bytes, most_bytes);
    }
    table_clear(&profiles);
}

static int64_t weigh_profile(const char *path, double most_bytes)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return 0;
    struct table found = prune_find(folder, 0, &(size_t){0});
    const struct stored_profile *profile = found.rows;
    int64_t weight = found.count ? weight_of(profile->bytes, most_bytes) : 0;
    table_clear(&found);
    close(folder);
    return weight;
}

static int64_t weigh_step(const char *step_folder, double most_bytes)
{
    struct names names;
    int64_t bytes = 0;
    folder_list(step_folder, "", ".h5", &names);
    for (size_t i = 0; i < names.count; i++) {
        char *path = xformat("%s/%s", step_folder, names.items[i]);
        struct stat status;
        if (lstat(path, &status) == 0)
            bytes = add_counts(bytes, status.st_size);
        free(path);
    }
    names_destroy(&names);
    return weight_of(bytes, most_bytes);
}

void private_make_room(const char *folder, const char *step_folder, double most_bytes)
{
    static const char shares[SHARES];
    char *private = parent_of(folder);
    int top = open(private, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int64_t weight = top < 0       ? 0
                     : step_folder ? weigh_step(step_folder, most_bytes)
                                   : weigh_profile(folder, most_bytes);
    if (weight) {
        int tally = openat(top, TALLY_FILE, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
        /* Where the quota is used up, room is wanted all the more. */
        if (write(tally, shares, (size_t)weight) != weight ||
            lseek(tally, 0, SEEK_CUR) > SPARE_SHARES) {
            remove_oldest(top, private, basename(folder), most_bytes);
            unlinkat(top, TALLY_FILE, 0);
        }
        if (tally >= 0)
            close(tally);
    }
    if (top >= 0)
        close(top);
    free(private);
}
