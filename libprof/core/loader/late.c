#include "core/loader/late.h"

#include "core/loader/elf_object.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct walk {
    unsigned long long loads, unloads;
    size_t position, first_new;
};

/* Within this library, these names are its own. */
static void *wrapper_for(const char *name)
{
    return strcmp(name, "getenv") == 0           ? (void *)getenv
           : strcmp(name, "pthread_create") == 0 ? (void *)pthread_create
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
    static struct walk walk;
    walk.position = 0;
    if (dl_iterate_phdr(redirect_object, &walk) == 0)
        walk.first_new = walk.position;
}
