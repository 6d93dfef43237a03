/* Writes a file with whichever HDF5 it was built for, which checks its own version as it starts. */
#include <hdf5.h>
#include <jobprof.h>
#include <stdio.h>

int main(void)
{
    unsigned major, minor, release;
    jobprof_begin("write");
    H5get_libversion(&major, &minor, &release);
    printf("%u.%u.%u\n", major, minor, release);
    hid_t file = H5Fcreate("own.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    int failed = file < 0 || H5Fclose(file) < 0;
    jobprof_end("write");
    return failed;
}
