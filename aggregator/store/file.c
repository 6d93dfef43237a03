#include "store/file.h"

#include "store/backing.h"
#include "store/batch.h"
#include "store/dataset.h"
#include "store/file_ids.h"
#include "store/folder.h"
#include "store/open.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const kind_names[] = {
    [FILE_RANK] = "rank", [FILE_NODE] = "node", [FILE_STEP] = "step", [FILE_JOB] = "job"};

struct store_writer {
    char *path, *temporary;
    enum file_kind kind;
    hid_t file;
    int cause;           /* the errno of the first failure, or 0 */
    struct batch *batch; /* a node's ranks that are not written yet, or NULL */
    size_t batches;
    struct copy_target copy_target;
};

void store_note_outcome(struct store_writer *writer, bool succeeded)
{
    if (!succeeded && !writer->cause)
        writer->cause = errno ? errno : EIO;
    errno = 0;
}

struct store_writer *store_create(const char *path, enum file_kind kind)
{
    struct store_writer *writer = xcalloc(1, sizeof *writer);
    hid_t access = store_file_access();
    writer->kind = kind;
    writer->path = xstrdup(path);
    writer->temporary = path_temporary(path);
    errno = 0;
    writer->file = H5Fcreate(writer->temporary, H5F_ACC_EXCL, H5P_DEFAULT, access);
    store_note_outcome(
        writer, writer->file >= 0 && attribute_write_text(writer->file, "format", "jobprof") == 0 &&
                    attribute_write_integer(writer->file, "version", FORMAT_VERSION) == 0 &&
                    attribute_write_text(writer->file, "kind", kind_names[kind]) == 0);
    return writer;
}

void store_copy_with(struct store_writer *writer, byte_copier *copier, const void *context)
{
    writer->copy_target = (struct copy_target){writer->temporary, copier, context};
}

static hid_t open_or_create_group(hid_t file, const char *name)
{
    return H5Lexists(file, name, H5P_DEFAULT) > 0
               ? H5Gopen2(file, name, H5P_DEFAULT)
               : H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
}

hid_t store_rank_group(struct store_writer *writer, int64_t rank)
{
    char *name = xformat(RANK_GROUP, rank);
    hid_t group = writer->cause ? H5I_INVALID_HID : open_or_create_group(writer->file, name);
    free(name);
    return group;
}

static int add_table(const struct store_writer *writer, hid_t group, const struct profile *profile,
                     const struct profile_table *table)
{
    if (table->table->rows_in_file)
        return backing_copy(profile->backing, table->declared->name, &writer->copy_target, group);
    if (!table->table->count &&
        (!table->declared->is_required || table->declared->class == TABLE_OF_DIGEST))
        return 0;
    if (table->declared->class == TABLE_IN_SHARES && profile_is_step(profile))
        return dataset_write_as_shares(group, table->declared->name, table->table);
    return dataset_write(group, table->declared->name, table->table);
}

hid_t store_add_up_to(struct store_writer *writer, const struct profile *profile,
                      enum table_class last)
{
    if (writer->cause)
        return H5I_INVALID_HID;
    char *name = profile_is_step(profile) ? xformat("step-%s", profile_launch(profile)->step_id)
                                          : xformat(RANK_GROUP, row_rank(profile->ranks.rows));
    hid_t group = open_or_create_group(writer->file, name);
    free(name);
    if (step_digest(profile))
        store_note_outcome(writer,
                           attribute_write_integer(group, DIGEST_ATTRIBUTE, DIGEST_REVISION) == 0);
    FOR_EACH_TABLE (at, profile)
        if (at.declared->class <= last && !writer->cause)
            store_note_outcome(writer, add_table(writer, group, profile, &at) >= 0);
    return group;
}

static void write_batch(struct store_writer *writer)
{
    if (writer->batch && !writer->cause) {
        char *name = xformat(BATCH_PREFIX "%zu", writer->batches++);
        hid_t group = open_or_create_group(writer->file, name);
        store_note_outcome(writer, batch_write(writer->batch, group) == 0);
        hid_release(group);
        free(name);
    }
    batch_destroy(writer->batch);
    writer->batch = NULL;
}

void store_add(struct store_writer *writer, const struct profile *profile)
{
    if (writer->kind != FILE_NODE) {
        hid_release(store_add_up_to(writer, profile, TABLE_IN_SHARES));
        return;
    }
    while (!writer->batch || !batch_add(writer->batch, profile)) {
        write_batch(writer);
        writer->batch = batch_create();
    }
}

void store_add_table(struct store_writer *writer, const char *name, const struct table *table)
{
    if (!writer->cause)
        store_note_outcome(writer, dataset_write(writer->file, name, table) == 0);
}

/* A link fails where a rename would overwrite, on network file systems too. */
static int put_in_place(const struct store_writer *writer, struct names *displaced)
{
    while (link(writer->temporary, writer->path) < 0) {
        bool has_links = errno == EEXIST;
        char *aside = displaced_file_path(writer->path);
        if (is_folder(writer->path))
            errno = EISDIR;
        else if (rename(writer->path, aside) == 0)
            names_add(displaced, xstrdup(aside));
        bool is_free = errno == ENOENT || names_contain(displaced, aside);
        free(aside);
        if (!is_free)
            return -1;
        if (!has_links)
            return rename(writer->temporary, writer->path);
    }
    unlink(writer->temporary);
    return 0;
}

static void close_file(struct store_writer *writer)
{
    write_batch(writer);
    if (writer->file >= 0)
        store_note_outcome(writer, H5Fclose(writer->file) >= 0);
}

static int conclude(struct store_writer *writer, struct error *error)
{
    int result = 0;
    if (writer->cause) {
        result = fail(error, "cannot write %s: %s", writer->path, strerror(writer->cause));
        unlink(writer->temporary);
    }
    free(writer->path);
    free(writer->temporary);
    free(writer);
    return result;
}

int store_commit_displacing(struct store_writer *writer, struct names *displaced,
                            struct stat *written, struct error *error)
{
    close_file(writer);
    if (written)
        stat(writer->temporary, written);
    if (!writer->cause)
        store_note_outcome(writer, (displaced ? put_in_place(writer, displaced)
                                              : rename(writer->temporary, writer->path)) == 0);
    return conclude(writer, error);
}

int store_close_hidden(struct store_writer *writer, char *hidden_path, size_t size,
                       struct error *error)
{
    close_file(writer);
    char *absolute = path_absolute(writer->temporary);
    errno = ENAMETOOLONG;
    store_note_outcome(writer, (size_t)snprintf(hidden_path, size, "%s", absolute) < size);
    free(absolute);
    return conclude(writer, error);
}

int store_commit(struct store_writer *writer, struct error *error)
{
    return store_commit_displacing(writer, NULL, NULL, error);
}

void store_abandon(struct store_writer *writer)
{
    struct error ignored;
    writer->cause = ECANCELED;
    store_commit(writer, &ignored);
}
