/* Measuring every profile at every job's end would burden a file server. So each job adds its
 * weight to a tally, and the folder is pruned only when that has used up the room left last time.
 */
#include "store/private.h"

#include "store/folder.h"
#include "store/prune.h"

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
    /* A folder without profile.h5 may be that of a running job. */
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
    if (status.st_uid != geteuid() && !(status.st_mode & S_ISVTX))
        result = fail(error, "cannot create %s: %s is not this user's", private, place);
    free(place);
    return result;
}

int private_claim(const char *folder, struct error *error)
{
    char *private = parent_of(folder);
    mode_t own_umask = umask(077);
    int result = check_place(private, error) < 0 ? -1 : folder_create(private, error);
    umask(own_umask);

    /* A user may have moved it to where there is more room, and left a link. */
    struct stat link, status;
    if (result == 0 && (lstat(private, &link) < 0 || stat(private, &status) < 0 ||
                        link.st_uid != geteuid() || status.st_uid != geteuid()))
        result = fail(error, "%s is refused: it belongs to another user", private);
    else if (result == 0 && (status.st_mode & 077) && chmod(private, 0700) < 0)
        result = fail(error, "cannot make %s private: %s", private, strerror(errno));
    free(private);
    return result;
}

static int64_t weight_of(const struct stored_profile *profile, double most_bytes)
{
    return (int64_t)fmin(fmax(ceil((double)profile->bytes * SHARES / most_bytes), 1), SHARES);
}

static void remove_oldest(int top, const char *private, const char *newest, double most_bytes)
{
    struct table profiles = prune_find(top, &(size_t){0});
    int64_t total = 0;
    FOR_EACH_ROW (const struct stored_profile, profile, &profiles)
        total += weight_of(profile, most_bytes);
    FOR_EACH_ROW (const struct stored_profile, profile, &profiles) {
        if (total <= SHARES - SPARE_SHARES)
            break;
        char *path = xformat("%s/%s", private, profile->path);
        bool has_ended = file_exists(path, JOB_FILE) ||
                         difftime(time(NULL), profile->changed_unix_s) > LONGEST_JOB_S;
        if (has_ended && strcmp(profile->path, newest) != 0 &&
            prune_remove(top, profile->path, &(struct error){{0}}) == 0)
            total -= weight_of(profile, most_bytes);
        free(path);
    }
    table_clear(&profiles);
}

static int64_t weigh(int top, const char *name, double most_bytes)
{
    int folder = openat(top, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return 0;
    struct table found = prune_find(folder, &(size_t){0});
    int64_t weight = found.count ? weight_of(found.rows, most_bytes) : 0;
    table_clear(&found);
    close(folder);
    return weight;
}

void private_make_room(const char *folder, double most_bytes)
{
    static const char shares[SHARES];
    char *private = parent_of(folder);
    int top = open(private, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int64_t weight = top < 0 ? 0 : weigh(top, basename(folder), most_bytes);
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
