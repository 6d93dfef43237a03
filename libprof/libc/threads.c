/* libpthread's functions. Without that library a process has one thread, and libc's own
 * pthread_mutex_lock does nothing. A plug-in may bring the library later. */
#include "libc/parts.h"

#include <errno.h>
#include <pthread.h>

#define WEAK __attribute__((weak))

WEAK int __real_pthread_key_create(pthread_key_t *key, void (*destructor)(void *));
WEAK int __real_pthread_setspecific(pthread_key_t key, const void *value);
WEAK int __real_pthread_mutex_trylock(pthread_mutex_t *mutex);

enum {
    MOST_KEYS = 8
};

static struct {
    __typeof__(&pthread_key_create) key_create;
    __typeof__(&pthread_setspecific) setspecific;
    __typeof__(&pthread_mutex_trylock) trylock;
} late;

/* Callers get a place here for a key, which is made once it can be. */
static struct promised_key {
    void (*destructor)(void *);
    pthread_key_t key;
    bool exists;
} promised[MOST_KEYS];
static unsigned promised_count;

static void keep_promise(struct promised_key *promise)
{
    promise->exists = late.key_create(&promise->key, promise->destructor) == 0;
}

bool libc_find_threads(void)
{
    if (__real_pthread_key_create || late.key_create)
        return true;
    late.key_create = libc_search("pthread_key_create");
    if (!late.key_create)
        return false;
    late.setspecific = libc_search("pthread_setspecific");
    late.trylock = libc_search("pthread_mutex_trylock");
    for (unsigned i = 0; i < promised_count && i < MOST_KEYS; i++)
        keep_promise(&promised[i]);
    return true;
}

int __wrap_pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    if (__real_pthread_key_create)
        return __real_pthread_key_create(key, destructor);
    *key = __atomic_fetch_add(&promised_count, 1, __ATOMIC_RELAXED);
    if (*key >= MOST_KEYS)
        return EAGAIN;
    promised[*key].destructor = destructor;
    if (late.key_create)
        keep_promise(&promised[*key]);
    return 0;
}

/* Values serve only to have destructors called, which the first thread can do without. */
int __wrap_pthread_setspecific(pthread_key_t key, const void *value)
{
    if (__real_pthread_setspecific)
        return __real_pthread_setspecific(key, value);
    return promised[key].exists ? late.setspecific(promised[key].key, value) : 0;
}

int __wrap_pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    if (__real_pthread_mutex_trylock)
        return __real_pthread_mutex_trylock(mutex);
    return late.trylock ? late.trylock(mutex) : pthread_mutex_lock(mutex);
}
