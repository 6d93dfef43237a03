#include "util/module.h"

#include "util/files.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

const void *module_symbol(const char *module, const char *symbol, const char *if_absent,
                          const char **reason)
{
    char *path = path_installed(module);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const void *found = handle ? dlsym(handle, symbol) : NULL;
    if (!found)
        *reason = access(path, F_OK) < 0 ? if_absent : dlerror();
    free(path);
    return found;
}
