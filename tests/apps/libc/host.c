/* host LIBRARY...: loads each with all its symbols, and calls its run_plugin if it has one. */
#include <dlfcn.h>
#include <jobprof.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    jobprof_begin("host");
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        if (!library)
            return puts(dlerror()), 1;
        void (*run)(void) = (void (*)(void))dlsym(library, "run_plugin");
        if (run)
            run();
    }
    jobprof_end("host");
    return 0;
}
