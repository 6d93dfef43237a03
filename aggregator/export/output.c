#include "export/output.h"

#include "util/files.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *volatile unfinished;

/* An interrupted export could leave gigabytes under a hidden name. */
static void remove_unfinished(int number)
{
    if (unfinished)
        unlink(unfinished);
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_on_signals(const char *path)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGXCPU};
    unfinished = path;
    for (size_t i = 0; i < LENGTH_OF(numbers); i++)
        if (signal(numbers[i], remove_unfinished) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

/* Such a name may lead to a regular file, but one that the caller has open and may append to. */
static bool names_a_descriptor(const char *path)
{
    return text_starts_with(path, "/dev/std") || text_starts_with(path, "/dev/fd/") ||
           text_starts_with(path, "/proc/");
}

static int open_temporary(struct output *output, const char *path, const struct stat *old)
{
    if (old && access(path, W_OK) < 0)
        return -1;
    /* A link stays a link. The temporary's name is short, as the file's may be of any length. */
    if (!(output->path = realpath(path, NULL)))
        output->path = xstrdup(path);
    char *beside = path_beside(output->path, "export");
    output->temporary = path_temporary(beside);
    free(beside);
    remove_on_signals(output->temporary);
    int fd = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0 && old)
        fchmod(fd, old->st_mode & 0777);
    return fd;
}

static int open_path(struct output *output, const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return errno == ENOENT ? open_temporary(output, path, NULL) : -1;
    if (S_ISREG(status.st_mode) && !names_a_descriptor(path))
        return open_temporary(output, path, &status);
    return open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC | (S_ISREG(status.st_mode) ? O_APPEND : 0));
}

static int explain(const struct output *output, int cause, struct error *error)
{
    bool is_full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    return fail(error, "cannot write %s: %s%s", output->name, strerror(cause),
                cause == EPIPE ? ""
                : is_full      ? "; make room, name another place, or write less"
                               : "; name another place");
}

int output_open(struct output *output, const char *path, bool is_binary, struct error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    *output = (struct output){.name = is_standard ? "the standard output" : path};
    output->fd = is_standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : open_path(output, path);
    int result = 0;
    if (output->fd < 0)
        result = explain(output, errno, error);
    else if (is_binary && isatty(output->fd))
        result = fail(error, "%s is a terminal, and this format is binary; name a file with -o",
                      output->name);
    if (result < 0) {
        output_abandon(output);
        return -1;
    }
    output->at = output->buffer = xreallocarray(NULL, OUTPUT_BUFFER_BYTES, 1);
    output->end = output->buffer + OUTPUT_BUFFER_BYTES;
    return 0;
}

void output_flush(struct output *output)
{
    if (!output->cause &&
        file_write_all(output->fd, output->buffer, (size_t)(output->at - output->buffer)) < 0)
        output->cause = errno;
    output->flushed = output_size(output);
    output->at = output->buffer;
}

void output_bytes(struct output *output, const void *bytes, size_t size)
{
    for (size_t part; size; size -= part) {
        part = size < OUTPUT_BUFFER_BYTES ? size : OUTPUT_BUFFER_BYTES;
        output->at = mempcpy(output_room(output, part), bytes, part);
        bytes = (const char *)bytes + part;
    }
}

int output_commit(struct output *output, struct error *error)
{
    output_flush(output);
    /* A network file system may report a full quota only now. */
    if (close(output->fd) < 0 && !output->cause)
        output->cause = errno;
    output->fd = -1;
    if (!output->cause && output->temporary && rename(output->temporary, output->path) < 0)
        output->cause = errno;
    int result = output->cause ? explain(output, output->cause, error) : 0;
    output_abandon(output);
    return result;
}

void output_abandon(struct output *output)
{
    if (output->fd >= 0)
        close(output->fd);
    if (output->temporary)
        unlink(output->temporary);
    unfinished = NULL;
    free(output->temporary);
    free(output->path);
    free(output->buffer);
    *output = (struct output){.name = output->name, .fd = -1, .flushed = output->flushed};
}
