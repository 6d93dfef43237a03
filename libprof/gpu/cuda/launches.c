#include "gpu/cuda/launches.h"

#include "gpu/cuda/module.h"

#include <pthread.h>
#include <stdlib.h>

/* Ids count all calls, and a loop that polls uses up millions between two launches. So they are
 * hashed, and a set gives up what is settled before what is awaited. */
enum {
    FIRST_SET_BITS = 6,
    MOST_SET_BITS = 15,
    WAYS = 8,
    SETS_PER_LOCK = 64, /* a sweep must not hold up launches */
};

enum state {
    FREE,
    SETTLED,
    ALIAS,
    /* The rest are awaited. */
    IN_CALL,
    MAY_RECORD,
    MUST_RECORD,
};

struct launch {
    gpu_origin origin;
    uint32_t id;
    enum state state;
    uint32_t outer_id;    /* of an alias */
    uint32_t last_buffer; /* once its call has returned */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct launch first_table[1 << FIRST_SET_BITS][WAYS], (*table)[WAYS] = first_table;
static unsigned set_bits = FIRST_SET_BITS;
static uint64_t awaited;   /* as in the journal */
static uint64_t forgotten; /* those of them that have lost their entries */
static uint64_t excuses;
static uint64_t guessed; /* excuses that went to forgotten launches, whose records may yet come */

static struct launch *set_of(uint32_t id)
{
    return table[id * UINT32_C(0x9e3779b1) >> (32 - set_bits)];
}

static struct launch *find(uint32_t id)
{
    struct launch *set = set_of(id);
    for (size_t way = 0; way < WAYS; way++)
        if (set[way].id == id && set[way].state != FREE)
            return &set[way];
    return NULL;
}

static bool is_awaited(const struct launch *launch)
{
    return launch && launch->state >= IN_CALL;
}

static void count_awaited(int64_t change)
{
    __atomic_store_n(&awaited, awaited + change, __ATOMIC_RELAXED);
    host->count_gap(GAP_GPU_UNFINISHED, change, NULL);
}

static void settle(struct launch *launch)
{
    if (is_awaited(launch)) {
        launch->state = SETTLED;
        count_awaited(-1);
    }
}

/* Ids wrap around, and threads bring them slightly out of order. */
static int64_t expendability(const struct launch *launch, uint32_t new_id)
{
    if (launch->state == FREE || launch->id == new_id)
        return INT64_MAX - (launch->state == FREE);
    int64_t age = (int32_t)(new_id - launch->id);
    return is_awaited(launch) ? age : age + (INT64_C(1) << 32);
}

static struct launch *place_for(uint32_t id)
{
    struct launch *set = set_of(id), *place = set;
    for (size_t way = 1; way < WAYS; way++)
        if (expendability(&set[way], id) > expendability(place, id))
            place = &set[way];
    return place;
}

/* Each set is split in two, so all of its launches find room, and none moves to a lower one. */
static bool grow(void)
{
    size_t sets = (size_t)1 << set_bits;
    struct launch(*old)[WAYS] = table;
    void *doubled = set_bits < MOST_SET_BITS ? calloc(2 * sets, sizeof *table) : NULL;
    if (!doubled)
        return false;
    table = doubled;
    set_bits++;
    for (size_t set = 0; set < sets; set++)
        for (size_t way = 0; way < WAYS; way++)
            if (old[set][way].state != FREE)
                *place_for(old[set][way].id) = old[set][way];
    if (old != first_table)
        free(old);
    return true;
}

static void add(struct launch launch)
{
    struct launch *place = place_for(launch.id);
    while (place->state != FREE && place->id != launch.id && grow())
        place = place_for(launch.id);
    if (place->id == launch.id)
        settle(place);
    forgotten += is_awaited(place);
    *place = launch;
}

void launch_begin(uint32_t id, gpu_origin origin)
{
    pthread_mutex_lock(&lock);
    add((struct launch){.origin = origin, .id = id, .state = IN_CALL});
    count_awaited(1);
    pthread_mutex_unlock(&lock);
}

void launch_alias(uint32_t id, uint32_t outer_id, gpu_origin origin)
{
    pthread_mutex_lock(&lock);
    add((struct launch){.origin = origin, .id = id, .state = ALIAS, .outer_id = outer_id});
    pthread_mutex_unlock(&lock);
}

void launch_end(uint32_t id, enum launch_outcome outcome, uint32_t last_buffer)
{
    pthread_mutex_lock(&lock);
    struct launch *launch = find(id);
    if (outcome == LAUNCH_RAN_NOTHING) {
        settle(launch);
    } else if (is_awaited(launch)) {
        launch->state = outcome == LAUNCH_MUST_RECORD ? MUST_RECORD : MAY_RECORD;
        launch->last_buffer = last_buffer;
    }
    pthread_mutex_unlock(&lock);
}

gpu_origin launch_claim(uint32_t id)
{
    pthread_mutex_lock(&lock);
    struct launch *launch = find(id);
    gpu_origin origin = launch ? launch->origin : 0;
    if (launch) {
        settle(launch->state == ALIAS ? find(launch->outer_id) : launch);
    } else if (forgotten) {
        forgotten--;
        count_awaited(-1);
    } else if (guessed) {
        guessed--;
        excuses++;
    }
    pthread_mutex_unlock(&lock);
    return origin;
}

void launches_excuse(uint64_t dropped)
{
    pthread_mutex_lock(&lock);
    uint64_t of_forgotten = dropped < forgotten ? dropped : forgotten;
    forgotten -= of_forgotten;
    guessed += of_forgotten;
    count_awaited(-(int64_t)of_forgotten);
    excuses += dropped - of_forgotten;
    pthread_mutex_unlock(&lock);
}

static void write_off(struct launch *launch, uint32_t first_unread)
{
    if (launch->state < MAY_RECORD || launch->last_buffer >= first_unread)
        return;
    if (launch->state == MUST_RECORD) {
        if (!excuses)
            return;
        excuses--;
    }
    settle(launch);
}

void launches_write_off(uint32_t first_unread)
{
    bool is_over = false;
    for (size_t first = 0; !is_over && launches_are_awaited(); first += SETS_PER_LOCK) {
        pthread_mutex_lock(&lock);
        is_over = (first + SETS_PER_LOCK) >> set_bits;
        for (size_t set = first; set < first + SETS_PER_LOCK; set++)
            for (size_t way = 0; way < WAYS; way++)
                write_off(&table[set][way], first_unread);
        pthread_mutex_unlock(&lock);
    }
}

bool launches_are_awaited(void)
{
    return __atomic_load_n(&awaited, __ATOMIC_RELAXED) != 0;
}
