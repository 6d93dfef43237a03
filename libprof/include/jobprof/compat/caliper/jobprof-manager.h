/* What jobprof's ConfigManager classes are built on. Programs include cali-manager.h instead.
 *
 * Every function is safe from any thread and leaves errno alone. A NULL manager, which stands for a
 * lack of memory, does nothing and has that as its error. A NULL text counts as an empty one. */
#ifndef JOBPROF_CALIPER_MANAGER_H
#define JOBPROF_CALIPER_MANAGER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct jobprof_manager;
struct jobprof_channel; /* one config of a manager, with its options */

struct jobprof_manager *jobprof_private_manager_create(void);

/* Writes no output. What the manager's channels have recorded goes with their last reference. */
void jobprof_private_manager_destroy(struct jobprof_manager *manager);

/* Adds the configs of a string, and returns whether the manager is still without an error. A name
 * that is neither a config nor an option is one, unless extras are allowed. */
bool jobprof_private_manager_add(struct jobprof_manager *manager, const char *configs,
                                 bool allows_extras);

/* Returns the error that adding would give, to be freed; or NULL. It changes nothing. */
char *jobprof_private_manager_check(const struct jobprof_manager *manager, const char *configs,
                                    bool allows_extras);

/* Returns the latest error, or NULL. It lasts until the manager is next changed. */
const char *jobprof_private_manager_error(const struct jobprof_manager *manager);

/* Sets an option for the configs that are added later: for one of them, or with NULL for all. */
void jobprof_private_manager_set_default(struct jobprof_manager *manager, const char *config,
                                         const char *key, const char *value);

/* JSON specs describe Caliper's services and queries, so each of these sets an error. */
void jobprof_private_manager_load(struct jobprof_manager *manager, const char *path);
void jobprof_private_manager_add_config_spec(struct jobprof_manager *manager, const char *json);
void jobprof_private_manager_add_option_spec(struct jobprof_manager *manager, const char *json);

/* Each acts on all of the manager's channels. Flushing runs the `jobprof` command and waits for it;
 * a caller with buffers of its own for stdout and stderr should empty them first. */
void jobprof_private_manager_start(struct jobprof_manager *manager);
void jobprof_private_manager_stop(struct jobprof_manager *manager);
void jobprof_private_manager_flush(struct jobprof_manager *manager);

/* Returns the name of an extra and gives its value, or returns NULL past the last one. */
const char *jobprof_private_manager_extra(const struct jobprof_manager *manager, size_t index,
                                          const char **value);

/* Returns a new reference to a channel, or NULL past the last one. */
struct jobprof_channel *jobprof_private_manager_channel(const struct jobprof_manager *manager,
                                                        size_t index);

/* Takes a channel out of the manager, and returns its reference; or NULL past the last one. */
struct jobprof_channel *jobprof_private_manager_take_channel(struct jobprof_manager *manager,
                                                             size_t index);

void jobprof_private_channel_release(struct jobprof_channel *channel);
const char *jobprof_private_channel_name(const struct jobprof_channel *channel);
bool jobprof_private_channel_is_active(const struct jobprof_channel *channel);
void jobprof_private_channel_start(struct jobprof_channel *channel);
void jobprof_private_channel_stop(struct jobprof_channel *channel);
void jobprof_private_channel_flush(struct jobprof_channel *channel);

/* Returns the names of the configs in alphabetical order, and NULL past the last one. */
const char *jobprof_private_config_name(size_t index);

/* Returns one sentence, or "" for an unknown name. */
const char *jobprof_private_config_description(const char *name);

/* Returns the description and the options, to be freed. NULL means a lack of memory. */
char *jobprof_private_config_documentation(const char *name);

#ifdef __cplusplus
}
#endif

#endif
