/* libdl's functions. Without that library, glibc before 2.34 has the ones that it uses itself. */
#include "libc/parts.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#define WEAK __attribute__((weak))

WEAK void *__real_dlopen(const char *path, int mode);
WEAK void *__real_dlsym(void *library, const char *name);
WEAK int __real_dlclose(void *library);
WEAK char *__real_dlerror(void);
WEAK int __real_pthread_key_create(pthread_key_t *key, void (*destructor)(void *));

WEAK void *__libc_dlopen_mode(const char *path, int mode);
WEAK void *__libc_dlsym(void *library, const char *name);
WEAK int __libc_dlclose(void *library);

#define AS_DLOPEN ((int)0x80000000) /* glibc's __RTLD_DLOPEN */

void *__wrap_dlopen(const char *path, int mode)
{
    return __real_dlopen ? __real_dlopen(path, mode) : __libc_dlopen_mode(path, mode | AS_DLOPEN);
}

void *__wrap_dlsym(void *library, const char *name)
{
    bool is_search = library == RTLD_NEXT || library == RTLD_DEFAULT;
    if (!__real_dlsym)
        return is_search ? libc_search(name) : __libc_dlsym(library, name);
    /* A libpthread that came with a plug-in is not in the scope that dlsym searches. */
    if (library == RTLD_NEXT && !__real_pthread_key_create && strncmp(name, "pthread_", 8) == 0)
        return libc_search(name);
    return __real_dlsym(library, name);
}

int __wrap_dlclose(void *library)
{
    return __real_dlclose ? __real_dlclose(library) : __libc_dlclose(library);
}

char *__wrap_dlerror(void)
{
    return __real_dlerror ? __real_dlerror() : "the library could not be loaded";
}
