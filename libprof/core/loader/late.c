#include "core/loader/late.h"

#include "core/loader/elf_object.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct walk {
    unsigned long long loads, unloads;
    size_t position, first_new;
};

static struct walk progress;
static void *(*further_wrapper_for)(const char *name);

/* Within this library, these names are its own. */
static void *wrapper_for(const char *name)
{
    return strcmp(name, "getenv") == 0           ? (void *)getenv
           : strcmp(name, "pthread_create") == 0 ? (void *)pthread_create
           : further_wrapper_for                 ? further_wrapper_for(name)
                                                 : NULL;
}

static int redirect_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct walk *walk = data;
    if (walk->position == 0) {
        if (info->dlpi_adds == walk->loads)
            return 1;
        if (info->dlpi_subs != walk->unloads)
            walk->first_new = 0;
        walk->loads = info->dlpi_adds;
        walk->unloads = info->dlpi_subs;
    }
    struct elf_object object;
    if (walk->position++ >= walk->first_new && elf_open(&object, info))
        elf_redirect_imports(&object, wrapper_for);
    return 0;
}

void late_redirect_imports(void)
{
    progress.position = 0;
    if (dl_iterate_phdr(redirect_object, &progress) == 0)
        progress.first_new = progress.position;
}

void late_redirect_also(void *(*further)(const char *name))
{
    further_wrapper_for = further;
    progress = (struct walk){0};
    late_redirect_imports();
}
