/* Files of settings: matches a document's keys against the table, and checks their values. */
#ifndef CONFIG_FILE_H
#define CONFIG_FILE_H

#include "config/document.h"
#include "config/settings.h"

/* Each gives a table of what the file sets, under full dotted names, with "file:line" as the
 * source. It is empty on failure. */
int settings_from_document(const struct document *document, enum settings_kind kind,
                           struct table *settings, struct error *error);
int settings_load(const char *path, enum settings_kind kind, struct table *settings,
                  struct error *error);

/* Tells a site's file from a job's by its keys, misspelt or not. */
enum settings_kind settings_guess_kind(const struct document *document);

#endif
