#include "store/file.h"

#include "store/dataset.h"
#include "store/file_ids.h"
#include "store/folder.h"
#include "util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const kind_names[] = {
    [FILE_RANK] = "rank", [FILE_NODE] = "node", [FILE_STEP] = "step", [FILE_JOB] = "job"};

struct store_writer {
    char *path, *temporary;
    hid_t file;
    int cause; /* the errno of the first failure, or 0 */
};

static hid_t file_access(void)
{
    static hid_t access = H5I_INVALID_HID;
    if (access < 0) {
        H5dont_atexit(); /* its clean-up crashes on a file whose closing failed */
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
        access = H5Pcreate(H5P_FILE_ACCESS);
        /* 1.10's format has checksums on all metadata, and every later HDF5 can write it. */
        H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
        /* Files never change once they have their names, and network file systems may not lock. */
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
        H5Pset_file_locking(access, false, true);
#else
        setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
#endif
    }
    return access;
}

void store_note_outcome(struct store_writer *writer, bool succeeded)
{
    if (!succeeded && !writer->cause)
        writer->cause = errno ? errno : EIO;
    errno = 0;
}

struct store_writer *store_create(const char *path, enum file_kind kind)
{
    struct store_writer *writer = xcalloc(1, sizeof *writer);
    hid_t access = file_access();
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

void store_add(struct store_writer *writer, const struct profile *profile)
{
    if (writer->cause)
        return;
    const struct rank_row *rank = profile->ranks.rows;
    char *name = profile->merge.schema ? xformat("step-%s", profile_launch(profile)->step_id)
                                       : xformat(RANK_GROUP, rank->rank);
    hid_t group = open_or_create_group(writer->file, name);
    struct profile_table tables[MOST_PROFILE_TABLES];
    for (size_t i = 0, count = profile_tables(profile, tables); i < count && !writer->cause; i++)
        if (tables[i].table->count || !tables[i].is_optional)
            store_note_outcome(writer, dataset_write(group, tables[i].name, tables[i].table) == 0);
    hid_release(group);
    free(name);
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

static int commit(struct store_writer *writer, struct names *displaced, struct error *error)
{
    if (writer->file >= 0)
        store_note_outcome(writer, H5Fclose(writer->file) >= 0);
    if (!writer->cause)
        store_note_outcome(writer, (displaced ? put_in_place(writer, displaced)
                                              : rename(writer->temporary, writer->path)) == 0);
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

int store_commit(struct store_writer *writer, struct error *error)
{
    return commit(writer, NULL, error);
}

void store_abandon(struct store_writer *writer)
{
    struct error ignored;
    writer->cause = ECANCELED;
    store_commit(writer, &ignored);
}

int store_write(const char *path, enum file_kind kind, const struct profile *profiles, size_t count,
                struct names *displaced, struct error *error)
{
    struct store_writer *writer = store_create(path, kind);
    for (size_t i = 0; i < count; i++)
        store_add(writer, &profiles[i]);
    return commit(writer, displaced, error);
}

enum store_status store_open(const char *path, hid_t *file, struct error *error)
{
    struct stat status;
    if (stat(path, &status) < 0 || access(path, R_OK) < 0) {
        enum store_status result = errno == ENOENT ? STORE_MISSING : STORE_REFUSED;
        error_set(error, "%s: %s", path, strerror(errno));
        return result;
    }
    if (!S_ISREG(status.st_mode)) {
        error_set(error, "%s: not a regular file", path);
        return STORE_REFUSED;
    }
    if ((*file = H5Fopen(path, H5F_ACC_RDONLY, file_access())) >= 0)
        return STORE_OK;
    error_set(error, "%s: %s", path,
              H5Fis_hdf5(path) > 0 ? "damaged or cut short" : "not an HDF5 file, so not a profile");
    return STORE_DAMAGED;
}

static enum store_status check_label(hid_t file, const char *path, enum profile_level level,
                                     struct error *error)
{
    char format[16], kind[16];
    int64_t version = 0;
    htri_t labelled = H5Aexists(file, "format");
    if (labelled < 0) {
        error_set(error, "%s: damaged: its attributes cannot be read", path);
        return STORE_DAMAGED;
    }
    if (!labelled || attribute_read_text(file, "format", format, sizeof format) < 0 ||
        strcmp(format, "jobprof") != 0 || attribute_read_integer(file, "version", &version) < 0)
        error_set(error, "%s: an HDF5 file, but not one of jobprof's", path);
    else if (version > FORMAT_VERSION)
        error_set(error,
                  "%s: has format version %" PRId64
                  ", and this jobprof reads up to %d; use a newer one",
                  path, version, FORMAT_VERSION);
    else if (attribute_read_text(file, "kind", kind, sizeof kind) < 0)
        error_set(error, "%s: does not say what kind of file it is", path);
    else if (level == LEVEL_STEP && strcmp(kind, "step") != 0 && strcmp(kind, "job") != 0)
        error_set(error, "%s: is a %s file, not a merged profile; name the job's folder", path,
                  kind);
    else if (level == LEVEL_RANK && strcmp(kind, "rank") != 0 && strcmp(kind, "node") != 0)
        error_set(error, "%s: is a %s file, not a rank's", path, kind);
    else
        return STORE_OK;
    return STORE_REFUSED;
}

struct reading {
    enum profile_level level;
    struct profile *profiles;
    size_t count;
    struct error fault;
};

static int read_tables(hid_t group, const char *name, struct profile *profile, struct error *error)
{
    struct profile_table tables[MOST_PROFILE_TABLES];
    for (size_t i = 0, count = profile_tables(profile, tables); i < count; i++)
        if ((!tables[i].is_optional || H5Lexists(group, tables[i].name, H5P_DEFAULT) != 0) &&
            dataset_read(group, tables[i].name, tables[i].table) < 0)
            return fail(error, "%s/%s cannot be read", name, tables[i].name);
    const char *fault = profile_fault(profile);
    return fault ? fail(error, "in %s, %s", name, fault) : 0;
}

static herr_t read_group(hid_t file, const char *name, const H5L_info_t *link, void *data)
{
    struct reading *reading = data;
    if (link->type != H5L_TYPE_HARD ||
        !text_starts_with(name, reading->level == LEVEL_STEP ? "step-" : "rank-"))
        return 0;
    reading->profiles =
        xreallocarray(reading->profiles, reading->count + 1, sizeof *reading->profiles);
    struct profile *profile = &reading->profiles[reading->count++];
    profile_init(profile, reading->level);
    hid_t group = H5Gopen2(file, name, H5P_DEFAULT);
    int result = read_tables(group, name, profile, &reading->fault);
    hid_release(group);
    return result;
}

enum store_status store_read(const char *path, enum profile_level level, struct profile **profiles,
                             size_t *count, struct error *error)
{
    struct reading reading = {.level = level, .fault = {"it holds no profile"}};
    hid_t file = H5I_INVALID_HID;
    enum store_status status = store_open(path, &file, error);
    if (status == STORE_OK)
        status = check_label(file, path, level, error);
    if (status == STORE_OK &&
        (H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, read_group, &reading) < 0 ||
         !reading.count)) {
        error_set(error, "%s: damaged: %s", path, reading.fault.text);
        status = STORE_DAMAGED;
        while (reading.count)
            profile_destroy(&reading.profiles[--reading.count]);
        free(reading.profiles);
        reading.profiles = NULL;
    }
    hid_release(file);
    *profiles = reading.profiles;
    *count = reading.count;
    return status;
}
