#include "core/stacks/keep.h"

#include "core/process.h"
#include "journal/filters.h"
#include "journal/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define SECOND_NS INT64_C(1000000000)
#define RECENT_NS (600 * SECOND_NS)

/* Apart, so that a fresh installation cannot crowd out what the job itself compiles. */
static struct allowance {
    uint64_t most_of_one, left;
} of_new_files = {64 << 20, 256 << 20}, of_doubtful_files = {4 << 20, 32 << 20},
  of_callers = {16 << 20, 32 << 20};

static bool is_in_scratch_folder(const char *path)
{
    const char *folder = getenv("TMPDIR");
    return patterns_match("/tmp/*,/var/tmp/*,/dev/shm/*,*(deleted)", path, false) ||
           (folder && *folder && strncmp(path, folder, strlen(folder)) == 0);
}

/* The files of a container are out of the sealer's reach. */
static bool is_in_container(void)
{
    return strncmp(process.spool, CONTAINER_FOLDER, strlen(CONTAINER_FOLDER)) == 0;
}

static struct allowance *allowance_for(const char *path, const struct file_identity *file)
{
    static int64_t start_ns;
    if (!start_ns)
        start_ns = clock_ns(CLOCK_REALTIME);
    if (is_in_container() || file->changed_ns > start_ns - 2 * SECOND_NS)
        return &of_new_files;
    return file->changed_ns > start_ns - RECENT_NS || is_in_scratch_folder(path)
               ? &of_doubtful_files
               : NULL;
}

/* The sealer knows a copy that was cut short by its size. */
static bool copy_file(const char *name, int to, uint64_t size)
{
    /* Through a pipe, since sendfile would count as the program's own reading and writing. */
    int ends[2], from = system_open(name, O_RDONLY);
    if (from < 0)
        return false;
    if (syscall(SYS_pipe2, ends, (long)O_CLOEXEC) == 0) {
        for (long held = 0, moved = 1; size && moved > 0;) {
            if (!held && (held = syscall(SYS_splice, from, NULL, ends[1], NULL, size, 0L)) <= 0)
                break;
            if ((moved = syscall(SYS_splice, ends[0], NULL, to, NULL, held, 0L)) > 0) {
                held -= moved;
                size -= (uint64_t)moved;
            }
        }
        system_close(ends[0]);
        system_close(ends[1]);
    }
    system_close(from);
    return !size;
}

static void keep(const char *name, const struct file_identity *file, struct allowance *allowance)
{
    struct rlimit limit;
    if (!allowance || !file->size || file->size > allowance->most_of_one ||
        file->size > allowance->left || getrlimit(RLIMIT_FSIZE, &limit) < 0 ||
        file->size > limit.rlim_cur)
        return;
    allowance->left -= file->size;
    char copy[JOURNAL_PATH_MAX + 16];
    snprintf(copy, sizeof copy, "%s/" KEPT_MODULE_FORMAT, process.spool, file->inode, file->size,
             (uint64_t)file->changed_ns);
    int fd = system_open(copy, O_WRONLY | O_CREAT | O_EXCL);
    if (fd < 0)
        return;
    if (!spool_has_room_to_spare(process.spool, file->size) || !copy_file(name, fd, file->size))
        system_unlink(copy);
    system_close(fd);
}

void keep_if_fleeting(const char *name, const char *path, const struct file_identity *file)
{
    keep(name, file, allowance_for(path, file));
}

void keep_if_in_container(const char *path, const struct file_identity *file)
{
    keep(path, file, is_in_container() ? &of_callers : NULL);
}
