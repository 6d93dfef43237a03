/* Loads each library that its arguments name, and uses all of them at once through dlsym.
 * Then unloads them, and does it all again. */
#include "roctx.h"

#include <dlfcn.h>
#include <stdio.h>

#define FIND(library, function) ((__typeof__(function) *)dlsym(library, #function))
#pragma weak roctxRangePushA

enum {
    MOST_LIBRARIES = 8
};

static void use(char **paths, int count)
{
    void *libraries[MOST_LIBRARIES];
    uint64_t ids[MOST_LIBRARIES];
    for (int i = 0; i < count; i++) {
        char name[] = {(char)('a' + i), '\0'};
        libraries[i] = dlopen(paths[i], RTLD_NOW | RTLD_LOCAL);
        FIND(libraries[i], roctxRangePushA)("pushed");
        FIND(libraries[i], roctxRangePop)();
        ids[i] = FIND(libraries[i], roctxRangeStartA)(name);
        printf("can mark: %d\n", FIND(libraries[i], roctxMarkA) != NULL);
    }
    for (int i = count; i--;) {
        FIND(libraries[i], roctxRangeStop)(ids[i]);
        dlclose(libraries[i]);
    }
}

int main(int argc, char **argv)
{
    printf("linked: %d\n", roctxRangePushA != NULL);
    for (int round = 0; round < 2 && argc <= MOST_LIBRARIES; round++)
        use(argv + 1, argc - 1);
    return 0;
}
