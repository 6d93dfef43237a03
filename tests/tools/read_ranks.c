/* The bare loop that a merge is measured against: it opens a step's rank files with HDF5, reads
 * every dataset as it is stored, and does nothing with the bytes.
 *
 * usage: read_ranks STEP_FOLDER RANKS */
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>

static herr_t read_dataset(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)link, (void)context;
    static char rows[1 << 20];
    hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    size_t size = (size_t)H5Sget_simple_extent_npoints(space) * H5Tget_size(type);
    herr_t result =
        size > sizeof rows ? -1 : H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, rows);
    H5Sclose(space);
    H5Tclose(type);
    H5Dclose(dataset);
    return result;
}

int main(int argc, char **argv)
{
    for (long rank = 0, ranks = argc == 3 ? strtol(argv[2], NULL, 10) : 0; rank < ranks; rank++) {
        char path[4096], name[32];
        snprintf(name, sizeof name, "rank-%ld", rank);
        snprintf(path, sizeof path, "%s/%s.h5", argv[1], name);
        hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
        hid_t group = H5Gopen2(file, name, H5P_DEFAULT);
        if (H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, read_dataset, NULL) < 0)
            return EXIT_FAILURE;
        H5Gclose(group);
        H5Fclose(file);
    }
    return argc == 3 ? EXIT_SUCCESS : 2;
}
