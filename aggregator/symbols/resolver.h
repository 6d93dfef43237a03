/* Names the addresses in a node's call paths and sites, reading each binary once for all.
 *
 * A binary may be huge, damaged or on a file system that has stalled, so each is read by a child
 * that can be given up on. All get their names before any gets its lines. */
#ifndef SYMBOLS_RESOLVER_H
#define SYMBOLS_RESOLVER_H

#include "model/tree.h"
#include "symbols/lookup.h"

struct binary {
    const char *path;
    struct file_identity identity;
    enum binary_state state;
    bool wants_lines;
    uint64_t weight;     /* the heaviest are read first */
    struct table places; /* code_place, with readable names */
};

struct resolver;

struct resolver *resolver_create(void);

/* Accepts NULL. */
void resolver_destroy(struct resolver *resolver);

/* Returns the binary of a journal's record, adding it on first sight. It lasts. */
struct binary *resolver_binary(struct resolver *resolver, const struct journal_module *module);

void binary_want(struct binary *binary, uint32_t address, uint64_t weight);

/* Likewise, but it is no reason to read the binary's debug information. */
void binary_want_function(struct binary *binary, uint32_t address);

/* Looks up all that is wanted, as far as it gets by a time on CLOCK_MONOTONIC. */
void resolver_run(struct resolver *resolver, const struct binary_search *search,
                  int64_t deadline_ns);

/* Returns NULL if nothing is known of the address. */
const struct code_place *binary_place(const struct binary *binary, uint32_t address);

#endif
