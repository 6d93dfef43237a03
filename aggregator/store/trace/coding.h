/* Exchanges as bytes. A program repeats itself, so each is told as its difference from the last one
 * of the same shape: the same calls, communicator and peer. docs/trace.md gives the rules. */
#ifndef STORE_TRACE_CODING_H
#define STORE_TRACE_CODING_H

#include "model/messages.h"

enum {
    CODED_SHAPES = 256,
    MOST_CODED_BYTES = 256, /* of one exchange, even a damaged one */
};

/* What both ends remember. Start it as zeros. */
struct exchange_coder {
    int64_t begin_ns, end_ns;
    struct exchange latest[CODED_SHAPES];
};

/* Each returns the end of the exchange's bytes, which start `at`. Any bytes decode to something. */
uint8_t *exchange_encode(struct exchange_coder *coder, const struct exchange *e, uint8_t *at);
const uint8_t *exchange_decode(struct exchange_coder *coder, const uint8_t *at, struct exchange *e);

#endif
