/* Settings and their table, for people to read. */
#ifndef CONFIG_PRINT_H
#define CONFIG_PRINT_H

#include "config/settings.h"

/* Prints YAML that a job file could hold, with each value's source as a comment. */
void settings_print(FILE *out, const struct table *settings);

/* Prints every key with its default and its help, for a terminal or as the manual's tables. */
void keys_print_text(FILE *out);
void keys_print_markdown(FILE *out);

#endif
