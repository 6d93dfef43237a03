#include "analysis/usage.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

char *usage_executable(const struct profile *step)
{
    const char *command = profile_launch(step)->command;
    char *word = xstrndup(command, strcspn(command, " ")), *name = xstrdup(basename(word));
    free(word);
    return name;
}

int64_t usage_cores(const struct profile *step)
{
    return profile_launch(step)->ranks;
}
