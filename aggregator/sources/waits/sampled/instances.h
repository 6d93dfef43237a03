/* Reduces each sampled collective to one row, however many members it has. */
#ifndef SOURCES_WAITS_SAMPLED_INSTANCES_H
#define SOURCES_WAITS_SAMPLED_INSTANCES_H

#include "sources/waits/clocks/clocks.h"
#include "sources/waits/sampled/held.h"

/* One member's entry into a collective. */
struct arrival {
    int64_t posted_ns; /* on the aligned clock */
    uint64_t clock;
    double chance; /* that the member kept it */
    int32_t rank;
    int32_t exchange; /* its place in the held rank */
};

/* One call of a collective, over the members that kept it. */
struct instance {
    uint64_t communicator;
    int64_t number;
    struct arrival last, root; /* the rank of `root` is NOT_KNOWN if it is not among them */
    int64_t returned_ns; /* if it is non-blocking: the last entry of a call that completed it */
    double least_chance;
    int64_t kept;
    int32_t members;
    int32_t last_position; /* of a scan: the last member's number in the communicator */
    uint8_t kind;
    bool is_unsure; /* its members disagree on what it is, or their clocks cannot be compared */
};

struct instances;

struct instances *instances_create(void);
void instances_destroy(struct instances *instances);

/* First each rank is counted, and all processes settle how many instances there is room for. Then
 * each rank is added, and they agree on the rows. Those two return false if a process is gone. */
void instances_count(struct instances *instances, const struct held_rank *rank);
bool instances_settle(struct instances *instances, const struct crew *crew,
                      const struct clocks *clocks);
void instances_add(struct instances *instances, const struct held_rank *rank);
bool instances_agree(struct instances *instances, const struct crew *crew);

/* The rank's threshold for collectives, or a higher one if the step has too many of them. */
int64_t instances_threshold_ns(const struct instances *instances, const struct held_rank *rank);

/* Returns NULL for an exchange that does not pass that threshold. */
const struct instance *instances_find(const struct instances *instances,
                                      const struct held_exchange *exchange);

/* Returns a threshold that any member which lacks the instance failed to pass. Returns NOT_KNOWN if
 * one may lack it for another reason, as when it is missing or was killed. */
int64_t instances_absent_below_ns(const struct instances *instances,
                                  const struct instance *instance);

/* A time on the aligned clock, bounded so that differences cannot overflow. */
static inline int64_t aligned_ns(const struct clock_map *map, int64_t ns)
{
    int64_t aligned = clock_map_ns(map, ns);
    return aligned < 0 ? 0 : aligned < WEIGHT_OF_OPEN_CALL ? aligned : WEIGHT_OF_OPEN_CALL;
}

#endif
