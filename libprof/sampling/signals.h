/* Shares the sampler's signal with the program, which sees the handler and the masks that it has
 * set. Its calls are redirected in each object's imports, so only a sampled process pays. */
#ifndef SAMPLING_SIGNALS_H
#define SAMPLING_SIGNALS_H

#include "core/elf_object.h"
#include "sampling/ticker.h"

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* Whether an object other than libc stands in front of the functions that set handlers. */
bool signals_are_wrapped_by(const struct elf_object *object);

/* Installs `handler`, or returns false. */
bool signals_start(signal_handler *handler);

void signals_redirect(const struct elf_object *object);

/* Lets the signal reach the calling thread, until signals_release. `is_blocked` says that the
 * program takes it to be so, whatever the mask is. */
void signals_admit(bool is_blocked);
void signals_release(void);
bool signals_seem_blocked(void);

/* Changes the calling thread's real mask, and not what the program sees. */
void signals_let_through(bool lets);

/* False in the child of a vfork. */
bool signals_are_own(void);

/* For a signal that no ticker sent. Where it seems blocked, the first releases the thread, whose
 * ticker must have stopped, and sends the signal back to wait as it would have. */
void signals_make_pending(siginfo_t *info, ucontext_t *context);
void signals_pass_on(siginfo_t *info, ucontext_t *context);

void signals_after_fork_in_child(void);

#endif
