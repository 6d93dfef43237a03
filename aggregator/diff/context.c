#include "diff/context.h"

#include "config/features.h"
#include "config/settings.h"
#include "model/gaps.h"
#include "sources/gpu/digest.h"
#include "sources/samples/summary.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ROW struct difference_row
static const struct column columns[] = {TEXT_COLUMN(ROW, what), TEXT_COLUMN(ROW, a),
                                        TEXT_COLUMN(ROW, b)};
static const struct schema schema = SCHEMA_OF(ROW, columns);

static void compare_texts(struct table *found, const char *prefix, const char *what, const char *a,
                          const char *b)
{
    if (strcmp(a, b) == 0)
        return;
    char *name = xformat("%s%s", prefix, what);
    table_append(found, &(struct difference_row){name, a, b});
    free(name);
}

static void compare_counts(struct table *found, const char *what, int64_t a, int64_t b)
{
    char *first = xformat("%" PRId64, a), *second = xformat("%" PRId64, b);
    compare_texts(found, "", what, first, second);
    free(first);
    free(second);
}

/* The rest only say where files go, or show up as features and metadata. */
static bool bears_on_figures(enum key_id key)
{
    return key != KEY_PRESET && key != KEY_PROFILE && key != KEY_OUTPUT && key != KEY_SUMMARY &&
           key != KEY_RANK_FILE_LIMIT && key != KEY_KEEP_RANK_FILES;
}

static const struct metadata_row *find_key(const struct table *metadata, const char *key)
{
    FOR_EACH_ROW (const struct metadata_row, row, metadata)
        if (strcmp(row->key, key) == 0)
            return row;
    return NULL;
}

static void compare_metadata(struct table *found, const struct table *a, const struct table *b)
{
    FOR_EACH_ROW (const struct metadata_row, row, a) {
        const struct metadata_row *other = find_key(b, row->key);
        compare_texts(found, "metadata.", row->key, row->value, other ? other->value : "");
    }
    FOR_EACH_ROW (const struct metadata_row, row, b)
        if (!find_key(a, row->key))
            compare_texts(found, "metadata.", row->key, "", row->value);
}

struct table step_differences(const struct profile *const steps[SIDES])
{
    struct table found = {.schema = &schema};
    const struct profile *a = steps[SIDE_A], *b = steps[SIDE_B];
    const struct launch_row *launch_a = profile_launch(a), *launch_b = profile_launch(b);
    const struct digest_row *digest_a = step_digest(a), *digest_b = step_digest(b);
    compare_texts(&found, "", "command", launch_a->command, launch_b->command);
    compare_counts(&found, "ranks", launch_a->ranks, launch_b->ranks);
    compare_counts(&found, "nodes", digest_a->nodes, digest_b->nodes);
    if (digest_a->cores != launch_a->ranks || digest_b->cores != launch_b->ranks)
        compare_counts(&found, "cores", digest_a->cores, digest_b->cores);
    if (step_measured(a, KIND_KERNEL) && step_measured(b, KIND_KERNEL))
        compare_counts(&found, "gpus", gpu_digest(a)->used, gpu_digest(b)->used);
    compare_texts(&found, "", "features", launch_a->features, launch_b->features);
    if (*digest_a->mpi_library && *digest_b->mpi_library)
        compare_texts(&found, "", "mpi_library", digest_a->mpi_library, digest_b->mpi_library);
    for (enum key_id key = 0; key < KEY_METADATA; key++)
        if (bears_on_figures(key))
            compare_texts(&found, "settings.", keys[key].name, settings_text(&a->settings, key),
                          settings_text(&b->settings, key));
    compare_metadata(&found, &a->metadata, &b->metadata);
    return found;
}

char *step_failure(const struct profile *step)
{
    const struct digest_row *digest = step_digest(step);
    int64_t launched = profile_launch(step)->ranks;
    /* A program that gives up in good order is complete, and quick. */
    FOR_EACH_ROW (const struct ending_row, ending, &step->digest.endings)
        if (ending->is_failure)
            return xformat("%s: %s", ending->ranks, ending->how);
    if (digest->ranks < launched)
        return xformat("it lacks %" PRId64 " of its %" PRId64 " ranks", launched - digest->ranks,
                       launched);
    if (!digest->complete)
        return xstrdup("it is incomplete");
    if (digest->endings > (int64_t)step->digest.endings.count)
        return xstrdup("its ranks ended in too many places to tell how");
    return NULL;
}

static unsigned feature_of(enum tree_kind kind)
{
    return kind == KIND_REGION                     ? FEATURE_REGIONS
           : kind == KIND_FUNCTION                 ? FEATURE_SAMPLE
           : kind == KIND_MPI || kind == KIND_PMIX ? FEATURE_MPI
                                                   : FEATURE_GPU;
}

bool step_measured(const struct profile *step, enum tree_kind kind)
{
    if (kind == KIND_FUNCTION)
        return samples_digest(step)->ranks > 0;
    bool was_instrumented = step->tree.count || step_digest(step)->measured_mpi;
    return was_instrumented && (features_added(profile_launch(step)->features) & feature_of(kind));
}

const char *step_loss(const struct profile *step, enum tree_kind kind)
{
    FOR_EACH_ROW (const struct sentence_row, warning, &step->digest.warnings)
        if (gap_spoils(warning->code) & feature_of(kind))
            return warning->text;
    return step_digest(step)->warnings > (int64_t)step->digest.warnings.count
               ? "it has too many warnings to tell"
               : NULL;
}

const char *differing_filter(const struct profile *const steps[SIDES], enum tree_kind kind)
{
    static const struct {
        enum key_id key;
        enum tree_kind kind;
    } filters[] = {{KEY_REGIONS_INCLUDE, KIND_REGION},
                   {KEY_REGIONS_EXCLUDE, KIND_REGION},
                   {KEY_MPI_INCLUDE, KIND_MPI},
                   {KEY_MPI_EXCLUDE, KIND_MPI}};
    for (size_t i = 0; i < LENGTH_OF(filters); i++)
        if (filters[i].kind == kind &&
            strcmp(settings_text(&steps[SIDE_A]->settings, filters[i].key),
                   settings_text(&steps[SIDE_B]->settings, filters[i].key)) != 0)
            return keys[filters[i].key].name;
    return NULL;
}
