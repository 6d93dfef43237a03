/* The tables of call sites. docs/file-format.md says what each column means. */
#ifndef SOURCES_SITES_TABLES_H
#define SOURCES_SITES_TABLES_H

#include "model/profile.h"

#include <math.h>

enum site_kind {
    SITE_OF_MPI,
    SITE_OF_FILE,
    SITE_OF_BLOCKING,
    SITE_KINDS
};

/* How much is known of a site, and why no more. */
enum site_naming {
    NAMED_BY_LINE,
    NAMED_WITHOUT_LINE, /* its binary has no debug information for it */
    NAMED_AS_INSTALLED, /* likewise, but it came with the system or a package */
    NAMED_WITHOUT_FILE, /* its binary was gone, changed or damaged, or there was no time */
    NAMED_NOT_AT_ALL,   /* it stands for many sites, or lies in no binary */
};

extern const char *const site_kind_labels[], *const site_naming_labels[];

#define OTHER_SITES "(other sites)"

/* Text that is not known is "", and a line NOT_KNOWN. */
struct site_key {
    int64_t kind;
    const char *call, *function, *module, *file;
    int64_t line;
    int64_t offset; /* in the module, of a site that has no line; else NOT_KNOWN */
    int64_t naming;
};

/* How the time in an MPI call divides, which sources/waits finds as a rank is merged. The rest of
 * it is transfer. Each is NaN where that was not measured, or the call moves nothing between ranks.
 */
struct use_waits {
    double wait_s, late_receiver_s, undecided_s;
    double own_error_s, shared_error_s; /* as sources/waits/found.h has them */
};

#define WAITS_NOT_KNOWN ((struct use_waits){NAN, NAN, NAN, NAN, NAN})

/* The same over ranks. The time of a rank that was not measured is undecided. */
struct site_waits {
    int64_t ranks; /* that were measured */
    struct spread wait, transfer;
    double late_receiver_s, undecided_s, own_error_s, shared_error_s;
    /* While merging. The variance is in square microseconds. */
    __int128 late_receiver_ns, shared_error_ns, own_variance;
};

/* A rank has only the key. */
struct site_row {
    struct site_key key;
    int64_t ranks;
    int64_t calls, bytes_sent;           /* NOT_KNOWN but for MPI */
    int64_t open_ranks, first_open_rank; /* that were in the call at the end, and the lowest */
    struct spread time;
    struct site_waits waits;
};

/* What one rank did at one site, in one of the tree's regions. */
struct site_use_row {
    int64_t rank, region, site;
    int64_t calls, bytes_sent;
    int64_t is_open;
    double time_s;
    struct use_waits waits;
    bool has_waits; /* in a rank, whose file has none: `waits` has been filled in */
};

extern const struct schema site_schema, rank_site_schema, site_use_schema, rank_site_use_schema;

/* NaN if its waiting is not known. */
static inline double use_transfer_s(const struct site_use_row *use)
{
    double rest_s = use->time_s - use->waits.wait_s - use->waits.undecided_s;
    return rest_s < 0 ? 0 : rest_s;
}

/* Adds up two parts of one rank's time. */
void use_waits_add(struct use_waits *sum, const struct use_waits *more);

/* As "heat.c:42", "heat+0x1a2b" or "". Free it. */
char *site_place_text(const struct site_key *key);

/* The first leaves the call out. */
int site_compare_places(const struct site_key *a, const struct site_key *b);
int site_compare_keys(const void *first, const void *second);

/* The same in every rank, and in the step. */
uint64_t site_hash(const struct site_key *key);

/* The key under which the rest of that call's sites are added up. */
static inline struct site_key site_of_others(int64_t kind, const char *call)
{
    return (struct site_key){kind, call,      OTHER_SITES, "",
                             "",   NOT_KNOWN, NOT_KNOWN,   NAMED_NOT_AT_ALL};
}

/* Finds a table's site_row by its key. Start it as {.rows = &table}. */
struct site_index {
    struct table *rows;
    uint32_t *slots;
    size_t slot_count, indexed;
    size_t latest; /* ranks have their sites in one order, so the next row is tried first */
};

/* Returns the row with that key, adding one of zeros on first sight. */
int64_t site_index_row(struct site_index *index, const struct site_key *key);
void site_index_destroy(struct site_index *index);

bool site_uses_are_sound(const struct profile *profile, const struct table *rows);

/* Sorts, and adds up the rows that are alike but for their figures. */
void site_uses_fold(struct table *uses);

DECLARE_SOURCE(sites);

enum {
    SITES_TABLE,
    SITE_USES_TABLE
};

static inline struct table *sites_table(const struct profile *profile)
{
    return source_tables(profile, &sites_source) + SITES_TABLE;
}

static inline struct table *site_uses_table(const struct profile *profile)
{
    return source_tables(profile, &sites_source) + SITE_USES_TABLE;
}

static inline struct site_row *site_at(const struct table *sites, int64_t row)
{
    return table_row(sites, (size_t)row);
}

#endif
