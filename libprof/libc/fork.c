/* glibc links its own copy of this into each library, and musl's loader would give up on that. */
#include <errno.h>
#include <pthread.h>

extern void *__dso_handle;
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *library);

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void))
{
    return __register_atfork ? __register_atfork(prepare, parent, child, __dso_handle) : ENOSYS;
}
