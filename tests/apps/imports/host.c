/* Loads each library that it is given, and prints what dlerror says of those that fail. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (!dlopen(argv[i], RTLD_NOW))
            printf("failed: %s\n", dlerror());
    return 0;
}
