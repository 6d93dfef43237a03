/* Uses each argument as a metadata key and value, and as a region inside the one before. */
#include <jobprof.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        jobprof_set(argv[i], argv[i]);
        jobprof_begin(argv[i]);
    }
    for (int i = argc - 1; i > 0; i--)
        jobprof_end(argv[i]);
    return 0;
}
