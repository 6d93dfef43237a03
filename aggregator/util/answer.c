#include "util/answer.h"

#include "journal/ticks.h"
#include "util/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Where SIGCHLD is ignored, there is no exit status to tell that an answer is whole. */
#define LAST_WORDS "\nthe end\n"

/* It keeps no descriptor of the parent's, whose readers would wait for a child that has stalled. */
static void serve(void (*work)(FILE *out, void *context), void *context, int fd)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int other = 0; other < 64; other++)
        if (other != fd)
            close(other);
    FILE *out = fdopen(fd, "w");
    if (out) {
        work(out, context);
        fputs(LAST_WORDS, out);
        fclose(out);
    }
    _exit(0);
}

/* Returns whether it came to the end. */
static bool read_until(int fd, int64_t deadline_ns, FILE *out)
{
    char bytes[1 << 16];
    for (int64_t left_ms; (left_ms = (deadline_ns - clock_ns(CLOCK_MONOTONIC)) / 1000000) > 0;) {
        if (poll(&(struct pollfd){fd, POLLIN}, 1, left_ms < 1000 ? (int)left_ms : 1000) <= 0)
            continue;
        ssize_t got = read(fd, bytes, sizeof bytes);
        if (got == 0 || (got < 0 && errno != EINTR))
            return true;
        fwrite(bytes, 1, got > 0 ? (size_t)got : 0, out);
    }
    return false;
}

char *answer_from_child(void (*work)(FILE *out, void *context), void *context, int64_t deadline_ns,
                        size_t *size)
{
    int ends[2];
    if (clock_ns(CLOCK_MONOTONIC) >= deadline_ns || pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    pid_t child = fork();
    if (child == 0)
        serve(work, context, ends[1]);
    close(ends[1]);
    struct buffer answer;
    bool has_ended = read_until(ends[0], deadline_ns, buffer_open(&answer));
    if (child > 0 && !has_ended)
        kill(child, SIGKILL);
    close(ends[0]);
    while (child > 0 && waitpid(child, NULL, has_ended ? 0 : WNOHANG) < 0 && errno == EINTR)
        continue;
    char *text = buffer_close(&answer);
    *size = answer.size - strlen(LAST_WORDS);
    if (answer.size < strlen(LAST_WORDS) || strcmp(text + *size, LAST_WORDS) != 0) {
        free(text);
        return NULL;
    }
    text[*size] = '\0';
    return text;
}
