/* launcher PROGRAM ARGUMENT...: linked statically, it passes on LD_PRELOAD with no check. */
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc > 1)
        execv(argv[1], argv + 1);
    return 127;
}
