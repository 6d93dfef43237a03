/* Another preloaded tool that stands in front of exec. */
#include <dlfcn.h>
#include <stdio.h>

int execv(const char *path, char *const arguments[])
{
    dprintf(1, "the tool saw %s\n", path);
    return ((__typeof__(&execv))dlsym(RTLD_NEXT, "execv"))(path, arguments);
}
