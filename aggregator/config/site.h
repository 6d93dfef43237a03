/* The site's policy: the file that `site=` names in plugstack.conf. It is read anew for each step.
 */
#ifndef CONFIG_SITE_H
#define CONFIG_SITE_H

#include "config/settings.h"

struct site {
    char *path;            /* NULL if there is no such file */
    struct table settings; /* empty too if it is broken */
    bool is_off;           /* the kill switch is set */
    bool is_broken;
    struct error fault;
};

/* `path` may be NULL. A file that cannot be read is no failure, since jobs must run: the site is
 * marked as broken. */
void site_load(struct site *site, const char *path);

/* For commands that the plugin did not start: with a NULL path, looks in Slurm's configuration. */
void site_find(struct site *site, const char *path);

void site_destroy(struct site *site);

#endif
