/* The buffers that CUPTI fills with records, numbered from 1 as they are lent.
 *
 * CUPTI keeps a buffer while any of its operations is running, and forcing it out loses that
 * operation's time for good. A busy GPU always has one running, so only full buffers come back.
 * They are therefore sized to fill several times a second, which bounds what a kill or a hung
 * kernel can withhold.
 *
 * Safe from any thread. */
#ifndef CUDA_BUFFERS_H
#define CUDA_BUFFERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns NULL and a size of 0 if there is no memory, or if it `may_refuse` and too much is lent
 * already. CUPTI then counts drops. */
uint8_t *buffer_lend(size_t *size, bool may_refuse);

/* Whether more is lent than would have been with refusals. */
bool buffers_are_overdrawn(void);

/* For a CUPTI that must have a buffer when none can be lent. Every loan is of the same memory, so
 * its records cannot be read. It takes no lock. */
uint8_t *buffer_to_waste(size_t *size);
bool buffer_is_waste(const uint8_t *records);

/* Call it once the records have been read. It ignores a buffer that is not ours. */
void buffer_take_back(const uint8_t *records);

uint32_t buffers_last_lent(void);

/* The oldest that is still lent, or else the next one. */
uint32_t buffers_first_unread(void);

/* Call it about once a second. */
void buffers_adapt(void);

#endif
