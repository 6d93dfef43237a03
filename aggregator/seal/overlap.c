#include "seal/overlap.h"

#include <math.h>
#include <string.h>

struct span {
    const char *launch_id; /* points into the roster */
    double start_ns, end_ns, ranks;
};

struct table overlap_find_spans(const struct table *roster, const struct manifest *manifest)
{
    static const struct schema schema = {.row_size = sizeof(struct span)};
    struct table spans = {.schema = &schema};
    struct span *span = NULL;
    FOR_EACH_ROW (const struct roster_entry, entry, roster) {
        if (strcmp(entry->launch_id, manifest->launch_id) == 0)
            continue;
        if (!span || strcmp(span->launch_id, entry->launch_id) != 0)
            span = table_append(
                &spans, &(struct span){entry->launch_id, (double)entry->launch_start_ns, 0, 1});
        else
            span->ranks += entry->rank != entry[-1].rank;
        span->end_ns = fmax(span->end_ns, (double)entry->end_ns);
    }
    return spans;
}

static int64_t part_of(int64_t whole, double share)
{
    return whole > 0 ? llround(fmax((double)whole * share, 1)) : whole;
}

struct allocation overlap_share(const struct table *spans, const char *launch_id,
                                struct allocation whole)
{
    const struct span *own = NULL;
    FOR_EACH_ROW (const struct span, span, spans)
        if (strcmp(span->launch_id, launch_id) == 0)
            own = span;
    if (!own || own->end_ns <= own->start_ns)
        return whole;
    double all_rank_ns = 0;
    FOR_EACH_ROW (const struct span, span, spans) {
        double both_ns = fmin(span->end_ns, own->end_ns) - fmax(span->start_ns, own->start_ns);
        all_rank_ns += span->ranks * fmax(both_ns, 0);
    }
    double share = own->ranks * (own->end_ns - own->start_ns) / all_rank_ns;
    whole.cpus = part_of(whole.cpus, share);
    whole.cores = part_of(whole.cores, share);
    return whole;
}
