#include "seal/journal/reader.h"

#include "annotations/records.h"
#include "journal/ticks.h"
#include "model/gaps.h"
#include "model/rows.h"
#include "mpi/records.h"
#include "seal/source.h"
#include "spool/liveness.h"
#include "util/alloc.h"
#include "util/files.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    ROUGH_CALIBRATION_NS = 200000,
    READ_AHEAD_BYTES = 8192,
};

static bool check_header(struct journal_header *header, size_t size)
{
    if (size < sizeof *header || header->magic != JOURNAL_MAGIC ||
        header->version != JOURNAL_VERSION || header->start_ticks < 0 ||
        header->start_monotonic_ns < 0)
        return false;
    TERMINATE(header->identity.launch);
    TERMINATE(header->identity.pmix_namespace);
    TERMINATE(header->mpi_library);
    TERMINATE(header->command);
    TERMINATE(header->absence_example);
    for (int gap = 0; gap < HEADER_GAPS; gap++)
        TERMINATE(header->gap_examples[gap]);
    return true;
}

bool journal_read_header(const char *spool, const char *name, struct journal_header *header)
{
    size_t size = 0;
    char *bytes = file_read(spool, name, sizeof *header, &size);
    if (bytes)
        memcpy(header, bytes, size);
    free(bytes);
    return check_header(header, size);
}

const void *journal_record_at(const struct journal_copy *journal, uint32_t offset, unsigned type)
{
    bool valid = offset % JOURNAL_ALIGN == 0 && offset < journal->size &&
                 journal->valid_types[offset / JOURNAL_ALIGN] == type;
    return valid ? (const char *)journal->header + offset : NULL;
}

const void *journal_next(const struct journal_copy *journal, uint32_t *offset, unsigned type)
{
    const void *record = NULL;
    while (!record && (*offset += JOURNAL_ALIGN) < journal->size)
        record = journal_record_at(journal, *offset, type);
    return record;
}

bool journal_terminate_name(void *record, size_t offset)
{
    size_t size = ((struct journal_record *)record)->size;
    if (size <= offset)
        return false;
    size_t room = size - offset;
    ((char *)record + offset)[room <= JOURNAL_NAME_MAX ? room - 1 : JOURNAL_NAME_MAX] = '\0';
    return true;
}

static const struct journal_node *region_at(const struct journal_copy *journal, uint32_t offset)
{
    const struct journal_node *node = journal_record_at(journal, offset, RECORD_NODE);
    return node && node->kind == NODE_REGION ? node : NULL;
}

static bool check_node(const struct journal_copy *journal, void *record)
{
    struct journal_node *node = record;
    if (node->kind >= NODE_KIND_COUNT ||
        !journal_terminate_name(node, journal_name_offset(node->kind)))
        return false;
    if (node->kind == NODE_ROOT) {
        const struct journal_node *anchor = region_at(journal, node->anchor);
        return (anchor || !node->anchor) && node->depth == (anchor ? anchor->depth : 0) &&
               journal_record_at(journal, node->parent, RECORD_THREAD);
    }
    _Static_assert(MOST_TREE_DEPTH == UINT8_MAX, "no node can be too deep");
    const struct journal_node *parent = journal_record_at(journal, node->parent, RECORD_NODE);
    return parent && node->depth == parent->depth + 1;
}

static bool check_thread(const struct journal_copy *journal, void *record)
{
    (void)journal;
    return ((struct journal_thread *)record)->shift < 56;
}

static bool check_communicator(const struct journal_copy *journal, void *record)
{
    (void)journal;
    TERMINATE(((struct journal_communicator *)record)->name);
    return true;
}

static bool check_metadata(const struct journal_copy *journal, void *record)
{
    (void)journal;
    struct journal_metadata *metadata = record;
    TERMINATE(metadata->key);
    TERMINATE(metadata->values[0]);
    TERMINATE(metadata->values[1]);
    return metadata->current <= 1;
}

static bool check_gap(const struct journal_copy *journal, void *record)
{
    (void)journal;
    struct journal_gap_count *count = record;
    TERMINATE(count->example);
    return gap_counted_as(count->gap) != NULL;
}

static const struct record_type own_types[] = {
    {RECORD_THREAD, sizeof(struct journal_thread), check_thread},
    {RECORD_NODE, sizeof(struct journal_node), check_node},
    {RECORD_PEER, sizeof(struct journal_peer)},
    {RECORD_COMMUNICATOR, sizeof(struct journal_communicator), check_communicator},
    {RECORD_METADATA, sizeof(struct journal_metadata), check_metadata},
    {RECORD_GAP, sizeof(struct journal_gap_count), check_gap},
    {RECORD_LAUNCH_SITE, sizeof(struct journal_launch_site)},
    {RECORD_REUSE, sizeof(struct journal_reuse)},
    {RECORD_SUM, sizeof(struct journal_sum)},
    {0},
};

static const struct record_type *types[JOURNAL_TYPES];

static void declare(const struct record_type *type)
{
    for (; type && type->number; type++)
        types[type->number] = type;
}

__attribute__((constructor)) static void declare_types(void)
{
    declare(own_types);
    for (size_t i = 0; i < source_count; i++)
        declare(SOURCE_HOOK(i, sealing, records));
}

static uint32_t region_of(const struct journal_record *record, const struct record_type *type)
{
    return *(const uint32_t *)((const char *)record + type->region_at);
}

static bool has_its_region(const struct journal_copy *journal, const struct journal_record *record,
                           const struct record_type *type)
{
    if (!type->region_at)
        return true;
    uint32_t region = region_of(record, type);
    return region ? region_at(journal, region) != NULL : type->may_be_outside;
}

static bool check_record(const struct journal_copy *journal, struct journal_record *record)
{
    const struct record_type *type = record->type < JOURNAL_TYPES ? types[record->type] : NULL;
    if (!type)
        return record->type == RECORD_UNFINISHED;
    return record->size >= type->least_size && has_its_region(journal, record, type) &&
           (!type->check || type->check(journal, record));
}

uint32_t journal_region_of(const struct journal_copy *journal, uint32_t offset)
{
    const struct record_type *type = types[journal->valid_types[offset / JOURNAL_ALIGN]];
    return type && type->region_at && !type->is_in_any_region
               ? region_of((const void *)((const char *)journal->header + offset), type)
               : 0;
}

static double rate_since(int64_t start_ticks, int64_t start_ns)
{
    int64_t ticks, now_ns;
    ticks_calibrate(TICKS_COUNTER, &ticks, &now_ns);
    return ((double)ticks - (double)start_ticks) / ((double)now_ns - (double)start_ns) * 1e9;
}

double journal_rough_ticks_per_s(void)
{
    static double rate;
    if (!rate) {
        int64_t ticks, start_ns;
        ticks_calibrate(TICKS_COUNTER, &ticks, &start_ns);
        while (clock_ns(CLOCK_MONOTONIC) < start_ns + ROUGH_CALIBRATION_NS)
            continue;
        rate = rate_since(ticks, start_ns);
    }
    return rate;
}

/* The journal's own point is no good if the node has restarted since, or it was scribbled on. */
static double calibrate(const struct journal_header *header)
{
    if (header->clock != TICKS_COUNTER)
        return 1e9;
    double rate = rate_since(header->start_ticks, header->start_monotonic_ns);
    return fabs(rate / journal_rough_ticks_per_s() - 1) < 0.01 ? rate : journal_rough_ticks_per_s();
}

int64_t journal_last_entry_ns(const struct journal_copy *journal)
{
    const struct journal_header *header = journal->header;
    const struct journal_node *node;
    double last = (double)header->start_ticks, paused = fmax((double)header->pause, 0);
    for (uint32_t at = 0; (node = journal_next(journal, &at, RECORD_NODE));)
        last = fmax(last, (double)node->entered + paused);
    double lived_ns = (last - (double)header->start_ticks) / journal->ticks_per_s * 1e9;
    return (int64_t)fmin((double)header->start_monotonic_ns + lived_ns, 0x1p62);
}

bool journal_parse(char *bytes, size_t size, struct journal_copy *journal)
{
    *journal = (struct journal_copy){.header = (void *)bytes};
    if (!check_header(journal->header, size)) {
        journal_copy_destroy(journal);
        return false;
    }
    journal->ticks_per_s = calibrate(journal->header);
    uint32_t used = journal->header->used, offset = sizeof *journal->header;
    journal->size = used < size ? used : (uint32_t)size;
    journal->size -= journal->size % JOURNAL_ALIGN;
    journal->valid_types = xcalloc(journal->size / JOURNAL_ALIGN, 1);
    while (offset < journal->size) {
        struct journal_record *record = (void *)(bytes + offset);
        if (!record->size || record->size % JOURNAL_ALIGN || record->size > journal->size - offset)
            break;
        if (check_record(journal, record))
            journal->valid_types[offset / JOURNAL_ALIGN] = (uint8_t)record->type;
        else
            journal->damaged = true;
        offset += record->size;
    }
    journal->damaged |= offset != used;
    return true;
}

bool journal_read(const char *spool, const char *name, struct journal_copy *journal)
{
    /* The rest of the file is a hole. A process that still runs may have gone on meanwhile. */
    struct journal_header header = {0};
    size_t size = 0, wanted = journal_read_header(spool, name, &header) ? header.used : 0;
    wanted = wanted < JOURNAL_MAX_BYTES ? wanted + READ_AHEAD_BYTES : JOURNAL_MAX_BYTES;
    char *bytes = file_read(spool, name, wanted, &size);
    return journal_parse(bytes, size, journal);
}

bool journal_is_in_use(const char *spool, const char *name, const struct journal_header *header)
{
    if (!header->holds_lock)
        return !header->processes && process_is_running(header->pid);
    char *path = xformat("%s/%s", spool, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    bool is_locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0;
    if (fd >= 0)
        close(fd);
    free(path);
    return is_locked;
}

void journal_copy_destroy(struct journal_copy *journal)
{
    free(journal->header);
    free(journal->valid_types);
    *journal = (struct journal_copy){0};
}
