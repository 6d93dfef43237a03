#include "top/glance.h"

#include "model/columns.h"
#include "model/encoding.h"
#include "util/alloc.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MARK "jobprof-glance "

/* clang-format off */
#define ROW struct glanced_step
static const struct column step_columns[] = {
    TEXT(launch), TEXT(step), TEXT(command), INTEGER(ranks), INTEGER(start_unix_s)};
static const struct schema steps = SCHEMA_OF(ROW, step_columns);
#undef ROW

#define ROW struct glanced_rank
#define OF_WAITER(field, type) NESTED(#field, type, waiter.field, NULL)
static const struct column rank_columns[] = {
    TEXT(launch), TEXT(node), TEXT(path), INTEGER(elapsed_ms), INTEGER(resident_bytes),
    INTEGER(recent_ms), INTEGER(mpi_ms), INTEGER(gpu_ms), INTEGER(cpu_ms),
    OF_WAITER(rank, COLUMN_INTEGER), OF_WAITER(presence, COLUMN_INTEGER), OF_WAITER(ended, COLUMN_TEXT),
    OF_WAITER(call, COLUMN_TEXT), OF_WAITER(place, COLUMN_TEXT), OF_WAITER(inside_ms, COLUMN_INTEGER),
    OF_WAITER(peer, COLUMN_INTEGER), OF_WAITER(tag, COLUMN_INTEGER),
    OF_WAITER(communicator, COLUMN_INTEGER), OF_WAITER(has_other_threads, COLUMN_INTEGER),
    OF_WAITER(may_have_requests, COLUMN_INTEGER), OF_WAITER(file, COLUMN_TEXT)};
static const struct schema ranks = SCHEMA_OF(ROW, rank_columns);
#undef ROW

#define ROW struct glanced_split
#define OF_PART(part, key) NESTED("recent_" key, COLUMN_INTEGER, recent_ms[part], NULL), \
                           NESTED(key, COLUMN_INTEGER, so_far_ms[part], NULL),
static const struct column split_columns[] = {TEXT(launch), INTEGER(rank), SPLIT_PART_LIST(OF_PART)};
static const struct schema splits = SCHEMA_OF(ROW, split_columns);
#undef ROW

#define ROW struct glanced_communicator
#define OF_ROW(field, type) NESTED(#field, type, row.field, NULL)
static const struct column communicator_columns[] = {
    TEXT(launch), OF_ROW(rank, COLUMN_INTEGER), OF_ROW(id, COLUMN_INTEGER), OF_ROW(name, COLUMN_TEXT),
    OF_ROW(size, COLUMN_INTEGER), OF_ROW(collectives, COLUMN_INTEGER)};
static const struct schema communicators = SCHEMA_OF(ROW, communicator_columns);
#undef ROW

#define ROW struct glanced_folder
static const struct column folder_columns[] = {TEXT(folder), TEXT(job_id), TEXT(trouble)};
static const struct schema folders = SCHEMA_OF(ROW, folder_columns);
#undef ROW

#define ROW struct glanced_node
static const struct column node_columns[] = {TEXT(node), INTEGER(spools)};
static const struct schema nodes = SCHEMA_OF(ROW, node_columns);
#undef ROW
/* clang-format on */

static const struct part {
    const char *word;
    size_t offset;
} parts[] = {{" step ", offsetof(struct glance, steps)},
             {" rank ", offsetof(struct glance, ranks)},
             {" split ", offsetof(struct glance, splits)},
             {" communicator ", offsetof(struct glance, communicators)},
             {" folder ", offsetof(struct glance, folders)},
             {" node ", offsetof(struct glance, nodes)}};

static struct table *table_of(const struct glance *glance, const struct part *part)
{
    return (struct table *)((char *)glance + part->offset);
}

void glance_init(struct glance *glance)
{
    *glance =
        (struct glance){{&steps}, {&ranks}, {&communicators}, {&folders}, {&nodes}, {&splits}};
}

void glance_destroy(struct glance *glance)
{
    for (const struct part *part = parts; part < parts + LENGTH_OF(parts); part++)
        table_clear(table_of(glance, part));
}

void glance_print(FILE *out, const struct glance *glance, int64_t number)
{
    for (const struct part *part = parts; part < parts + LENGTH_OF(parts); part++) {
        const struct table *table = table_of(glance, part);
        for (size_t i = 0; i < table->count; i++) {
            char *row = row_encode(table->schema, table_row(table, i));
            fprintf(out, MARK "%" PRId64 "%s%s\n", number, part->word, row);
            free(row);
        }
    }
}

bool glance_take_line(struct glance *glance, const char *line, int64_t number)
{
    char *rest;
    if (!text_starts_with(line, MARK))
        return false;
    if (strtoll(line + strlen(MARK), &rest, 10) != number)
        return true;
    for (const struct part *part = parts; part < parts + LENGTH_OF(parts); part++) {
        if (!text_starts_with(rest, part->word))
            continue;
        struct table *table = table_of(glance, part);
        void *row = xcalloc(1, table->schema->row_size);
        if (row_decode(table->schema, rest + strlen(part->word), row) == 0)
            table_append(table, row);
        row_free_text(table->schema, row);
        free(row);
    }
    return true;
}
