#include "site/readers.h"

#include "crew/pack.h"
#include "merge/digest.h"
#include "store/census.h"
#include "store/file.h"
#include "store/folder.h"
#include "util/child.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_MEMORY ((rlim_t)4 << 30)

enum {
    LONGEST_READ_S = 30,
    LEAST_FILES_A_READER = 16,
    /* A reader's descriptors. Past its standard three, it has room for census_open's, and for
     * HDF5's own of the same file. So nothing that a file names can be opened: HDF5 would follow
     * external links, and load filters. */
    TOP_FD = STDIN_FILENO,
    DESCRIPTORS = 5,
};

/* It reads every `stride`th file, and answers for each in turn. */
struct reader {
    pid_t pid;
    FILE *answers; /* NULL if it is not running */
};

struct pool {
    const struct site_source *source;
    const struct names *paths;
    struct reader *readers;
    size_t stride;
};

/* Three packed tables follow. */
struct answer {
    size_t size;
    size_t is_last;
};

static char *shown_path(const struct site_source *source, const char *path)
{
    return text_ends_with(source->name, "/") ? xformat("%s%s", source->name, path)
                                             : census_path(source->name, path);
}

void site_skip(const struct site_source *source, struct site_steps *all, const char *path,
               enum skip_reason reason, const char *cause)
{
    char *shown = shown_path(source, path);
    table_append(&all->skipped, &(struct skipped_row){shown, reason, cause});
    free(shown);
}

static char *job_folder_of(const struct site_source *source, const char *path)
{
    char *folder = xstrdup(path);
    for (int levels = strcmp(basename(path), STEP_FILE) == 0 ? 2 : 1; levels--;) {
        char *slash = strrchr(folder, '/');
        *(slash ? slash : folder) = '\0';
    }
    char *shown = shown_path(source, folder);
    free(folder);
    return shown;
}

static enum store_status read_digests(const char *path, struct job *job, struct error *error)
{
    enum store_status status = store_read_digests(path, job, error);
    return digest_complete_job(job, error) < 0 ? STORE_DAMAGED : status;
}

/* Returns whether HDF5 was content with the file. */
static bool read_open_file(const struct site_source *source, const char *path, int fd,
                           struct site_steps *found)
{
    char *own_path = xformat("/proc/self/fd/%d", fd), *folder = job_folder_of(source, path);
    struct job job = {0};
    struct error error;
    enum store_status status = read_digests(own_path, &job, &error);
    if (status != STORE_OK) {
        const char *cause = error.text;
        cause += text_starts_with(cause, own_path) ? strlen(own_path) + strlen(": ") : 0;
        site_skip(source, found, path,
                  status == STORE_DAMAGED ? SKIP_DAMAGED
                  : status == STORE_NEWER ? SKIP_NEWER
                                          : SKIP_UNREADABLE,
                  cause);
    } else if (site_steps_add(found, &job, folder) < 0) {
        site_skip(source, found, path, SKIP_DAMAGED, "a step has figures that no run can have");
    }
    job_destroy(&job);
    free(folder);
    free(own_path);
    return status == STORE_OK;
}

/* Returns as read_open_file does. */
static bool read_file(const struct site_source *source, const char *path, struct site_steps *found)
{
    int fd = census_open(TOP_FD, path);
    if (fd < 0) {
        if (errno != ENOENT)
            site_skip(source, found, path, SKIP_UNREADABLE,
                      errno == ELOOP    ? "a link, which is not followed"
                      : errno == EINVAL ? "not a regular file"
                                        : strerror(errno));
        return true;
    }
    bool is_sound = read_open_file(source, path, fd, found);
    close(fd);
    return is_sound;
}

static void send_answer(const struct site_steps *found, bool is_last)
{
    struct bytes bytes = {0};
    bytes_add(&bytes, &(struct answer){0}, sizeof(struct answer));
    table_pack(&found->steps, &bytes);
    table_pack(&found->findings, &bytes);
    table_pack(&found->skipped, &bytes);
    struct answer answer = {bytes.size - sizeof answer, is_last};
    memcpy(bytes.data, &answer, sizeof answer);
    if (file_write_all(STDOUT_FILENO, bytes.data, bytes.size) < 0)
        _exit(EXIT_FAILURE);
    bytes_clear(&bytes);
}

static void lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < most)
        most = limit.rlim_cur;
    setrlimit(resource, &(struct rlimit){most, most});
}

/* Its stderr cannot be written, so a dying reader says nothing. */
static void confine(int top, int answers)
{
    top = fcntl(top, F_DUPFD, DESCRIPTORS);
    answers = fcntl(answers, F_DUPFD, DESCRIPTORS);
    if (dup2(top, TOP_FD) < 0 || dup2(answers, STDOUT_FILENO) < 0 || dup2(top, STDERR_FILENO) < 0)
        _exit(EXIT_FAILURE);
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++)
        close(fd);
    lower_limit(RLIMIT_NOFILE, DESCRIPTORS);
    lower_limit(RLIMIT_DATA, MOST_MEMORY);
    lower_limit(RLIMIT_CORE, 0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* After a bad file, HDF5's state is not to be trusted, so a fresh reader takes over. */
static void serve(const struct pool *pool, size_t first)
{
    bool is_sound = true;
    for (size_t i = first; is_sound && i < pool->paths->count; i += pool->stride) {
        struct site_steps found;
        site_steps_init(&found);
        child_die_after(LONGEST_READ_S);
        is_sound = read_file(pool->source, pool->paths->items[i], &found);
        alarm(0);
        send_answer(&found, !is_sound);
        site_steps_destroy(&found);
    }
}

/* Starts the reader whose next file that is, unless there is no such file. */
static int start(const struct pool *pool, size_t first, struct error *error)
{
    struct reader *reader = &pool->readers[first % pool->stride];
    if (first >= pool->paths->count)
        return 0;
    int fd;
    pid_t parent = getpid();
    if ((reader->pid = child_fork(LINK_PIPE, &fd)) == 0) {
        child_die_with(parent);
        confine(pool->source->top, fd);
        serve(pool, first);
        _exit(EXIT_SUCCESS);
    }
    if (reader->pid < 0 || !(reader->answers = fdopen(fd, "r")))
        return fail(error, "cannot start a process to read profiles: %s", strerror(errno));
    return 0;
}

/* Returns its wait status. */
static int stop(struct reader *reader)
{
    if (!reader->answers)
        return 0;
    int status = child_kill(reader->pid);
    fclose(reader->answers);
    reader->answers = NULL;
    return status;
}

/* Returns false if the reader died instead. */
static bool receive(struct reader *reader, struct answer *answer, struct site_steps *all)
{
    if (fread(answer, sizeof *answer, 1, reader->answers) != 1)
        return false;
    char *data = xcalloc(answer->size, 1);
    bool is_whole = fread(data, answer->size, 1, reader->answers) == 1;
    if (is_whole) {
        struct site_steps found;
        site_steps_init(&found);
        table_unpack(table_unpack(table_unpack(data, &found.steps), &found.findings),
                     &found.skipped);
        site_steps_take(all, &found);
        site_steps_destroy(&found);
    }
    free(data);
    return is_whole;
}

static int collect(const struct pool *pool, size_t index, struct site_steps *all,
                   struct error *error)
{
    struct reader *reader = &pool->readers[index % pool->stride];
    struct answer answer;
    bool answered = receive(reader, &answer, all);
    if (answered && !answer.is_last)
        return 0;
    int status = stop(reader);
    bool was_late = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;
    if (!answered)
        site_skip(
            pool->source, all, pool->paths->items[index], was_late ? SKIP_UNREADABLE : SKIP_DAMAGED,
            was_late ? "reading it took too long" : "reading it crashed, or took too much memory");
    return start(pool, index + pool->stride, error);
}

int site_read_files(const struct site_source *source, const struct names *paths,
                    struct site_steps *all, struct error *error)
{
    struct pool pool = {source, paths, .stride = 1};
    while (pool.stride < (size_t)source->processes &&
           pool.stride * LEAST_FILES_A_READER < paths->count)
        pool.stride++;
    pool.readers = xcalloc(pool.stride, sizeof *pool.readers);
    signal(SIGCHLD, SIG_DFL); /* or a reader's wait status would be lost */
    int result = 0;
    for (size_t i = 0; result == 0 && i < pool.stride; i++)
        result = start(&pool, i, error);
    for (size_t i = 0; result == 0 && i < paths->count; i++)
        result = collect(&pool, i, all, error);
    for (size_t i = 0; i < pool.stride; i++)
        stop(&pool.readers[i]);
    free(pool.readers);
    return result;
}
