/* A channel: one config with its options, and the excerpt that it records. jobprof-manager.h has
 * the rest of its functions. The caller holds the lock. */
#ifndef CALIPER_CONFIG_CHANNEL_H
#define CALIPER_CONFIG_CHANNEL_H

#include "caliper/config/catalogue.h"
#include "caliper/config/manager.h"

/* Takes over the options. Returns NULL for a lack of memory. */
struct jobprof_channel *channel_create(const struct config *config, struct texts *options);

struct jobprof_channel *channel_retain(struct jobprof_channel *channel);

/* No channel counts the time that any of them takes to write. */
void channels_flush(struct jobprof_channel *const *channels, size_t count);

void channel_clear(struct jobprof_channel *channel);

#endif
