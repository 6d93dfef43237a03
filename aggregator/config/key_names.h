/* The full, dotted names that one kind of file may hold, and advice on those that it may not. */
#ifndef CONFIG_KEY_NAMES_H
#define CONFIG_KEY_NAMES_H

#include "config/keys.h"
#include "model/table.h"

struct key_name {
    const char *name; /* "defaults.limits.journal" */
    const struct key *key;
};

struct key_names {
    struct table all;
    enum settings_kind kind;
};

void key_names_init(struct key_names *names, enum settings_kind kind);
void key_names_destroy(struct key_names *names);

/* Returns the full name of a key as written in a section, which is "" at the top. It is in lower
 * case, with _ for a hyphen or a space, so what was written keeps its length. */
char *key_name_in(const char *section, const char *written);

/* Returns the entry with that name, or that of the metadata which the name lies in, or NULL. */
const struct key_name *key_names_find(const struct key_names *names, const char *name);

/* Returns a name within the section, without the section; NULL if there is no such section. */
const char *key_names_example(const struct key_names *names, const char *section);

/* Returns whether a key is, or is a slip for, one at the top of this kind of file. */
bool key_names_resemble(const struct key_names *names, const char *written);

/* Returns what to tell the writer of a key that the section does not have. */
char *key_names_advise(const struct key_names *names, const char *section, const char *written);

#endif
