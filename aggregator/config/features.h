/* Features, and lists that change them: "sample,-gpu". */
#ifndef CONFIG_FEATURES_H
#define CONFIG_FEATURES_H

#include "journal/environment.h"
#include "util/files.h"

struct feature_change {
    unsigned added, removed;
    bool off;
};

/* Applies a list's items to `change`. `none` turns profiling off; `default`, and Slurm's `all` and
 * `task`, change nothing. Letter case and spaces round items are ignored. */
int features_parse(const char *list, struct feature_change *change, struct error *error);

/* The features that a stored list adds. A later release may name one that this one lacks, but only
 * after those that it has. */
unsigned features_added(const char *list);

/* Returns a list that makes the same change. */
char *feature_change_text(struct feature_change change);

/* Returns the features' names, with commas between. */
char *features_text(unsigned features);

/* Returns the word that a misspelt item of a list was probably meant to be, or NULL. */
const char *features_suggestion(const char *item);

#endif
