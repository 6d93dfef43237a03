#include "caliper/common.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const struct jobprof_recorder *recorder;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int depth, saved_errno, cancel_state;

void caliper_lock(void)
{
    pthread_mutex_lock(&lock);
    if (depth++ == 0) {
        saved_errno = errno;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    }
}

void caliper_unlock(void)
{
    if (--depth == 0) {
        pthread_setcancelstate(cancel_state, NULL);
        errno = saved_errno;
    }
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    depth = 0;
}

__attribute__((constructor(CONSTRUCT_FIRST))) static void start(void)
{
    recorder = jobprof_private_recorder();
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

void complain(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    fprintf(stderr, "jobprof: %s\n", line);
}

char *format_text(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

void texts_add(struct texts *texts, char *text)
{
    char **items = text ? realloc(texts->items, (texts->count + 2) * sizeof *items) : NULL;
    if (!items) {
        free(text);
        texts->is_short = true;
        return;
    }
    items[texts->count++] = text;
    items[texts->count] = NULL;
    texts->items = items;
}

void texts_destroy(struct texts *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        free(texts->items[i]);
    free(texts->items);
    *texts = (struct texts){0};
}
