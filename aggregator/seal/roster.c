#include "seal/roster.h"

#include "journal/environment.h"
#include "model/rows.h"
#include "seal/journal/reader.h"
#include "util/files.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_ERRAND_NS 1e9

static const struct column text_columns[] = {TEXT_COLUMN(struct roster_entry, launch_id),
                                             TEXT_COLUMN(struct roster_entry, journal)};
static const struct schema entry_schema = SCHEMA_OF(struct roster_entry, text_columns);

static bool knows_its_rank(const struct journal_identity *identity)
{
    return identity->rank >= 0 && identity->rank < identity->size && identity->size <= MOST_RANKS;
}

/* Whether something inside the step started this process as a rank of its own. */
static bool has_own_launch(const struct journal_identity *identity, const struct manifest *manifest)
{
    if (!knows_its_rank(identity))
        return false;
    if (*identity->launch)
        return true;
    /* A launcher that we do not know by name. */
    const char *space = identity->pmix_namespace;
    return identity->size > 1 &&
           (!manifest->is_srun ||
            (identity->size != manifest->tasks && *space && !text_starts_with(space, "slurm.")));
}

static bool is_errand(const struct journal_header *header)
{
    double lived_ns = (double)header->end.monotonic_ns - (double)header->start_monotonic_ns;
    return !header->identity.is_first && !journal_has_recorded(header) &&
           !(header->features & FEATURE_LOADED_LATE) &&
           (header->processes ||
            (header->end.how != ENDING_UNKNOWN && lived_ns < LONGEST_ERRAND_NS));
}

static void add_journal(struct table *roster, const char *name, const struct journal_header *header,
                        const struct manifest *manifest)
{
    const struct journal_identity *identity = &header->identity;
    struct roster_entry entry = {
        .launch_id = manifest->launch_id,
        .journal = name,
        .rank = identity->task >= 0 && identity->task < manifest->tasks ? identity->task : 0,
        .size = manifest->tasks,
        .start_ns = header->start_monotonic_ns,
        .end_ns =
            header->end.how == ENDING_UNKNOWN && !header->processes ? 0 : header->end.monotonic_ns,
        .first_pid = identity->is_first ? header->pid : 0,
        .is_traced = (header->features & FEATURE_TRACE) != 0,
        .is_errand = is_errand(header),
    };
    entry.task = entry.rank;
    char *launch_id = NULL;
    if (has_own_launch(identity, manifest)) {
        bool named = *identity->launch || *identity->pmix_namespace;
        char *key =
            xformat("%s/%s/%s", manifest->job_id, named ? identity->launch : manifest->launch_id,
                    identity->pmix_namespace);
        entry.launch_id = launch_id = xformat("%016" PRIx64, text_hash(key));
        free(key);
    }
    /* A program that srun starts without a process manager is rank 0 of 1 in every task. */
    if (launch_id || (knows_its_rank(identity) && identity->size > 1)) {
        entry.rank = identity->rank;
        entry.size = identity->size;
    }
    table_append(roster, &entry);
    free(launch_id);
}

static bool is_own(const struct roster_entry *entry, const struct manifest *manifest)
{
    return strcmp(entry->launch_id, manifest->launch_id) == 0;
}

/* MPI may number the tasks otherwise than Slurm, as in a heterogeneous step. Whatever else ran in a
 * task, and the task itself, then follows MPI. */
static void follow_mpi_numbering(struct table *roster, const struct manifest *manifest)
{
    FOR_EACH_ROW (const struct roster_entry, renumbered, roster) {
        if (!is_own(renumbered, manifest) ||
            (renumbered->rank == renumbered->task && renumbered->size == manifest->tasks))
            continue;
        FOR_EACH_ROW (struct roster_entry, entry, roster) {
            if (entry->task == renumbered->task && is_own(entry, manifest)) {
                entry->rank = renumbered->rank;
                entry->size = renumbered->size;
            }
        }
    }
}

static int compare_entries(const void *first, const void *second)
{
    const struct roster_entry *a = first, *b = second;
    int order = COMPARE(a->launch_start_ns, b->launch_start_ns);
    if (!order)
        order = strcmp(a->launch_id, b->launch_id);
    if (!order)
        order = COMPARE(a->rank, b->rank);
    return order ? order : COMPARE(a->start_ns, b->start_ns);
}

static void sort_roster(struct table *roster)
{
    table_sort(roster, compare_entries);
    struct roster_entry *entries = roster->rows;
    for (size_t i = 0; i < roster->count; i++) {
        bool same = i && strcmp(entries[i].launch_id, entries[i - 1].launch_id) == 0;
        entries[i].launch_start_ns = same ? entries[i - 1].launch_start_ns : entries[i].start_ns;
    }
    table_sort(roster, compare_entries);
}

static int compare_ranks(const void *first, const void *second)
{
    const struct roster_entry *a = first, *b = second;
    int order = strcmp(a->launch_id, b->launch_id);
    return order ? order : COMPARE(a->rank, b->rank);
}

/* A program that could not be instrumented must not be judged by the `mkdir` that it started. */
static void drop_ranks_of_errands(struct table *roster)
{
    struct table kept = {&entry_schema};
    table_sort(roster, compare_ranks);
    const struct roster_entry *entries = roster->rows;
    for (size_t first = 0, end = 0; first < roster->count; first = end) {
        bool has_program = false;
        for (; end < roster->count && compare_ranks(&entries[end], &entries[first]) == 0; end++)
            has_program |= !entries[end].is_errand;
        for (size_t i = first; has_program && i < end; i++)
            table_append(&kept, &entries[i]);
    }
    table_clear(roster);
    table_take(roster, &kept);
    table_clear(&kept);
}

struct table roster_read(const char *spool, const struct manifest *manifest,
                         const struct table *exits)
{
    struct table own = {.schema = &entry_schema}, roster = own;
    bool own_recorded = false;
    struct names names;
    folder_list(spool, "", JOURNAL_SUFFIX, &names);
    for (size_t i = 0; i < names.count; i++) {
        struct journal_header header;
        if (!journal_read_header(spool, names.items[i], &header) ||
            (text_starts_with(names.items[i], SUM_PREFIX) && !header.processes))
            continue;
        bool launched = has_own_launch(&header.identity, manifest);
        add_journal(launched ? &roster : &own, names.items[i], &header, manifest);
        own_recorded |= !launched && journal_has_recorded(&header);
    }
    names_destroy(&names);
    drop_ranks_of_errands(&roster);
    follow_mpi_numbering(&own, manifest);
    drop_ranks_of_errands(&own);

    FOR_EACH_ROW (const struct task_exit, exit, exits)
        if (exit->task < manifest->tasks)
            table_append(&own, &(struct roster_entry){.launch_id = manifest->launch_id,
                                                      .rank = exit->task,
                                                      .size = manifest->tasks,
                                                      .task = exit->task,
                                                      .start_ns = manifest->start_monotonic_ns});
    follow_mpi_numbering(&own, manifest);

    /* Of several tasks, only some may have run a launcher; leaving those out would leave holes. */
    bool only_launched =
        file_exists(spool, SPOOL_TASK_IS_LAUNCHER) ||
        (manifest->tasks == 1 && (roster.count || file_exists(spool, SPOOL_RAN_LAUNCHER)));
    if (own_recorded || !only_launched)
        table_take(&roster, &own);
    table_clear(&own);
    sort_roster(&roster);
    return roster;
}

struct table roster_of(struct roster_entry entry)
{
    struct table roster = {&entry_schema};
    table_append(&roster, &entry);
    return roster;
}
