/* Settings: a table of `struct setting_row`, each a normalised value and where it came from. The
 * same table holds one file's settings, a request's, and the effective ones of a step. */
#ifndef CONFIG_SETTINGS_H
#define CONFIG_SETTINGS_H

#include "config/keys.h"
#include "model/rows.h"
#include "util/error.h"

#define NO_SETTINGS ((struct table){.schema = &setting_schema})

/* Returns the setting of that name, or NULL. */
const struct setting_row *settings_find(const struct table *settings, const char *name);

/* Each gives the built-in value for a key that the table lacks. */
const char *settings_text(const struct table *settings, enum key_id key);
double settings_number(const struct table *settings, enum key_id key);
bool settings_flag(const struct table *settings, enum key_id key);

/* Returns the features that `profile` leaves on. */
unsigned settings_features(const struct table *settings);

/* Sets a value under a copy of `prefix` and the row's name, in place of any that is there. */
void settings_put(struct table *settings, const char *prefix, const struct setting_row *row);

/* As settings_put, but a list of features is applied to the one that is there. */
void settings_override(struct table *settings, const char *prefix, const struct setting_row *row);

/* Overrides with each of `from` whose name begins with `from_prefix`, under `prefix` instead. */
void settings_overlay(struct table *settings, const char *prefix, const struct table *from,
                      const char *from_prefix);

/* As one line that survives an environment. Decoding checks nothing but the form. */
char *settings_encode(const struct table *settings);
int settings_decode(const char *line, struct table *settings);

#endif
