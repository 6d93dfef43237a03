#include "sources/sites/tables.h"

#include "model/columns.h"
#include "model/heaviest.h"
#include "util/alloc.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
const char *const site_kind_labels[] = {
    [SITE_OF_MPI] = "mpi", [SITE_OF_FILE] = "file", [SITE_OF_BLOCKING] = "blocking", NULL,
};
const char *const site_naming_labels[] = {
    [NAMED_BY_LINE] = "line", [NAMED_WITHOUT_LINE] = "no_debug_info",
    [NAMED_AS_INSTALLED] = "installed_binary",
    [NAMED_WITHOUT_FILE] = "binary_unread", [NAMED_NOT_AT_ALL] = "none", NULL,
};

#define OF_WAITS(name, type, field, unit) {name, type, offsetof(ROW, waits.field), unit, .since = 6}
#define WAIT_SECONDS(field) OF_WAITS(#field, COLUMN_REAL, field, "s")
/* NOLINTBEGIN(bugprone-macro-parentheses): `field` names a member */
#define WAIT_SPREAD(field) \
    OF_WAITS(#field "_sum_s", COLUMN_REAL, field.sum, "s"), \
    OF_WAITS(#field "_min_s", COLUMN_REAL, field.min, "s"), \
    OF_WAITS(#field "_mean_s", COLUMN_REAL, field.mean, "s"), \
    OF_WAITS(#field "_max_s", COLUMN_REAL, field.max, "s"), \
    OF_WAITS(#field "_max_rank", COLUMN_INTEGER, field.max_rank, NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

#define ROW struct site_row
#define OF_KEY(field, type) NESTED(#field, type, key.field, NULL)
#define LABEL_OF_KEY(field, labels) {#field, COLUMN_LABEL, offsetof(ROW, key.field), NULL, 0, labels}
static const struct column site_columns[] = {
    LABEL_OF_KEY(kind, site_kind_labels), OF_KEY(call, COLUMN_TEXT), OF_KEY(function, COLUMN_TEXT),
    OF_KEY(module, COLUMN_TEXT), OF_KEY(file, COLUMN_TEXT), OF_KEY(line, COLUMN_INTEGER),
    OF_KEY(offset, COLUMN_INTEGER), LABEL_OF_KEY(naming, site_naming_labels),
    INTEGER(ranks), INTEGER(calls), BYTES(bytes_sent), INTEGER(open_ranks),
    INTEGER(first_open_rank), SPREAD_COLUMNS_OF("time", time),
    OF_WAITS("wait_ranks", COLUMN_INTEGER, ranks, NULL), WAIT_SPREAD(wait), WAIT_SPREAD(transfer),
    WAIT_SECONDS(late_receiver_s), WAIT_SECONDS(undecided_s), WAIT_SECONDS(own_error_s),
    WAIT_SECONDS(shared_error_s),
};
const struct schema
    site_schema = {site_columns, LENGTH_OF(site_columns), sizeof(ROW), .is_compressed = true},
    rank_site_schema = {site_columns, 8, sizeof(ROW), .is_compressed = true};
#undef ROW

#define ROW struct site_use_row
static const struct column use_columns[] = {
    INTEGER(rank), NODE_OR_NONE(region), INTEGER(site), INTEGER(calls), BYTES(bytes_sent),
    INTEGER(is_open), SECONDS(time_s),
    WAIT_SECONDS(wait_s), WAIT_SECONDS(late_receiver_s), WAIT_SECONDS(undecided_s),
    WAIT_SECONDS(own_error_s), WAIT_SECONDS(shared_error_s),
};
const struct schema site_use_schema = SCHEMA_OF(ROW, use_columns),
                    rank_site_use_schema = {use_columns, 7, sizeof(ROW)};
#undef ROW
/* clang-format on */

int site_compare_places(const struct site_key *a, const struct site_key *b)
{
    int order = COMPARE(a->line, b->line);
    order = order ? order : COMPARE(a->offset, b->offset);
    order = order ? order : strcmp(a->function, b->function);
    order = order ? order : strcmp(a->file, b->file);
    return order ? order : strcmp(a->module, b->module);
}

int site_compare_keys(const void *first, const void *second)
{
    const struct site_key *a = first, *b = second;
    int order = COMPARE(a->kind, b->kind);
    order = order ? order : strcmp(a->call, b->call);
    order = order ? order : site_compare_places(a, b);
    return order ? order : COMPARE(a->naming, b->naming);
}

char *site_place_text(const struct site_key *key)
{
    return *key->file                 ? xformat("%s:%" PRId64, basename(key->file), key->line)
           : key->offset != NOT_KNOWN ? xformat("%s+%#" PRIx64, key->module, (uint64_t)key->offset)
                                      : xstrdup("");
}

uint64_t site_hash(const struct site_key *key)
{
    uint64_t hash = name_hash(name_hash(0, key->kind, key->call), key->line, key->function);
    return name_hash(name_hash(hash, key->offset, key->module), key->naming, key->file);
}

static uint32_t *probe(const struct site_index *index, const struct site_key *key)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (uint64_t)key->line * odd + (uint64_t)key->offset;
    hash = (hash * odd + text_hash(key->call)) * odd + text_hash(key->function);
    hash = (hash * odd + text_hash(*key->file ? key->file : key->module)) * odd;
    for (size_t at = hash >> 32;; at++) {
        uint32_t *slot = &index->slots[at & (index->slot_count - 1)];
        if (!*slot || site_compare_keys(table_row(index->rows, *slot - 1), key) == 0)
            return slot;
    }
}

static size_t find_or_add(struct site_index *index, const struct site_key *key)
{
    struct table *rows = index->rows;
    if (2 * rows->count >= index->slot_count) {
        for (index->slot_count = 64; index->slot_count < 4 * rows->count;)
            index->slot_count *= 2;
        free(index->slots);
        index->slots = xcalloc(index->slot_count, sizeof *index->slots);
        index->indexed = 0;
    }
    for (; index->indexed < rows->count; index->indexed++)
        *probe(index, table_row(rows, index->indexed)) = (uint32_t)index->indexed + 1;
    const uint32_t *slot = probe(index, key);
    if (*slot)
        return *slot - 1;
    table_append(rows, &(struct site_row){*key});
    return rows->count - 1;
}

int64_t site_index_row(struct site_index *index, const struct site_key *key)
{
    size_t next = index->latest + 1;
    bool is_next =
        next < index->rows->count && site_compare_keys(table_row(index->rows, next), key) == 0;
    index->latest = is_next ? next : find_or_add(index, key);
    return (int64_t)index->latest;
}

void site_index_destroy(struct site_index *index)
{
    free(index->slots);
    *index = (struct site_index){.rows = index->rows};
}

bool site_uses_are_sound(const struct profile *profile, const struct table *rows)
{
    size_t sites = sites_table(profile)->count;
    FOR_EACH_ROW (const struct site_use_row, row, rows)
        if ((uint64_t)row->site >= sites)
            return false;
    return true;
}

static int compare_uses(const void *first, const void *second)
{
    const struct site_use_row *a = first, *b = second;
    return a->rank != b->rank   ? COMPARE(a->rank, b->rank)
           : a->site != b->site ? COMPARE(a->site, b->site)
                                : COMPARE(a->region, b->region);
}

void use_waits_add(struct use_waits *sum, const struct use_waits *more)
{
    sum->wait_s += more->wait_s;
    sum->late_receiver_s += more->late_receiver_s;
    sum->undecided_s += more->undecided_s;
    sum->own_error_s =
        sqrt(sum->own_error_s * sum->own_error_s + more->own_error_s * more->own_error_s);
    sum->shared_error_s += more->shared_error_s;
}

static bool fold_use(void *kept, const void *next)
{
    struct site_use_row *sum = kept;
    const struct site_use_row *more = next;
    if (compare_uses(sum, more) != 0)
        return false;
    sum->calls = add_counts(sum->calls, more->calls);
    sum->bytes_sent = add_counts(sum->bytes_sent, more->bytes_sent);
    sum->is_open |= more->is_open;
    sum->time_s += more->time_s;
    use_waits_add(&sum->waits, &more->waits);
    return true;
}

void site_uses_fold(struct table *uses)
{
    table_fold(uses, compare_uses, fold_use);
}
