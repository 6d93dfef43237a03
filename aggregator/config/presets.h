/* Presets: named job files that are installed with jobprof. A site adds its own beside them. */
#ifndef CONFIG_PRESETS_H
#define CONFIG_PRESETS_H

#include "util/files.h"

/* Lists their names. */
void presets_list(struct names *names);

/* Returns the path of the preset with that name, in any letter case, or NULL. */
char *preset_path(const char *name);

/* Fails, with a suggestion, unless there is such a preset or the name is empty. */
int preset_check(const char *name, struct error *error);

#endif
