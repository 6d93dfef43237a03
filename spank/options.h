/* The arguments on the plugin's line in plugstack.conf. `jobprof` reads that line with this too. */
#ifndef SPANK_OPTIONS_H
#define SPANK_OPTIONS_H

#include <stdbool.h>

struct plugin_options {
    char *site;           /* or NULL */
    bool keeps_arguments; /* rewrite=no */
    int deadline_s;       /* 0 for the usual one */
};

/* Those of the plugin itself. */
extern struct plugin_options plugin_options;

/* Returns false, having changed nothing, for an argument that is not understood. */
bool options_take(struct plugin_options *options, const char *argument);

/* Returns whether the kill switch beside the site's file is set; `site` may be NULL. It takes no
 * helper to tell, so it works when that is what has gone wrong. */
bool site_is_switched_off(const char *site);

#endif
