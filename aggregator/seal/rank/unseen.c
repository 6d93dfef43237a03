#include "seal/rank/unseen.h"

#include "journal/environment.h"
#include "journal/helpers_layout.h"
#include "journal/ticks.h"
#include "seal/journal/reader.h"
#include "util/alloc.h"
#include "util/files.h"

#include <stdlib.h>
#include <string.h>

/* In a shorter life, chance would decide which programs are a small part of it. */
#define LEAST_LIFE_NS 1e9
#define MOST_HELPERS_SHARE 0.05

/* A program that was started without the library was counted as unseen, but may have loaded it. */
static void discount_late_programs(const struct rank_input *input, struct journal_header *own)
{
    for (const struct roster_entry *entry = input->entries;
         own->gaps[GAP_PROGRAM_UNSEEN] && entry < input->end; entry++) {
        struct journal_header other;
        if (*entry->journal && journal_read_header(input->spool, entry->journal, &other) &&
            (other.features & FEATURE_LOADED_LATE) &&
            strcmp(basename(other.command), own->gap_examples[GAP_PROGRAM_UNSEEN]) == 0)
            own->gaps[GAP_PROGRAM_UNSEEN]--;
    }
}

static double life_ns(const struct rank_input *input, const struct journal_header *own)
{
    int64_t start_ns = own->start_monotonic_ns;
    int64_t end_ns = input->is_live ? clock_ns(CLOCK_MONOTONIC)
                     : input->exit  ? input->exit->monotonic_ns
                                    : start_ns;
    for (const struct roster_entry *entry = input->entries; entry < input->end; entry++) {
        start_ns = *entry->journal && entry->start_ns < start_ns ? entry->start_ns : start_ns;
        end_ns = entry->end_ns > end_ns ? entry->end_ns : end_ns;
    }
    return (double)end_ns - (double)start_ns;
}

static bool were_all_helpers(const struct rank_input *input, const struct journal_header *own)
{
    size_t size = 0;
    char *name = xformat("%lld" HELPERS_SUFFIX, (long long)input->first_pid);
    char *bytes = file_read(input->spool, name, sizeof(struct helpers_file), &size);
    struct helpers_file file = {0};
    if (bytes && size == sizeof file)
        memcpy(&file, bytes, sizeof file);
    free(bytes);
    free(name);
    double whole_ns = life_ns(input, own);
    return file.started > 0 && file.started == file.ended && whole_ns >= LEAST_LIFE_NS &&
           (double)file.ended_ns < MOST_HELPERS_SHARE * whole_ns;
}

void unseen_discount(const struct rank_input *input, struct journal_header *own)
{
    discount_late_programs(input, own);
    if (own->gaps[GAP_PROGRAM_UNSEEN] && were_all_helpers(input, own))
        own->gaps[GAP_PROGRAM_UNSEEN] = 0;
}
