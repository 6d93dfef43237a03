/* Plays a tape of tape.c's to the module: the events in their order, each on a thread that stands
 * for its own. Ranges become regions of jobprof.h. */
#include "stand_in.h"

#include <jobprof.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_THREADS = 64,
    MOST_BUFFERS = 4096,
    MOST_DEPTH = 16,
};

static struct actor {
    sem_t turn;
    const char *ranges[MOST_DEPTH];
    int depth;
    bool is_started;
} actors[MOST_THREADS];

static struct loan loans[MOST_BUFFERS];
static char *rest; /* of the line that is being played */
static sem_t played;

static char *word(void)
{
    return strtok_r(NULL, " \n", &rest);
}

static unsigned long number(unsigned long limit)
{
    const char *text = word();
    unsigned long value = text ? strtoul(text, NULL, 10) : limit;
    if (value >= limit)
        abort();
    return value;
}

static void play_call(CUpti_ApiCallbackSite site)
{
    CUpti_CallbackDomain domain = (CUpti_CallbackDomain)number(CUPTI_CB_DOMAIN_SIZE);
    uint32_t id = number(UINT32_MAX);
    CUpti_CallbackData data = {.callbackSite = site, .correlationId = number(UINT32_MAX)};
    data.functionName = word();
    int result = site == CUPTI_API_EXIT ? (int)number(INT32_MAX) : 0;
    data.functionReturnValue = &result;
    driver_cupti->notify(domain, id, &data);
}

/* The module sizes its buffers by the pace of the run, so this one may be smaller than it was. */
static void play_record(struct loan *loan)
{
    const char *hex = word(), *name = word();
    size_t size = strlen(hex) / 2;
    if (loan->filled + size > loan->size) {
        struct loan full = *loan;
        *loan = driver_cupti->borrow();
        driver_cupti->give_back(full);
    }
    uint8_t *record = loan->records + loan->filled;
    for (size_t i = 0; i < size; i++)
        record[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    if (name)
        ((CUpti_ActivityKernel9 *)record)->name = name;
    loan->filled += size;
}

static void play_line(struct actor *actor)
{
    const char *verb = word();
    if (strcmp(verb, "cupti") == 0) {
        cuInit(0);
    } else if (strcmp(verb, "enter") == 0) {
        play_call(CUPTI_API_ENTER);
    } else if (strcmp(verb, "leave") == 0) {
        play_call(CUPTI_API_EXIT);
    } else if (strcmp(verb, "notify") == 0) {
        CUpti_CallbackDomain domain = (CUpti_CallbackDomain)number(CUPTI_CB_DOMAIN_SIZE);
        driver_cupti->notify(domain, number(UINT32_MAX), &(CUpti_ResourceData){0});
    } else if (strcmp(verb, "push") == 0 && actor->depth < MOST_DEPTH) {
        jobprof_begin(actor->ranges[actor->depth++] = strtok_r(NULL, "\n", &rest));
    } else if (strcmp(verb, "pop") == 0 && actor->depth) {
        jobprof_end(actor->ranges[--actor->depth]);
    } else if (strcmp(verb, "lend") == 0) {
        loans[number(MOST_BUFFERS)] = driver_cupti->borrow();
    } else if (strcmp(verb, "record") == 0) {
        play_record(&loans[number(MOST_BUFFERS)]);
    } else if (strcmp(verb, "return") == 0) {
        driver_cupti->give_back(loans[number(MOST_BUFFERS)]);
    } else {
        abort();
    }
}

static void *act(void *data)
{
    struct actor *actor = data;
    while (sem_wait(&actor->turn) == 0) {
        play_line(actor);
        sem_post(&played);
    }
    return NULL;
}

static void hand_to(struct actor *actor)
{
    pthread_t thread;
    if (!actor->is_started &&
        (sem_init(&actor->turn, 0, 0) || pthread_create(&thread, NULL, act, actor)))
        abort();
    actor->is_started = true;
    sem_post(&actor->turn);
    sem_wait(&played);
}

int main(int argc, char **argv)
{
    static char *text; /* never freed, since names point into it */
    size_t size = 0;
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file || getdelim(&text, &size, '\0', file) < 0)
        abort();
    fclose(file);
    sem_init(&played, 0, 0);
    for (char *lines = text; (rest = strsep(&lines, "\n")) && *rest;) {
        struct actor *actor = &actors[number(MOST_THREADS)];
        if (actor == actors)
            play_line(actor);
        else
            hand_to(actor);
    }
    return 0;
}
