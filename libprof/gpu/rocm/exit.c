#include "gpu/rocm/exit.h"

#include "core/loader/elf_object.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What `atexit` calls, as does the code that constructs a static object. */
extern int __cxa_atexit(void (*function)(void *), void *argument, void *library);

struct handler {
    void (*function)(void *);
    void *argument;
};

static bool (*ask)(void);
static pid_t owner;
static bool was_redirected;
static __thread bool is_guarding;

static void run_guarded(void *data)
{
    static bool has_asked, may_run;
    struct handler handler = *(struct handler *)data;
    free(data);
    if (getpid() != owner)
        return;
    if (!has_asked) {
        has_asked = true;
        may_run = ask();
    }
    if (may_run)
        handler.function(handler.argument);
}

static int register_handler(void (*function)(void *), void *argument, void *library)
{
    if (!is_guarding)
        return __cxa_atexit(function, argument, library);
    struct handler *handler = malloc(sizeof *handler);
    if (!handler)
        return -1;
    *handler = (struct handler){function, argument};
    return __cxa_atexit(run_guarded, handler, library);
}

static void *wrapper_for(const char *name)
{
    if (strcmp(name, "__cxa_atexit") != 0)
        return NULL;
    was_redirected = true;
    return (void *)register_handler;
}

bool exit_guard(const void *address, bool (*may_run)(void))
{
    struct elf_object library;
    ask = may_run;
    owner = getpid();
    if (elf_open_at(&library, address))
        elf_redirect_imports(&library, wrapper_for);
    return is_guarding = was_redirected;
}

void exit_stop_guarding(void)
{
    is_guarding = false;
}
