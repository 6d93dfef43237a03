/* The sampler's signal is one that glibc keeps for itself. libc lets no program catch it, block it
 * or wait for it, so every signal and mask that the program does have is left to the kernel. */
#ifndef SAMPLING_SIGNALS_SIGNALS_H
#define SAMPLING_SIGNALS_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

enum {
    /* SIGSETXID, by which `setuid` reaches the other threads. Each one that is sent is queued, so
     * none of ours can swallow one of libc's. */
    SAMPLE_SIGNAL = 33
};

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* What rt_sigaction takes, which is not libc's `struct sigaction`. */
struct kernel_action {
    union {
        sighandler_t disposition;
        signal_handler *handler;
    };
    unsigned long flags;
    void (*restorer)(void);
    unsigned long mask;
};

/* Installs `handler`, or returns false. */
bool signals_start(signal_handler *handler);

/* Puts it back in front of libc's, which libc installs as it starts the process's second thread.
 * That one ignores the sampler's signals. May change errno. */
void signals_reclaim(void);

/* Gives a signal that the sampler did not send to whatever would have got it. */
void signals_pass_on(siginfo_t *info, void *context);

/* As rt_sigaction for this signal, on behalf of the program. It changes what gets passed-on ones.
 */
void signals_set_next(const struct kernel_action *action, struct kernel_action *old);

/* Changes the calling thread's mask. */
void signals_let_through(bool lets);

/* libc's functions for sets refuse this signal. */
bool signals_are_blocked_by(const sigset_t *mask);
void signals_set_blocked_by(sigset_t *mask, bool blocks);

/* False in the child of a vfork. */
bool signals_are_own(void);

void signals_after_fork_in_child(void);

#endif
