/* The declarations of the tables that are no source's, and where every table lies in a profile. */
#include "model/profile.h"
#include "model/warnings.h"
#include "util/alloc.h"
#include "util/error.h"

#include <stdlib.h>

struct place {
    size_t offset;
    struct table_declaration declared;
};

#define AT(member) offsetof(struct profile, member)
/* clang-format off */
static const struct place own_tables[] = {
    {AT(launch), {"launch", &launch_schema, &launch_schema, TABLE_OF_STEP, true, APART,
                  .stays_as_read = true}},
    {AT(settings), {"settings", &setting_schema, &setting_schema, TABLE_OF_STEP, true, APART,
                    .stays_as_read = true}},
    {AT(tree), {"tree", &tree_schema, &merged_schema, TABLE_OF_STEP, true, APART,
                .is_pointed_to = true, .stays_as_read = true}},
    {AT(calls), {"calls", NULL, &merged_schema, TABLE_OF_STEP, true, APART}},
    {AT(merge), {"merge", NULL, &merge_schema, TABLE_OF_STEP, true, APART}},
    {AT(sizes), {"sizes", &size_schema, &size_schema, TABLE_OF_STEP, true,
                 .fold = table_add_counts}},
    {AT(metadata), {"metadata", &metadata_schema, &metadata_schema, TABLE_OF_STEP, true,
                    .fold = metadata_fold, .is_filtered_apart = true}},
    {AT(digest.overview), {"digest", NULL, &digest_schema, TABLE_OF_DIGEST, true}},
    {AT(digest.endings), {"digest_endings", NULL, &ending_schema, TABLE_OF_DIGEST}},
    {AT(digest.warnings), {"digest_warnings", NULL, &sentence_schema, TABLE_OF_DIGEST}},
    {AT(digest.findings), {"digest_findings", NULL, &finding_schema, TABLE_OF_DIGEST}},
    {AT(ranks), {"ranks", &rank_schema, &rank_schema, TABLE_OF_RANKS, true,
                 .is_filtered_apart = true}},
    {AT(warnings), {"warnings", &warning_schema, &warning_schema, TABLE_OF_RANKS, true,
                    .is_filtered_apart = true}},
    {AT(peers), {"peers", &peer_schema, &peer_schema, TABLE_IN_SHARES, true,
                 .fold = table_add_counts}},
    {AT(timeline), {"timeline", &timeline_schema, &timeline_schema, TABLE_IN_SHARES, true}},
    {AT(threads), {"threads", &thread_schema, &thread_schema, TABLE_IN_SHARES, true,
                   .is_filtered_apart = true}},
    {AT(communicators), {"communicators", &communicator_schema, &communicator_schema,
                         TABLE_IN_SHARES, true}},
    {AT(rank_trees), {"rank_trees", NULL, &rank_tree_schema, TABLE_IN_SHARES}},
};
/* clang-format on */

_Static_assert(LENGTH_OF(own_tables) + MOST_SOURCE_TABLES <= MOST_PROFILE_TABLES, "arrays fit");

static struct place places[MOST_PROFILE_TABLES];
static size_t place_count;

static void require(bool fits, const char *limit)
{
    if (!fits) {
        tell_user("the sources declare more tables than %s", limit);
        abort();
    }
}

/* Returns how many tables are of that class. */
static size_t place_class(enum table_class class)
{
    size_t first = place_count, slot = 0;
    for (size_t i = 0; i < LENGTH_OF(own_tables); i++)
        if (own_tables[i].declared.class == class)
            places[place_count++] = own_tables[i];
    for (size_t s = 0; s < source_count; s++) {
        for (size_t i = 0; i < all_sources[s]->table_count; i++, slot++) {
            require(slot < MOST_SOURCE_TABLES, "MOST_SOURCE_TABLES");
            if (all_sources[s]->tables[i].class == class)
                places[place_count++] = (struct place){AT(of_sources) + slot * sizeof(struct table),
                                                       all_sources[s]->tables[i]};
        }
    }
    return place_count - first;
}

__attribute__((constructor)) static void place_tables(void)
{
    for (int each = TABLE_OF_STEP; each < TABLE_IN_SHARES; each++)
        place_class(each);
    require(place_class(TABLE_IN_SHARES) <= MOST_SHARED_TABLES, "MOST_SHARED_TABLES");
}

static struct table *table_at(const struct profile *profile, size_t index)
{
    return (struct table *)((char *)profile + places[index].offset);
}

void profile_init(struct profile *profile, enum profile_level level)
{
    *profile = (struct profile){0};
    for (size_t i = 0; i < place_count; i++)
        table_at(profile, i)->schema =
            level == LEVEL_STEP ? places[i].declared.in_step : places[i].declared.in_rank;
}

bool profile_next_table(const struct profile *profile, struct profile_table *at)
{
    for (size_t i = at->declared ? at->index + 1 : 0; i < place_count; i++) {
        if (table_at(profile, i)->schema) {
            *at = (struct profile_table){&places[i].declared, table_at(profile, i), i};
            return true;
        }
    }
    return false;
}

struct table *same_table_in(const struct profile *profile, struct profile_table table)
{
    return table_at(profile, table.index);
}

size_t source_index(const struct source *source)
{
    size_t index = 0;
    while (all_sources[index] != source)
        index++;
    return index;
}

struct table *source_tables(const struct profile *profile, const struct source *source)
{
    const struct table *first = profile->of_sources;
    for (size_t i = 0; all_sources[i] != source; i++)
        first += all_sources[i]->table_count;
    return (struct table *)first;
}
