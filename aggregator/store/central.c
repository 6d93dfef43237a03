#include "store/central.h"

#include "util/files.h"
#include "util/user.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CENTRAL_UMASK = 027
};

/* A project's folder may be sticky and setgid too, and there colleagues share what is inside. */
static bool is_central(const char *folder, const char *next_name)
{
    struct stat status;
    if (stat(folder, &status) < 0 || (status.st_mode & (S_ISVTX | S_ISGID)) != (S_ISVTX | S_ISGID))
        return false;
    size_t length = strlen(user_name());
    return (status.st_mode & S_IWOTH) ||
           (strcspn(next_name, "/") == length && strncmp(next_name, user_name(), length) == 0);
}

/* Returns the start of `path` up to the name that lies directly in a central folder, or NULL. */
static char *find_own_folder(const char *path)
{
    char *absolute = path_absolute(path);
    for (char *slash = absolute; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        bool found = slash[1] != '/' && is_central(absolute, slash + 1);
        *slash = '/';
        if (found) {
            *strchrnul(slash + 1, '/') = '\0';
            return absolute;
        }
    }
    free(absolute);
    return NULL;
}

/* The sticky bit keeps a folder that passes from being swapped afterwards. */
static int check(const char *path, bool create, struct error *error)
{
    char *own = find_own_folder(path);
    struct stat status;
    int result = 0;
    if (own && create) {
        /* No chmod afterwards: by a user outside the group, that would clear the setgid bit. */
        mode_t own_umask = umask(CENTRAL_UMASK);
        mkdir(own, 0777);
        umask(own_umask);
    }
    if (!own && is_central(path, ""))
        result = fail(error, "%s is everybody's; a profile needs a folder of its own in it", path);
    else if (own && lstat(own, &status) == 0 && !S_ISDIR(status.st_mode))
        result = fail(error, "%s is refused: it is a link or a file, not a folder", own);
    else if (own && lstat(own, &status) == 0 && status.st_uid != geteuid())
        result =
            fail(error, "%s is refused: it belongs to another user (uid %u)", own, status.st_uid);
    free(own);
    return result;
}

int central_check(const char *path, struct error *error)
{
    return check(path, false, error);
}

int central_claim(const char *path, struct error *error)
{
    return check(path, true, error);
}

bool central_contains(const char *path)
{
    char *own = find_own_folder(path);
    bool contains = own != NULL;
    free(own);
    return contains;
}

mode_t central_set_umask(const char *path)
{
    mode_t before = umask(CENTRAL_UMASK);
    if (!central_contains(path))
        umask(before);
    return before;
}
