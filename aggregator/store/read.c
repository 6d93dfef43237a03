/* The reading half of store/file.h. */
#include "store/backing.h"
#include "store/batch.h"
#include "store/dataset.h"
#include "store/file.h"
#include "store/file_ids.h"
#include "store/open.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

struct reading {
    const char *path;
    enum profile_level level;
    bool only_digests;
    size_t steps_before;
    const char *const *only_tables; /* or NULL */
    const char *table_name; /* or NULL: a table beside the groups, to be read into `table` */
    struct table *table;
    bool has_batches;
    struct job found;
    struct error fault;
};

static enum store_status check_label(hid_t file, struct reading *reading, struct error *error)
{
    const char *path = reading->path;
    enum profile_level level = reading->level;
    char format[16], kind[16];
    int64_t version = 0;
    enum store_status status = STORE_REFUSED;
    bool is_labelled = attribute_read_text(file, "format", format, sizeof format) == 0;
    if (!is_labelled && H5Aexists(file, "format") < 0) {
        error_set(error, "%s: damaged: its attributes cannot be read", path);
        return STORE_DAMAGED;
    }
    if (!is_labelled || strcmp(format, "jobprof") != 0 ||
        attribute_read_integers(file, "version", &version, 1) < 0)
        error_set(error, "%s: an HDF5 file, but not one of jobprof's", path);
    else if (version > FORMAT_VERSION)
        error_set(error,
                  "%s: has format version %" PRId64
                  ", and this jobprof reads up to %d; use a newer one",
                  path, version, FORMAT_VERSION);
    else if (version < OLDEST_FORMAT_VERSION)
        error_set(error,
                  "%s: has format version %" PRId64 ", which no release of jobprof wrote; this one "
                  "reads %d to %d, so profile the job again",
                  path, version, OLDEST_FORMAT_VERSION, FORMAT_VERSION);
    else if (attribute_read_text(file, "kind", kind, sizeof kind) < 0)
        error_set(error, "%s: does not say what kind of file it is", path);
    else if (level == LEVEL_STEP && strcmp(kind, "step") != 0 && strcmp(kind, "job") != 0)
        error_set(error, "%s: is a %s file, not a merged profile; name the job's folder", path,
                  kind);
    else if (level == LEVEL_RANK && strcmp(kind, "rank") != 0 && strcmp(kind, "node") != 0)
        error_set(error, "%s: is a %s file, not a rank's", path, kind);
    else
        status = STORE_OK;
    /* In format 5, a node file has a group for each rank, as a rank file has. */
    reading->has_batches = status == STORE_OK && version > 5 && strcmp(kind, "node") == 0;
    return version > FORMAT_VERSION ? STORE_NEWER : status;
}

static bool has_current_digest(hid_t group)
{
    int64_t revision;
    return attribute_read_integers(group, DIGEST_ATTRIBUTE, &revision, 1) == 0 &&
           revision == DIGEST_REVISION;
}

/* Takes the tables that grow with the ranks. Returns the name of one that is damaged, or NULL. */
static const char *read_or_leave(const struct reading *reading, hid_t group, struct profile *step,
                                 const struct profile_table *tables, size_t count)
{
    struct dataset_reader *readers = xcalloc(count, sizeof *readers);
    const char *damaged = NULL;
    double bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const struct schema *schema = tables[i].table->schema;
        if (dataset_is_absent(group, tables[i].declared))
            readers[i].dataset = readers[i].type = H5I_INVALID_HID;
        else if (dataset_open(&readers[i], group, tables[i].declared->name, schema) < 0)
            damaged = tables[i].declared->name;
        bytes += (double)readers[i].rows * (double)schema->row_size;
    }
    bool is_one_of_many = reading->steps_before + reading->found.step_count > FEW_STEPS;
    if (!damaged && bytes > (is_one_of_many ? TINY_STEP_BYTES : SMALL_STEP_BYTES))
        step->backing = backing_create(reading->path, group);
    for (size_t i = 0; i < count; i++) {
        if (step->backing)
            tables[i].table->rows_in_file = readers[i].rows;
        else if (!damaged &&
                 dataset_read_rows(&readers[i], 0, readers[i].rows, tables[i].table) < 0)
            damaged = tables[i].declared->name;
        dataset_close(&readers[i]);
    }
    free(readers);
    return damaged;
}

/* Returns the name of a table that is damaged, or NULL. */
static const char *read_tables(const struct reading *reading, hid_t group, struct profile *profile)
{
    struct profile_table tables[MOST_PROFILE_TABLES];
    bool is_step = reading->level == LEVEL_STEP, has_digest = is_step && has_current_digest(group);
    bool stops_at_digest = has_digest && reading->only_digests;
    size_t count = 0;
    FOR_EACH_TABLE (at, profile) {
        bool is_wanted = at.declared->class == TABLE_OF_DIGEST
                             ? has_digest
                             : (!stops_at_digest || at.table == &profile->launch) &&
                                   table_is_asked_for(profile, at, reading->only_tables);
        if (is_wanted && is_step && at.declared->class >= TABLE_OF_RANKS)
            tables[count++] = at;
        else if (is_wanted && !dataset_is_absent(group, at.declared) &&
                 dataset_read(group, at.declared->name, at.table) < 0)
            return at.declared->name;
    }
    return count ? read_or_leave(reading, group, profile, tables, count) : NULL;
}

static const char *fault_of(const struct reading *reading, const struct profile *profile)
{
    if (reading->only_digests && step_digest(profile))
        return profile->launch.count == 1 ? NULL : "a table has the wrong number of rows";
    return profile_fault(profile);
}

static const char *read_profile(struct reading *reading, hid_t group)
{
    struct job *found = &reading->found;
    found->steps = xreallocarray(found->steps, found->step_count + 1, sizeof *found->steps);
    struct profile *profile = &found->steps[found->step_count++];
    profile_init(profile, reading->level);
    return read_tables(reading, group, profile);
}

static herr_t read_group(hid_t file, const char *name, const H5L_info_t *link, void *data)
{
    struct reading *reading = data;
    const char *prefix = reading->level == LEVEL_STEP ? "step-"
                         : reading->has_batches       ? BATCH_PREFIX
                                                      : "rank-";
    if (link->type != H5L_TYPE_HARD || !text_starts_with(name, prefix))
        return 0;
    size_t first = reading->found.step_count;
    hid_t group = H5Gopen2(file, name, H5P_DEFAULT);
    const char *damaged = reading->has_batches
                              ? batch_read(group, reading->only_tables, &reading->found)
                              : read_profile(reading, group);
    hid_release(group);
    if (damaged)
        return fail(&reading->fault, "%s/%s cannot be read", name, damaged);
    const char *fault = NULL;
    for (size_t i = first; !fault && i < reading->found.step_count; i++)
        fault = fault_of(reading, &reading->found.steps[i]);
    return fault ? fail(&reading->fault, "in %s, %s", name, fault) : 0;
}

static enum store_status read_file(struct reading reading, struct job *job, struct error *error)
{
    hid_t file = H5I_INVALID_HID;
    error_set(&reading.fault, "it holds no profile");
    enum store_status status = store_open(reading.path, reading.level == LEVEL_RANK, &file, error);
    if (status == STORE_OK)
        status = check_label(file, &reading, error);
    if (status == STORE_OK &&
        (H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, read_group, &reading) < 0 ||
         !reading.found.step_count ||
         (reading.table && dataset_read(file, reading.table_name, reading.table) < 0))) {
        error_set(error, "%s: damaged: %s", reading.path, reading.fault.text);
        status = STORE_DAMAGED;
        job_destroy(&reading.found);
    }
    hid_release(file);
    *job = reading.found;
    return status;
}

enum store_status store_read(const char *path, enum profile_level level, struct profile **profiles,
                             size_t *count, struct error *error)
{
    struct job job;
    enum store_status status = read_file((struct reading){path, level}, &job, error);
    *profiles = job.steps;
    *count = job.step_count;
    return status;
}

enum store_status store_read_ranks(const char *path, const char *const *tables, struct job *ranks,
                                   struct error *error)
{
    return read_file((struct reading){path, LEVEL_RANK, .only_tables = tables}, ranks, error);
}

void store_read_with_table(const char *path, const char *const *tables, struct job *ranks,
                           const char *name, struct table *table)
{
    read_file((struct reading){path, LEVEL_RANK, .only_tables = tables, .table_name = name,
                               .table = table},
              ranks, &(struct error){{0}});
}

enum store_status store_read_steps(const char *path, size_t steps_before, struct job *job,
                                   struct error *error)
{
    return read_file((struct reading){path, LEVEL_STEP, .steps_before = steps_before}, job, error);
}

enum store_status store_read_digests(const char *path, struct job *job, struct error *error)
{
    return read_file((struct reading){path, LEVEL_STEP, .only_digests = true}, job, error);
}
