/* A preloaded library that reads its settings before main, as most tools do. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void show(void)
{
    const char *value = getenv("SHOW");
    if (value)
        puts(value);
}
