#include "live/keeper.h"

#include "journal/environment.h"
#include "journal/room.h"
#include "journal/sum_layout.h"
#include "live/kept_file.h"
#include "spool/liveness.h"
#include "spool/spool.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define FINISH_MARK "finish-copies"
#define LISTING_SHARE 0.03  /* of a core, while the job keeps starting processes */
#define LEAST_UNASKED_S 2.0 /* between listings that no notice has called for */
#define COPYING_SHARE 0.005
#define MOST_REMOVAL_S 0.25
#define LEAST_COPY_INTERVAL_S 0.5
#define GRACE_S 2.0 /* a file may be removed some time before the manifest is */

static const struct schema file_schema = {.row_size = sizeof(struct kept_file)};

static void open_folder(struct keeper *k)
{
    if (k->folder >= 0)
        close(k->folder);
    k->folder = open(k->spool, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
    k->has_news = true;
    k->next_listing_s = 0;
}

void keeper_destroy(struct keeper *k)
{
    FOR_EACH_ROW (struct kept_file, file, &k->files)
        kept_file_release(file);
    table_clear(&k->files);
    if (k->folder >= 0)
        close(k->folder);
}

static bool is_passing(const struct keeper *k, const char *name)
{
    return *name == '.' || strcmp(name, k->own_file) == 0 || text_ends_with(name, ".excerpt");
}

/* Traces and copies of binaries matter less than totals. */
static bool is_optional(const char *name)
{
    return text_ends_with(name, ".trace") || text_ends_with(name, ".module");
}

/* Takes over the descriptor, which may be -1. Some must be left for the watcher's other work. */
static void keep(struct keeper *k, const char *name, int fd)
{
    struct stat status;
    if (fd >= 0 && (uint64_t)fd + 64 < k->most_files >> is_optional(name) &&
        fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        table_append(&k->files, &(struct kept_file){(int64_t)status.st_ino, xstrdup(name), fd, -1,
                                                    NULL, true});
    else if (fd >= 0)
        close(fd);
}

void keeper_init(struct keeper *k, const char *spool, int manifest_fd, const char *own_file)
{
    struct rlimit files = {0};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    *k = (struct keeper){spool,          own_file,       -1,
                         {&file_schema}, files.rlim_max, .next_copy_s = INFINITY};
    keep(k, MANIFEST_FILE, manifest_fd);
    open_folder(k);
}

static void list_files(struct keeper *k)
{
    size_t known = k->files.count;
    table_sort(&k->files, compare_integers);
    FOR_EACH_ROW (struct kept_file, file, &k->files)
        file->is_listed = false;
    int fd = openat(k->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int64_t inode = (int64_t)entry->d_ino;
        struct kept_file *file =
            known ? bsearch(&inode, k->files.rows, known, sizeof *file, compare_integers) : NULL;
        if (file && strcmp(file->name, entry->d_name) != 0) {
            free(file->name);
            file->name = xstrdup(entry->d_name);
        }
        if (file)
            file->is_listed = true;
        else if (!is_passing(k, entry->d_name))
            keep(k, entry->d_name,
                 openat(k->folder, entry->d_name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    }
    if (listing)
        closedir(listing);
}

static bool is_removed(const struct kept_file *file)
{
    struct stat status;
    return !file->is_listed && fstat(file->fd, &status) == 0 && status.st_nlink == 0;
}

static bool is_sum(const struct kept_file *file)
{
    return text_starts_with(file->name, SUM_PREFIX);
}

/* Neither changes once the sum has its name. */
static void identify_sum(struct kept_file *sum)
{
    file_read_at(sum->fd, &sum->token, sizeof sum->token,
                 offsetof(struct journal_header, sum_token));
    file_read_at(sum->fd, &sum->lineage, sizeof sum->lineage,
                 sizeof(struct journal_header) + offsetof(struct journal_sum, lineage));
}

/* A sum that a child began after the removal has the same name, but is no successor. */
static bool has_successor(const struct keeper *k, const struct kept_file *file)
{
    FOR_EACH_ROW (const struct kept_file, other, &k->files)
        if (file->token ? other->lineage == file->lineage && other->token > file->token
                        : other->is_listed && strcmp(other->name, file->name) == 0)
            return true;
    return false;
}

static bool is_in_a_kept_sum(const struct keeper *k, uint64_t token)
{
    FOR_EACH_ROW (const struct kept_file, sum, &k->files)
        if (token && sum_token_is_reached(token, sum->token))
            return true;
    return false;
}

/* By the library. A child is still needed if the sum that it went into never came to be kept. */
static bool was_removed_on_purpose(const struct keeper *k, const struct kept_file *file)
{
    struct stat status;
    struct journal_header header;
    if (text_ends_with(file->name, ".trace"))
        return fstat(file->fd, &status) < 0 || status.st_size == 0;
    if (!text_ends_with(file->name, JOURNAL_SUFFIX) || is_sum(file))
        return has_successor(k, file);
    return file_read_at(file->fd, &header, sizeof header, 0) < 0 || header.magic != JOURNAL_MAGIC ||
           is_in_a_kept_sum(k, header.sum_token);
}

static void update_copies(struct keeper *k)
{
    double began_s = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    bool goes_on = false;
    FOR_EACH_ROW (struct kept_file, file, &k->files) {
        if (file->original >= 0)
            kept_file_update_copy(file);
        goes_on |= file->original >= 0;
    }
    double rest_s = (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - began_s) / COPYING_SHARE;
    k->next_copy_s =
        goes_on ? seconds_on(CLOCK_MONOTONIC) + fmax(rest_s, LEAST_COPY_INTERVAL_S) : INFINITY;
}

static bool has_room_for(const struct keeper *k, const struct kept_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) == 0 &&
           (is_optional(file->name) ? spool_has_room_to_spare
                                    : spool_has_room)(k->spool, (uint64_t)status.st_blocks * 512);
}

static void put_back(struct keeper *k, struct kept_file *file)
{
    kept_file_put_back(file, k->folder);
    k->next_copy_s = 0;
}

static struct kept_file *find_name(const struct keeper *k, const char *name)
{
    FOR_EACH_ROW (struct kept_file, file, &k->files)
        if (strcmp(file->name, name) == 0)
            return file;
    return NULL;
}

/* A spool that has been sealed is renamed, and then removed. */
static bool is_still_wanted(const struct keeper *k, const struct kept_file *manifest)
{
    char *link = xformat("/proc/self/fd/%d", manifest->fd), path[PATH_MAX] = "";
    (void)!readlink(link, path, sizeof path - 1);
    free(link);
    return !strstr(path, "/" SPENT_PREFIX) && !find_name(k, EXITS_FILE) &&
           (!k->supervisor || process_is_running(k->supervisor));
}

/* Or an `rm -r` of the job's would fail, on finding a folder filled again. */
static void await_end_of_removal(const struct keeper *k)
{
    char *home = path_beside(k->spool, "");
    int fd = open(home, O_PATH | O_CLOEXEC);
    double deadline_s = seconds_on(CLOCK_MONOTONIC) + MOST_REMOVAL_S;
    struct stat status;
    while (fd >= 0 && fstat(fd, &status) == 0 && status.st_nlink &&
           seconds_on(CLOCK_MONOTONIC) < deadline_s)
        usleep(500);
    if (fd >= 0)
        close(fd);
    free(home);
}

static void deal_with_removed_files(struct keeper *k, bool puts_back)
{
    double now_s = seconds_on(CLOCK_MONOTONIC);
    FOR_EACH_ROW (struct kept_file, file, &k->files)
        if (is_sum(file) && !file->token)
            identify_sum(file);
    FOR_EACH_ROW (struct kept_file, file, &k->files) {
        bool is_lost = is_removed(file) && strcmp(file->name, MANIFEST_FILE) != 0;
        file->missed_s = !is_lost ? 0 : file->missed_s ? file->missed_s : now_s;
        file->is_spent = is_lost && was_removed_on_purpose(k, file);
    }
    struct kept_file *files = k->files.rows;
    size_t count = k->files.count;
    k->files.count = 0;
    for (struct kept_file *file = files; file < END_OF(files, count); file++) {
        bool is_overdue = file->missed_s && now_s - file->missed_s > GRACE_S;
        if (file->missed_s && !file->is_spent && (puts_back || (is_overdue && k->was_removed)) &&
            has_room_for(k, file))
            put_back(k, file);
        if (file->is_spent || (is_overdue && !file->is_listed))
            kept_file_release(file);
        else
            files[k->files.count++] = *file;
    }
}

static bool has(const struct keeper *k, const char *name)
{
    return faccessat(k->folder, name, F_OK, 0) == 0;
}

/* Returns whether the spool has just been made again. */
static bool take_in_news(struct keeper *k)
{
    double began_s = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    k->has_news = false;
    k->next_unasked_s = seconds_on(CLOCK_MONOTONIC) + LEAST_UNASKED_S;
    list_files(k);
    const struct kept_file *manifest = find_name(k, MANIFEST_FILE);
    bool is_lost = manifest && is_removed(manifest);
    k->is_over = manifest ? is_lost && !is_still_wanted(k, manifest) : !has(k, MANIFEST_FILE);
    if (is_lost && !k->is_over) {
        await_end_of_removal(k);
        k->is_over = !spool_remake(k->spool);
    }
    if (k->is_over)
        return false;
    if (is_lost) {
        open_folder(k);
        file_leave_mark(k->folder, SPOOL_WAS_PUT_BACK);
        k->was_removed = true;
        list_files(k);
    }
    deal_with_removed_files(k, is_lost);
    if (!is_lost)
        k->next_listing_s = seconds_on(CLOCK_MONOTONIC) +
                            (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - began_s) / LISTING_SHARE;
    return is_lost;
}

void keeper_finish_putting_back(struct keeper *k)
{
    put_back(k, find_name(k, MANIFEST_FILE));
}

/* Directory notices, as a user has only 128 instances of inotify and the job may need them. */
static void listen_for(const struct keeper *k, unsigned events)
{
    fcntl(k->folder, F_NOTIFY, 0);
    fcntl(k->folder, F_NOTIFY, events);
}

/* Returns whether it was woken. */
static bool sleep_for(double seconds)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, KEEPER_SIGNAL);
    seconds = fmax(seconds, 0);
    if (sigtimedwait(&wanted, NULL,
                     &(struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)}) < 0)
        return false;
    usleep(2000); /* removals come in a burst */
    return true;
}

enum keeper_event keeper_work_until(struct keeper *k, double time_s)
{
    for (bool was_woken = false;;) {
        double now_s = seconds_on(CLOCK_MONOTONIC);
        bool must_finish = k->was_removed && has(k, FINISH_MARK);
        /* A kernel may have no notices. */
        k->has_news |= was_woken || (now_s >= time_s && now_s >= k->next_unasked_s);
        bool is_due = k->has_news && (now_s >= k->next_listing_s || must_finish);
        listen_for(k, k->has_news && !is_due ? DN_DELETE : DN_DELETE | DN_CREATE);
        if ((is_due || !has(k, MANIFEST_FILE)) && take_in_news(k))
            return KEEPER_PUT_BACK;
        if (k->is_over)
            return KEEPER_DONE;
        if (now_s >= k->next_copy_s || must_finish)
            update_copies(k);
        if (must_finish) {
            file_leave_mark(k->folder, SPOOL_COPIES_ARE_FINAL);
            return KEEPER_DONE;
        }
        if (now_s >= time_s)
            return KEEPER_ON_TIME;
        double until_s =
            fmin(fmin(time_s, k->next_copy_s), k->has_news ? k->next_listing_s : time_s);
        was_woken = sleep_for(until_s - seconds_on(CLOCK_MONOTONIC));
    }
}

bool keeper_ask_to_finish(const char *spool, pid_t keeper)
{
    if (!file_exists(spool, SPOOL_WAS_PUT_BACK))
        return false;
    file_write(spool, FINISH_MARK, "", &(struct error){{0}});
    return kill(keeper, KEEPER_SIGNAL) == 0;
}
