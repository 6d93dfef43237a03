/* Many jobs for `jobprof site`, and the bare loop that it is measured against.
 *
 * usage: site_jobs make DIR JOBS PATTERN...   copies of those profile.h5, each with ids of its own
 *        site_jobs read DIR JOBS              opens each, and reads its launch and digest as stored
 */
#include <hdf5.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    FOLDERS = 100,
    FIRST_ID = 1000000, /* a pattern's ids have room for seven digits */
};

static char bytes[1 << 20];

static bool copy(const char *from, const char *to)
{
    FILE *in = fopen(from, "rb");
    size_t size = in ? fread(bytes, 1, sizeof bytes, in) : 0;
    if (!in || fclose(in) != 0 || size == sizeof bytes)
        return false;
    FILE *out = fopen(to, "wb");
    return out && (fwrite(bytes, 1, size, out) == size) & (fclose(out) == 0);
}

static bool set_ids(const char *path, long id)
{
    char text[2][24] = {{0}};
    snprintf(text[0], sizeof *text, "%ld", id);
    snprintf(text[1], sizeof *text, "%ld", id);
    hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t launch = H5Dopen2(file, "step-0/launch", H5P_DEFAULT);
    hid_t name = H5Tcopy(H5T_C_S1), row = H5Tcreate(H5T_COMPOUND, sizeof text);
    H5Tset_size(name, sizeof *text);
    H5Tset_cset(name, H5T_CSET_UTF8);
    H5Tinsert(row, "launch_id", 0, name);
    H5Tinsert(row, "job_id", sizeof *text, name);
    bool is_set = H5Dwrite(launch, row, H5S_ALL, H5S_ALL, H5P_DEFAULT, text) >= 0;
    H5Tclose(row);
    H5Tclose(name);
    H5Dclose(launch);
    return H5Fclose(file) >= 0 && is_set;
}

static bool read_table(hid_t file, const char *name)
{
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT), type = H5Dget_type(dataset);
    bool is_read = H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes) >= 0;
    H5Tclose(type);
    H5Dclose(dataset);
    return is_read;
}

static bool read_job(const char *path)
{
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    bool is_read = read_table(file, "step-0/launch") && read_table(file, "step-0/digest");
    return H5Fclose(file) >= 0 && is_read;
}

int main(int argc, char **argv)
{
    bool makes = argc > 4 && strcmp(argv[1], "make") == 0;
    if (!makes && (argc != 4 || strcmp(argv[1], "read") != 0))
        return 2;
    for (long job = 0, jobs = strtol(argv[3], NULL, 10); job < jobs; job++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%ld", argv[2], job % FOLDERS);
        if (makes)
            mkdir(path, 0777);
        snprintf(path, sizeof path, "%s/%ld/%ld", argv[2], job % FOLDERS, job);
        if (makes)
            mkdir(path, 0777);
        snprintf(path, sizeof path, "%s/%ld/%ld/profile.h5", argv[2], job % FOLDERS, job);
        if (makes ? !copy(argv[4 + job % (argc - 4)], path) || !set_ids(path, FIRST_ID + job)
                  : !read_job(path))
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
