#include "options.h"

#include "protocol.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct plugin_options plugin_options;

static const char *value_of(const char *argument, const char *prefix)
{
    return strncmp(argument, prefix, strlen(prefix)) == 0 ? argument + strlen(prefix) : NULL;
}

bool options_take(struct plugin_options *options, const char *argument)
{
    const char *site = value_of(argument, "site="), *deadline = value_of(argument, "deadline=");
    long seconds = deadline ? strtol(deadline, NULL, 10) : 0;
    if (site && *site == '/') {
        free(options->site);
        options->site = strdup(site);
    } else if (seconds > 0 && seconds <= DEADLINE_SECONDS) {
        options->deadline_s = (int)seconds;
    } else if (strcmp(argument, "rewrite=no") == 0) {
        options->keeps_arguments = true;
    } else {
        return false;
    }
    return true;
}

bool site_is_switched_off(const char *site)
{
    char path[PATH_MAX];
    if (!site)
        return false;
    snprintf(path, sizeof path, "%s" KILL_SWITCH_SUFFIX, site);
    return access(path, F_OK) == 0;
}
