/* Runs `jobprof hook`, as the job's user and under a deadline. All real work happens there. */
#ifndef SPANK_HELPER_H
#define SPANK_HELPER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct helper_user {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count;
};

/* One run: `jobprof hook PHASE key=value...`. */
struct helper {
    char **argv;
    size_t argc;
    const char *input; /* a file that it opens as the user, as its standard input; or NULL */
    char *hidden;      /* a NAME=value for its environment, which unlike argv others cannot read */
    bool lacks_memory;
    char *output; /* text for the user; then, on success, a NUL and NUL-terminated entries */
    size_t output_size;
    bool is_unasked; /* the job wanted no profile, so only the log hears of a failure */
    bool succeeded;
    bool was_late; /* it was given up on */
};

void helper_init(struct helper *helper, const char *phase);

/* Adds the argument `key=value`; a NULL value adds nothing. */
void helper_add(struct helper *helper, const char *key, const char *value);
void helper_add_number(struct helper *helper, const char *key, long long value);

/* Adds those of the job's variables that the hook needs, as `get` finds them. */
void helper_add_job(struct helper *helper, const char *(*get)(void *context, const char *name),
                    void *context);

/* With `user`, as in slurmstepd, the helper leaves the job's cgroup, and gets that identity for
 * good, limits of its own, and no environment. */
void helper_run(struct helper *helper, const struct helper_user *user);

/* Starts it with no environment, no output and no parent, and does not wait. `user` and `cgroup`
 * may be NULL for the caller's own. */
void helper_start_detached(const struct helper *helper, const struct helper_user *user,
                           const char *cgroup);

/* Shows what a run said, and what went wrong with it. */
void helper_tell(const struct helper *helper);

/* Steps through the entries of a successful run. Start with NULL; NULL follows the last. */
char *helper_next_entry(const struct helper *helper, const char *entry);

void helper_destroy(struct helper *helper);

/* The monotonic clock. */
int64_t now_ms(void);

#endif
