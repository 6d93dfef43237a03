#include "store/backing.h"

#include "store/dataset.h"
#include "store/open.h"
#include "util/files.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

struct stored_step {
    struct backing backing;
    hid_t group;
    /* Once it has let go of its file: what to open again, and which file that must be. */
    char *group_name;
    struct stat file;
    bool is_temporary;
};

/* The step and the table that were read last stay open, as a search reads row by row. No others do,
 * since each takes up to a megabyte. */
static struct {
    struct stored_step *step;
    char *name; /* of the table, or NULL */
    const struct schema *schema;
    struct dataset_reader reader;
} latest;

static void close_table(void)
{
    if (latest.name)
        dataset_close(&latest.reader);
    free(latest.name);
    latest.name = NULL;
}

static void close_latest(void)
{
    close_table();
    if (latest.step && latest.step->group_name) {
        hid_release(latest.step->group);
        latest.step->group = H5I_INVALID_HID;
    }
    latest.step = NULL;
}

/* Returns the descriptor that HDF5 has for the object's file, or -1. */
static int identify_file(hid_t object, struct stat *status)
{
    hid_t file = H5Iget_file_id(object);
    void *fd = NULL;
    bool is_known =
        H5Fget_vfd_handle(file, H5P_DEFAULT, &fd) >= 0 && fstat(*(int *)fd, status) == 0;
    hid_release(file);
    return is_known ? *(int *)fd : -1;
}

/* The number of a removed file is soon used again. */
static void open_again(struct stored_step *step)
{
    hid_t file = H5I_INVALID_HID;
    struct stat now;
    if (store_open(step->backing.path, false, &file, &(struct error){{0}}) == STORE_OK &&
        identify_file(file, &now) >= 0 && file_is_same(&now, &step->file))
        step->group = H5Gopen2(file, step->group_name, H5P_DEFAULT);
    hid_release(file);
    if (step->group < 0)
        step->backing.state = BACKING_GONE;
}

static bool make_latest(struct stored_step *step)
{
    if (latest.step != step) {
        close_latest();
        latest.step = step;
        if (step->group < 0)
            open_again(step);
    }
    return step->group >= 0;
}

static int read_rows(struct backing *backing, const char *name, size_t first, size_t count,
                     struct table *rows)
{
    struct stored_step *step = (struct stored_step *)backing;
    if (!make_latest(step))
        return -1;
    if (!latest.name || strcmp(latest.name, name) != 0 || latest.schema != rows->schema) {
        close_table();
        latest.name = xstrdup(name);
        latest.schema = rows->schema;
        if (dataset_open(&latest.reader, step->group, name, rows->schema) < 0) {
            close_table();
            return -1;
        }
    }
    return dataset_read_rows(&latest.reader, first, count, rows);
}

struct copying {
    const char *from;
    const struct copy_target *target;
};

static bool set_path(char to[PATH_MAX], const char *path)
{
    char *absolute = path_absolute(path);
    bool fits = snprintf(to, PATH_MAX, "%s", absolute) < PATH_MAX;
    free(absolute);
    return fits;
}

/* Only rows that lie in one piece have an offset. Their checksums do not depend on it. */
static bool copy_bytes(hid_t from, hid_t to, void *context)
{
    const struct copying *copying = context;
    const struct copy_target *target = copying->target;
    struct byte_copy copy = {.from_offset = H5Dget_offset(from),
                             .to_offset = H5Dget_offset(to),
                             .size = H5Dget_storage_size(to)};
    return target->copier && copy.size >= COPY_BLOCK_BYTES && copy.from_offset != HADDR_UNDEF &&
           copy.to_offset != HADDR_UNDEF && copy.size == H5Dget_storage_size(from) &&
           (copy.from_fd = identify_file(from, &copy.from_file)) >= 0 &&
           set_path(copy.from, copying->from) && set_path(copy.to, target->path) &&
           target->copier(&copy, target->context);
}

int backing_copy(struct backing *backing, const char *name, const struct copy_target *target,
                 hid_t to_group)
{
    struct stored_step *step = (struct stored_step *)backing;
    if (!make_latest(step)) {
        errno = ESTALE;
        return -1;
    }
    bool is_damaged = false;
    int result = dataset_copy(step->group, to_group, name, copy_bytes,
                              &(struct copying){backing->path, target}, &is_damaged);
    if (is_damaged)
        backing->state = BACKING_DAMAGED;
    return result;
}

static void release(struct backing *backing)
{
    struct stored_step *step = (struct stored_step *)backing;
    if (latest.step == step)
        close_latest();
    hid_release(step->group);
    if (step->is_temporary)
        unlink(backing->path);
    free((char *)backing->path);
    free(step->group_name);
    free(step);
}

struct backing *backing_create(const char *path, hid_t group)
{
    /* Steps that were merged into files without names cannot let go of them. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < files.rlim_max)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    struct stored_step *step = xcalloc(1, sizeof *step);
    *step = (struct stored_step){{xstrdup(path), read_rows, release}, group};
    H5Iinc_ref(group);
    return &step->backing;
}

void backing_name_file(struct profile *profile, const char *path, bool is_temporary)
{
    struct stored_step *step = (struct stored_step *)profile->backing;
    if (step) {
        free((char *)step->backing.path);
        step->backing.path = xstrdup(path);
        step->is_temporary = is_temporary;
    } else if (is_temporary) {
        unlink(path);
    }
}

void backing_let_go(struct profile *profile, const char *path)
{
    struct stored_step *step = (struct stored_step *)profile->backing;
    char name[PATH_MAX];
    if (!step || step->group_name || identify_file(step->group, &step->file) < 0 ||
        H5Iget_name(step->group, name, sizeof name) <= 0)
        return;
    close_latest();
    step->group_name = xstrdup(name);
    backing_name_file(profile, path, false);
    hid_release(step->group);
    step->group = H5I_INVALID_HID;
}
