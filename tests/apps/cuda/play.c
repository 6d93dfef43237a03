/* Plays a CUDA program from a script of words, with the callbacks and records that CUDA would
 * cause. gpu/cuda/test_records.py writes the scripts. */
#include "stand_in.h"

#include <dlfcn.h>
#include <errno.h>
#include <jobprof.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST = 16
};

struct open_call {
    const char *name;
    CUpti_CallbackDomain domain;
    uint32_t id;
    CUpti_CallbackData data;
};

struct player {
    char *rest;
    struct open_call calls[MOST], recent[MOST];
    int depth, next_recent;
};

static uint32_t last_id;
static const char *script_at_exit;

static const char *word(struct player *player)
{
    return strtok_r(NULL, " \n", &player->rest);
}

static long number(struct player *player)
{
    return strtol(word(player), NULL, 10);
}

static void notify(CUpti_CallbackDomain domain, uint32_t id, const void *data)
{
    errno = EDOM;
    if (driver_cupti)
        driver_cupti->notify(domain, id, data);
    if (errno != EDOM)
        abort();
}

static struct open_call look_up(struct player *player, const char *name)
{
    for (int i = 0; i < MOST; i++)
        if (player->recent[i].name && strcmp(player->recent[i].name, name) == 0)
            return player->recent[i];
    struct open_call call = {.name = name};
    call.domain = strstr(name, "cuda") ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
    if (driver_cupti &&
        !(call.id = driver_cupti->find_call(call.domain, name, &call.data.functionName))) {
        fprintf(stderr, "CUPTI knows no %s\n", name);
        abort();
    }
    return player->recent[player->next_recent++ % MOST] = call;
}

/* A call inside another shares its correlation id, unless it is to have its own. */
static struct open_call *open_call(struct player *player, bool own_id)
{
    struct open_call *call = &player->calls[player->depth++];
    *call = look_up(player, word(player));
    call->data.correlationId = own_id || player->depth == 1
                                   ? __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED)
                                   : call[-1].data.correlationId;
    return call;
}

static bool play_call(struct player *player, const char *verb)
{
    if (strcmp(verb, "enter") == 0 || strcmp(verb, "enter-apart") == 0) {
        struct open_call *call = open_call(player, strcmp(verb, "enter") != 0);
        notify(call->domain, call->id, &call->data);
    } else if (strcmp(verb, "enter-unseen") == 0) {
        open_call(player, true);
    } else if (strcmp(verb, "leave") == 0) {
        int result = (int)number(player);
        struct open_call *call = &player->calls[--player->depth];
        CUpti_CallbackData data = call->data;
        data.callbackSite = CUPTI_API_EXIT;
        data.functionReturnValue = &result;
        notify(call->domain, call->id, &data);
    } else if (strcmp(verb, "jump-out") == 0) {
        player->depth = 0;
    } else if (strcmp(verb, "skip-ids") == 0) {
        __atomic_add_fetch(&last_id, (uint32_t)number(player), __ATOMIC_RELAXED);
    } else if (strcmp(verb, "notify") == 0) {
        CUpti_CallbackDomain domain = (CUpti_CallbackDomain)number(player);
        notify(domain, (uint32_t)number(player), &(CUpti_ResourceData){0});
    } else {
        return false;
    }
    return true;
}

static void play_work(struct player *player)
{
    struct work work = {.kind = (CUpti_ActivityKind)number(player)};
    work.name = word(player);
    work.copy_kind = (int)number(player);
    work.bytes = number(player);
    work.ns = number(player);
    work.device = number(player);
    work.stream = number(player);
    work.id = player->depth ? player->calls[player->depth - 1].data.correlationId : 0;
    if (driver_cupti)
        driver_cupti->run(&work);
}

static bool play_cupti(struct player *player, const char *verb)
{
    if (strcmp(verb, "work") == 0)
        play_work(player);
    else if (strcmp(verb, "complete") == 0)
        driver_cupti->complete(number(player));
    else if (strcmp(verb, "await-drain") == 0)
        driver_cupti->await_drain();
    else if (strcmp(verb, "jam") == 0)
        driver_cupti->jam();
    else if (strcmp(verb, "state") == 0 && driver_cupti)
        driver_cupti->print_state();
    else if (strcmp(verb, "state") == 0)
        puts("library=none");
    else
        return false;
    return true;
}

static void *play(void *path);

static void play_at_exit(void)
{
    play((void *)script_at_exit);
}

static void play_in_threads(struct player *player)
{
    pthread_t threads[MOST];
    long count = number(player);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, play, (void *)word(player));
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void play_in_child(const char *path)
{
    int status;
    if (fork() == 0) {
        play((void *)path);
        exit(0);
    }
    if (wait(&status) < 0 || status != 0)
        abort();
}

static void play_process(struct player *player, const char *verb)
{
    if (strcmp(verb, "init") == 0) {
        errno = EDOM;
        if (cuInit(0) != CUDA_SUCCESS || errno != EDOM)
            abort();
    } else if (strcmp(verb, "load") == 0) {
        if (!dlopen(word(player), RTLD_NOW))
            abort();
    } else if (strcmp(verb, "call-in") == 0) {
        void *library = dlopen(word(player), RTLD_NOW);
        void (*function)(void) = library ? (void (*)(void))dlsym(library, word(player)) : NULL;
        if (!function)
            abort();
        function();
    } else if (strcmp(verb, "begin") == 0) {
        jobprof_begin(word(player));
    } else if (strcmp(verb, "end") == 0) {
        jobprof_end(word(player));
    } else if (strcmp(verb, "pause") == 0) {
        jobprof_pause();
    } else if (strcmp(verb, "resume") == 0) {
        jobprof_resume();
    } else if (strcmp(verb, "sleep") == 0) {
        usleep((useconds_t)number(player));
    } else if (strcmp(verb, "threads") == 0) {
        play_in_threads(player);
    } else if (strcmp(verb, "fork") == 0) {
        play_in_child(word(player));
    } else if (strcmp(verb, "at-exit") == 0) {
        script_at_exit = word(player);
        atexit(play_at_exit);
    } else if (strcmp(verb, "kill") == 0) {
        raise(SIGKILL);
    } else {
        fprintf(stderr, "unknown word %s\n", verb);
        abort();
    }
}

/* The text is never freed, since records point into it for their names. */
static void *play(void *path)
{
    struct player player = {0};
    size_t size = 0;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&player.rest, &size, '\0', file) < 0)
        abort();
    fclose(file);
    for (const char *verb; (verb = word(&player));)
        if (!play_call(&player, verb) && !play_cupti(&player, verb))
            play_process(&player, verb);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    setvbuf(stdout, NULL, _IONBF, 0);
    play(argv[1]);
    return 0;
}
