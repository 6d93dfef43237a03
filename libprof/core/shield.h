/* Keeps the library's slow paths and the program out of each other's way. Everything here is safe
 * in a signal handler, and keeps errno. */
#ifndef CORE_SHIELD_H
#define CORE_SHIELD_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
/* To block one of these is to be killed by it. */
#define FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGTRAP))

/* Between these two, no handler of the program runs on the calling thread. One may leave `open` or
 * `sleep` by a jump, and must not leave a lock or a descriptor of ours behind. They nest. */
void shield_raise(void);
void shield_lower(void);
bool shield_is_up(void);

/* One step of waiting for another thread. `*since_ns` starts as 0. Returns false after a second. */
bool shield_nap(int64_t *since_ns);

/* A descriptor of ours lives for microseconds, but another thread may just then count on its
 * number: with `dup2`, or by closing a standard stream and opening a file in its place. That thread
 * makes a claim first, during which we have none. A claim lapses soon by itself. */
void shield_claim_descriptors(void);
void shield_end_claim(void);

void shield_forked(void);

#endif
