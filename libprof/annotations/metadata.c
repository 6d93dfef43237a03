#include "annotations/metadata.h"

#include "annotations/records.h"
#include "core/process.h"

#include <string.h>

enum {
    MOST_KEYS = 256
};

/* After a fork these point at zeroed memory, and so are free again. */
static struct journal_metadata *entries[MOST_KEYS];

static bool is_in_use(const struct journal_metadata *entry)
{
    return entry && entry->record.type == RECORD_METADATA;
}

/* The process is locked. Returns whether the key and the value were kept whole. */
static bool store(const char *key, const char *value)
{
    size_t at = 0;
    while (at < MOST_KEYS && is_in_use(entries[at]) &&
           strncmp(entries[at]->key, key, sizeof entries[at]->key - 1) != 0)
        at++;
    if (at == MOST_KEYS)
        return false;
    if (!is_in_use(entries[at]))
        entries[at] = journal_append(&process.journal, sizeof **entries);
    struct journal_metadata *entry = entries[at];
    if (!entry)
        return false;

    process.journal.header->is_plain = false;
    uint32_t spare = !entry->current;
    bool whole = copy_text(entry->key, sizeof entry->key, key);
    whole &= copy_text(entry->values[spare], sizeof entry->values[spare], value);
    __atomic_store_n(&entry->current, spare, __ATOMIC_RELEASE);
    journal_publish(&entry->record, RECORD_METADATA);
    return whole;
}

void metadata_set(const char *key, const char *value)
{
    if (!process_journal() || !process_lock())
        return;
    if (!key || !value)
        process_note_gap(GAP_NULL_NAME, NULL);
    else if (!store(key, value))
        process_note_gap(GAP_METADATA, key);
    process_unlock();
}
