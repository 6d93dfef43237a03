#include "config/site.h"

#include "config/file.h"
#include "config/slurm_files.h"

#include <stdlib.h>

void site_load(struct site *site, const char *path)
{
    *site = (struct site){.settings = NO_SETTINGS};
    if (!path)
        return;
    site->path = xstrdup(path);
    site->is_off = site_is_switched_off(path);
    site->is_broken = settings_load(path, SITE_SETTINGS, &site->settings, &site->fault) < 0;
}

void site_find(struct site *site, const char *path)
{
    struct slurm_files files = {0};
    if (!path)
        slurm_files_read(&files);
    site_load(site, path ? path : files.options.site);
    slurm_files_destroy(&files);
}

void site_destroy(struct site *site)
{
    free(site->path);
    table_clear(&site->settings);
}
