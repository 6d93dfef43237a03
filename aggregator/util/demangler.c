#include "util/demangler.h"

#include "util/alloc.h"
#include "util/child.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    MOST_BYTES = 64 << 10, /* of a question or an answer, with its NUL */
    MOST_STARTS = 5,
    /* CPU time, so that a busy machine changes no report. An honest name takes some 10 us. */
    ALLOWED_US_A_NAME = 2000,
    MOST_SAVED_US = 200000,
    LONGEST_WAIT_MS = 10000, /* for a child that does not run at all */
};

static struct {
    pid_t child, parent;
    int socket, starts;
} demangler;

static char message[MOST_BYTES];

/* Unused time is saved up to a limit, so neither one slow name nor many can take long. */
static void allow_time(long more_us)
{
    struct itimerval timer = {0};
    getitimer(ITIMER_PROF, &timer);
    long allowed_us = timer.it_value.tv_usec + more_us;
    timer.it_value = (struct timeval){0, allowed_us < MOST_SAVED_US ? allowed_us : MOST_SAVED_US};
    setitimer(ITIMER_PROF, &timer, NULL);
}

/* An empty answer is a refusal. */
static void serve(int socket)
{
    static const int fatal[] = {SIGPROF, SIGSEGV, SIGBUS, SIGABRT};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (size_t i = 0; i < LENGTH_OF(fatal); i++)
        signal(fatal[i], SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fd != socket)
            close(fd);

    void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
    char *(*cxa_demangle)(const char *, char *, size_t *, int *) = NULL;
    *(void **)&cxa_demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
    allow_time(MOST_SAVED_US);
    while (recv(socket, message, sizeof message, 0) > 0) {
        int status;
        allow_time(ALLOWED_US_A_NAME);
        char *plain = cxa_demangle ? cxa_demangle(message, NULL, NULL, &status) : NULL;
        const char *answer = plain && strlen(plain) < MOST_BYTES ? plain : "";
        if (send(socket, answer, strlen(answer) + 1, MSG_NOSIGNAL) < 0)
            send(socket, "", 1, MSG_NOSIGNAL);
        free(plain);
    }
}

static void stop(void)
{
    if (!demangler.child)
        return;
    close(demangler.socket);
    if (demangler.parent == getpid())
        child_kill(demangler.child);
    demangler.child = 0;
}

static bool start(void)
{
    if (demangler.starts == MOST_STARTS)
        return false;
    if (!demangler.starts++)
        atexit(stop);
    pid_t child = child_fork(LINK_PACKETS, &demangler.socket);
    if (child == 0) {
        serve(demangler.socket);
        _exit(0);
    }
    demangler.child = child > 0 ? child : 0;
    demangler.parent = getpid();
    return child > 0;
}

static bool await_answer(void)
{
    struct pollfd answer = {demangler.socket, POLLIN, 0};
    int ready;
    while ((ready = poll(&answer, 1, LONGEST_WAIT_MS)) < 0 && errno == EINTR)
        continue;
    if (!ready)
        demangler.starts = MOST_STARTS;
    return ready > 0 && recv(demangler.socket, message, sizeof message, 0) > 0;
}

char *demangler_ask(const char *name)
{
    size_t size = strlen(name) + 1;
    if (demangler.parent != getpid())
        stop();
    if (size > MOST_BYTES || (!demangler.child && !start()))
        return NULL;
    if (send(demangler.socket, name, size, MSG_NOSIGNAL) < 0 || !await_answer()) {
        stop();
        return NULL;
    }
    return *message ? xstrndup(message, sizeof message - 1) : NULL;
}
