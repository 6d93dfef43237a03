#include "store/open.h"

#include "store/byte_copy.h"
#include "util/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* A larger file has traces, or tables that are worth a read each. */
    MOST_BYTES_READ_WHOLE = 512 << 10,
    MOST_OPENINGS = 32,
};

hid_t store_file_access(void)
{
    static hid_t access = H5I_INVALID_HID;
    if (access < 0) {
        H5dont_atexit(); /* its clean-up crashes on a file whose closing failed */
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
        access = H5Pcreate(H5P_FILE_ACCESS);
        /* 1.10's format has checksums on all metadata, and every later HDF5 can write it. */
        H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
        /* A file system can share the blocks of two files only where they line up. */
        H5Pset_alignment(access, COPY_BLOCK_BYTES, 4096);
        /* Files never change once they have their names, and network file systems may not lock. */
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
        H5Pset_file_locking(access, false, true);
#else
        setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
#endif
    }
    return access;
}

/* One read of a whole file is far quicker on a network than HDF5's dozens of small ones. */
static hid_t whole_file_access(void)
{
    static hid_t access = H5I_INVALID_HID;
    if (access < 0) {
        access = H5Pcopy(store_file_access());
        H5Pset_fapl_core(access, MOST_BYTES_READ_WHOLE, false);
        /* Nothing is read twice, and a small cache keeps reusing the same memory. */
        H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
        H5Pget_mdc_config(access, &cache);
        cache.initial_size = cache.min_size = cache.max_size = 64 << 10;
        H5Pset_mdc_config(access, &cache);
    }
    return access;
}

static enum store_status open_once(const char *path, bool needs_all, hid_t *file,
                                   struct stat *status, struct error *error)
{
    if (stat(path, status) < 0 || access(path, R_OK) < 0) {
        enum store_status result = errno == ENOENT ? STORE_MISSING : STORE_REFUSED;
        error_set(error, "%s: %s", path, strerror(errno));
        return result;
    }
    if (!S_ISREG(status->st_mode)) {
        error_set(error, "%s: not a regular file", path);
        return STORE_REFUSED;
    }
    bool is_read_whole = needs_all && status->st_size <= MOST_BYTES_READ_WHOLE;
    hid_t properties = is_read_whole ? whole_file_access() : store_file_access();
    errno = 0;
    if ((*file = H5Fopen(path, H5F_ACC_RDONLY, properties)) >= 0)
        return STORE_OK;
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) {
        error_set(error, "%s: %s", path, strerror(errno));
        return STORE_REFUSED;
    }
    error_set(error, "%s: %s", path,
              H5Fis_hdf5(path) > 0 ? "damaged or cut short" : "not an HDF5 file, so not a profile");
    return STORE_DAMAGED;
}

/* A job that shares the folder may move the file aside just as it is opened, which is no damage. */
enum store_status store_open(const char *path, bool needs_all, hid_t *file, struct error *error)
{
    for (int tries = 1;; tries++) {
        struct stat status;
        enum store_status result = open_once(path, needs_all, file, &status, error);
        if (result != STORE_DAMAGED || tries == MOST_OPENINGS || file_is_still(path, &status))
            return result;
    }
}
