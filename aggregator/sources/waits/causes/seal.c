#include "sources/waits/causes/seal.h"

#include "sources/samples/seal/tables.h"
#include "sources/sites/naming.h"
#include "sources/waits/causes/activities.h"
#include "sources/waits/sampled/sample.h"
#include "symbols/function_name.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

static const enum split_part parts[DOING_KINDS] = {
    [DOING_PROGRAM] = SPLIT_PROGRAM,   [DOING_KERNEL] = SPLIT_KERNEL,
    [DOING_HELPERS] = SPLIT_HELPERS,   [DOING_FILES] = SPLIT_FILE_IO,
    [DOING_MPI] = SPLIT_COMMUNICATION, [DOING_GPU_WAIT] = SPLIT_GPU_WAIT,
    [DOING_CPU_WAIT] = SPLIT_CPU_WAIT, [DOING_BLOCKED] = SPLIT_BLOCKED};

/* The frame stands for all samples in its function, so what is inlined at its address is no name
 * for them. */
static char *name_sampled(const struct sealed_process *process, uint32_t offset)
{
    const struct journal_frame *frame = journal_frame_at(process->journal, offset);
    if (!frame)
        return NULL;
    const struct frame_key *key = &frame->key;
    if (key->kind == FRAME_PYTHON) {
        const struct journal_code *code =
            journal_record_at(process->journal, key->owner, RECORD_CODE);
        return code ? xstrdup((const char *)(code + 1)) : NULL;
    }
    const struct journal_module *module = frame_module(process->journal, key);
    struct resolver *resolver = process->rank->input->resolver;
    if (!module || !resolver)
        return NULL;
    const struct binary *binary = resolver_binary(resolver, module);
    const struct code_place *known = binary ? binary_place(binary, key->place) : NULL;
    const char *name = known ? known->frames[0].function : "";
    return *name ? xstrdup(name + (strcmp(name, OPENMP_BODY) == 0))
                 : function_name_by_offset(basename((const char *)(module + 1)), key->entry,
                                           key->place);
}

static char *name_caller(const struct sealed_process *process, uint32_t frame)
{
    struct table rows = {&rank_site_schema};
    struct site_index sites = {&rows};
    struct timed_call call = {.kind = PATH_OF_FILE, .name = "", .frame = frame};
    int64_t row = site_of_call(process, &call, &sites);
    const char *function = site_at(&rows, row)->key.function;
    char *name = strcmp(function, OTHER_SITES) == 0 ? NULL : xstrdup(function);
    site_index_destroy(&sites);
    table_clear(&rows);
    return name;
}

static void mark_used(const struct profile *rank, bool is_used[ACTIVITIES])
{
    FOR_EACH_ROW (const struct sampled_exchange, exchange, sampled_exchanges_table(rank)) {
        struct journal_account account;
        memcpy(&account, exchange->account, sizeof account);
        is_used[account.call_activity % ACTIVITIES] = true;
        for (size_t i = 0; i < ACCOUNT_ITEMS; i++)
            is_used[account.activities[i] % ACTIVITIES] = true;
    }
}

static void add_activity(const struct sealed_process *process, int64_t number,
                         union journal_activity activity, const int64_t *regions)
{
    enum doing doing = activity.node_and_doing % DOING_KINDS;
    int64_t node = sealed_row(process, activity.node_and_doing - doing);
    char *function = !activity.frame          ? NULL
                     : doing == DOING_PROGRAM ? name_sampled(process, activity.frame)
                                              : name_caller(process, activity.frame);
    if (!activity.frame || (function && *function))
        table_append(activities_table(process->rank->profile),
                     &(struct activity_row){number, node, node == NOT_KNOWN ? 0 : regions[node],
                                            parts[doing], function});
    free(function);
}

void activities_seal(const struct sealed_process *process)
{
    struct profile *rank = process->rank->profile;
    if (activities_table(rank)->count)
        return;
    bool is_used[ACTIVITIES] = {0};
    mark_used(rank, is_used);
    int64_t *regions = region_hashes(&rank->tree), next = 1;
    const struct journal_activities *record;
    for (uint32_t at = 0; (record = journal_next(process->journal, &at, RECORD_ACTIVITIES));) {
        if (record->first_number != next || next >= ACTIVITIES)
            break;
        for (size_t i = 0; i < ACTIVITIES_IN_RECORD; i++, next++)
            if (record->activities[i].word && is_used[next])
                add_activity(process, next, record->activities[i], regions);
    }
    free(regions);
}
