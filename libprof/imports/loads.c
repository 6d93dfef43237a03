#include "imports/loads.h"

#include "core/thread.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MS = 1000000,
    LEAST_TOTAL_NS = 20 * MS, /* a process with less needs no journal for them */
    LEAST_NAMED_NS = MS,
    USUAL_RECORDS = 96, /* beyond these, only costly loads get one */
    COSTLY_NS = 50 * MS,
    MOST_RECORDS = 256,
    MOST_KEYS = 1024,
};

/* A module that computes for longer is the program itself, which somebody runs by importing it. */
#define MOST_CPU_NS (INT64_C(30000) * MS)

struct known_key {
    int64_t ns;
    struct journal_import *record; /* NULL while it is among the others */
};

static struct {
    unsigned open, generation, records;
    int64_t file_ticks;
    struct import_figures ended; /* the sum of all loads' own figures */
    struct map keys;             /* a key's hash -> known_key */
    struct journal_import *others;
    struct journal_import early; /* the others, until they have a record */
} loads;

static __thread enum {
    ROLE_UNKNOWN,
    ROLE_MAIN,
    ROLE_OTHER
} role;

bool loads_are_timed(void)
{
    if (role == ROLE_UNKNOWN)
        role = syscall(SYS_gettid) == getpid() ? ROLE_MAIN : ROLE_OTHER;
    return role == ROLE_MAIN && !thread_call_frame && !process_is_paused();
}

bool loads_are_open(void)
{
    return loads.open;
}

void loads_add_file_time(int64_t ticks)
{
    if (role == ROLE_MAIN)
        loads.file_ticks += ticks;
}

static void add(struct import_figures *sum, const struct import_figures *more, int sign)
{
    sum->loads += sign * more->loads;
    sum->ns += sign * more->ns;
    sum->cpu_ns += sign * more->cpu_ns;
    sum->mpi_ticks += sign * more->mpi_ticks;
    sum->file_ticks += sign * more->file_ticks;
    sum->uncached += sign * more->uncached;
    sum->uncached_bytes += sign * more->uncached_bytes;
}

static int64_t mpi_ticks(void)
{
    const struct journal_thread *shared = thread_of_caller ? thread_of_caller->shared : NULL;
    int64_t ticks = 0;
    for (size_t i = 0; shared && i < JOURNAL_TIMELINE_BINS; i++)
        ticks += shared->bins[shared->shift & 1][i];
    return ticks;
}

/* These stand still during an inner load, once it has ended. No load needs to know its outer one,
 * whose frame a switch of coroutines may have taken away. */
static struct import_figures totals_outside_loads(int64_t now_ns)
{
    struct import_figures totals = {.ns = now_ns,
                                    .cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID),
                                    .mpi_ticks = mpi_ticks(),
                                    .file_ticks = loads.file_ticks};
    add(&totals, &loads.ended, -1);
    return totals;
}

void load_begins(struct load *load)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    *load = (struct load){totals_outside_loads(now_ns), now_ns, process.pause, loads.generation};
    loads.open++;
}

struct import_figures load_ends(const struct load *load)
{
    if (load->generation != loads.generation)
        return (struct import_figures){0};
    loads.open--;
    struct import_figures own = totals_outside_loads(clock_ns(CLOCK_MONOTONIC));
    add(&own, &load->before, -1);
    add(&loads.ended, &own, 1);
    own.loads = 1;
    bool counts = own.ns > 0 && own.cpu_ns < MOST_CPU_NS && load->pause == process.pause;
    return counts ? own : (struct import_figures){0};
}

static struct journal_import *add_record(const struct journal_import *first)
{
    struct journal_import *record = NULL;
    if (process_journal() && process_lock()) {
        record = journal_append(&process.journal, sizeof *record);
        process_unlock();
    }
    if (!record)
        return NULL;
    record->key = first->key;
    record->figures = first->figures;
    record->first_ns = first->first_ns;
    record->last_ns = first->last_ns;
    journal_publish(&record->record, RECORD_IMPORT);
    loads.records++;
    return record;
}

static struct journal_import *record_for(const struct import_key *key, int64_t ns)
{
    if (!loads.others && loads.early.figures.ns + ns >= LEAST_TOTAL_NS) {
        loads.early.key.kind = IMPORT_OF_OTHERS;
        loads.others = add_record(&loads.early);
        loads.keys = (struct map)MAP_OF(struct known_key);
    }
    if (!loads.others)
        return &loads.early;
    uint64_t hash = hash_text((const char *)key, sizeof *key, 0);
    struct known_key *known = map_find(&loads.keys, hash);
    if (!known && (loads.keys.count < MOST_KEYS || ns >= COSTLY_NS))
        known = map_put(&loads.keys, hash);
    if (!known)
        return loads.others;
    known->ns += ns;
    if (!known->record && loads.records < MOST_RECORDS &&
        known->ns >= (loads.records < USUAL_RECORDS ? LEAST_NAMED_NS : COSTLY_NS))
        known->record = add_record(&(struct journal_import){.key = *key});
    return known->record ? known->record : loads.others;
}

void load_book(const struct load *load, const struct import_key *key,
               const struct import_figures *own)
{
    if (!own->loads)
        return;
    int saved_errno = errno;
    if (!loads.early.first_ns)
        loads.early.first_ns = load->began_ns;
    struct journal_import *record = record_for(key, own->ns);
    if (!record->first_ns || load->began_ns < record->first_ns)
        record->first_ns = load->began_ns;
    record->last_ns = clock_ns(CLOCK_MONOTONIC);
    add(&record->figures, own, 1);
    errno = saved_errno;
}

void loads_forget(void)
{
    if (role == ROLE_UNKNOWN && !loads.ended.ns && !loads.open) /* most forks touch no page here */
        return;
    role = ROLE_UNKNOWN;
    loads = (__typeof__(loads)){.generation = loads.generation + 1};
}
