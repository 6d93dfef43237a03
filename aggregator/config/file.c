#include "config/file.h"

#include "config/key_names.h"
#include "config/presets.h"
#include "config/values.h"
#include "util/secrets.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    LONGEST_METADATA_KEY = 127
};

struct walk {
    const struct document *document;
    struct key_names names;
    struct table *settings;
    struct error *error;
};

static char *normalise(const struct walk *w, const struct key *key, const char *name,
                       const struct item *at, const char *text)
{
    struct error cause;
    char *value = value_normalise(key, text, &cause);
    if (!value && key_holds_list(key))
        document_refuse(w->document, at, w->error, "%s", cause.text);
    else if (!value)
        document_refuse(w->document, at, w->error, "%s: %s", name, cause.text);
    return value;
}

/* A region's name may hold a comma, so in an item of a YAML list that is a plain one. */
static char *as_one_item(const struct key *key, const char *text)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    bool is_region = key == &keys[KEY_REGIONS_INCLUDE] || key == &keys[KEY_REGIONS_EXCLUDE];
    for (bool escaped = false; *text; escaped = !escaped && *text == '\\', text++)
        fprintf(out, *text == ',' && is_region && !escaped ? "\\%c" : "%c", *text);
    return buffer_close(&buffer);
}

/* Each item is checked by itself first, so that an error has its place. */
static char *read_list(const struct walk *w, const struct key *key, const char *name,
                       const struct item *list)
{
    struct buffer joined;
    buffer_open(&joined);
    int result = 0;
    for (size_t i = 0; result == 0 && i < list->count; i++) {
        const struct item *item = list->children[i];
        char *text = as_one_item(key, item->kind == ITEM_NULL ? "" : item->text), *value = NULL;
        if (item->kind > ITEM_TEXT)
            result = document_refuse(w->document, item, w->error,
                                     "an item of %s must be plain text", name);
        else if (!(value = normalise(w, key, name, item, text)))
            result = -1;
        fprintf(joined.stream, "%s%s", !i ? "" : key_holds_list(key) ? "," : ", ", text);
        free(value);
        free(text);
    }
    buffer_close(&joined);
    char *value = result < 0 ? NULL : normalise(w, key, name, list, joined.text);
    free(joined.text);
    return value;
}

static char *read_value(const struct walk *w, const struct key *key, const char *name,
                        const struct item *item)
{
    bool takes_list = key_holds_list(key) || key->type == VALUE_METADATA;
    if (item->kind == ITEM_MAPPING || (item->kind == ITEM_LIST && !takes_list))
        document_refuse(w->document, item, w->error, "%s takes %s, not a %s", name,
                        takes_list ? "text or a list" : "one value",
                        item->kind == ITEM_LIST ? "list" : "mapping");
    else if (item->kind == ITEM_NULL && !takes_list)
        document_refuse(w->document, item, w->error, "%s has no value", name);
    else if (item->kind == ITEM_LIST)
        return read_list(w, key, name, item);
    else
        return normalise(w, key, name, item, item->kind == ITEM_NULL ? "" : item->text);
    return NULL;
}

/* What would be valid elsewhere, and would not do here what its writer meant. */
static int check_in_context(const struct key *key, const char *name, const char *value,
                            struct error *error)
{
    const char *dollar = key->type == VALUE_OUTPUT || key->type == VALUE_FOLDER ? value : NULL;
    for (; dollar && (dollar = strchr(dollar, '$')); dollar++)
        if (isalpha((unsigned char)dollar[1]) || dollar[1] == '{')
            return fail(error, "%s: variables such as %s are not expanded", name, dollar);
    bool is_sites = strcmp(name, key->name) != 0;
    if (key->type == VALUE_FEATURES && is_sites && text_starts_with(value, "none"))
        return fail(error, "%s cannot be none; remove features with a minus instead", name);
    if (key->type == VALUE_FEATURES && text_starts_with(name, SITE_CAPS) && strchr(value, '-'))
        return fail(error, "%s lists the features that are allowed, so it takes no minus", name);
    return key == &keys[KEY_PRESET] ? preset_check(value, error) : 0;
}

static int add_setting(struct walk *w, const struct key *key, const char *name,
                       const struct item *label, const struct item *item)
{
    const struct setting_row *first = settings_find(w->settings, name);
    if (first)
        return document_refuse(w->document, label, w->error,
                               "duplicate key \"%s\"; it is on line %s too", label->text,
                               strrchr(first->source, ':') + 1);
    char *value = read_value(w, key, name, item);
    if (!value)
        return -1;
    if (key->type == VALUE_METADATA) /* now, before it travels in environments and arguments */
        secrets_mask_value(name, &value);
    struct error cause;
    char *source = xformat("%s:%zu", w->document->name, label->line);
    int result = check_in_context(key, name, value, &cause) < 0
                     ? document_refuse(w->document, item, w->error, "%s", cause.text)
                     : 0;
    table_append(w->settings, &(struct setting_row){name, value, source});
    free(source);
    free(value);
    return result;
}

/* The names of metadata are the user's own, and keep their spelling. */
static int add_metadata(struct walk *w, const char *section, const char *entry,
                        const struct item *label, const struct item *item)
{
    if (!*entry || strlen(entry) > LONGEST_METADATA_KEY)
        return document_refuse(w->document, label, w->error,
                               "the name of an item of metadata must have 1 to %d bytes",
                               LONGEST_METADATA_KEY);
    char *name = xformat("%s.%s", section, entry);
    int result = add_setting(w, &keys[KEY_METADATA], name, label, item);
    free(name);
    return result;
}

static int walk_mapping(struct walk *w, const char *section, const struct item *mapping);

static int walk_pair(struct walk *w, const char *section, const struct item *label,
                     const struct item *item)
{
    char *name = key_name_in(section, label->text);
    const struct key_name *known = key_names_find(&w->names, name);
    size_t beyond = known ? strlen(name) - strlen(known->name) : 0; /* in "metadata.mesh" */
    int result;
    if (beyond) {
        const char *entry = label->text + strlen(label->text) - beyond + 1;
        result = add_metadata(w, known->name, entry, label, item);
    } else if (known && known->key->type != VALUE_METADATA) {
        result = add_setting(w, known->key, name, label, item);
    } else if (known || key_names_example(&w->names, name)) {
        result = walk_mapping(w, name, item);
    } else {
        char *advice = key_names_advise(&w->names, section, label->text);
        result = document_refuse(w->document, label, w->error, "unknown key \"%s\"; %s",
                                 label->text, advice);
        free(advice);
    }
    free(name);
    return result;
}

static int walk_mapping(struct walk *w, const char *section, const struct item *mapping)
{
    bool is_metadata = key_names_find(&w->names, section) != NULL;
    if (mapping->kind == ITEM_TEXT || mapping->kind == ITEM_LIST)
        return document_refuse(w->document, mapping, w->error,
                               "%s must hold keys and their values, as in \"%s: ...\"",
                               *section ? section : "the file",
                               is_metadata ? "mesh" : key_names_example(&w->names, section));
    int result = 0;
    for (size_t i = 0; result == 0 && i < mapping->count; i += 2) {
        const struct item *label = mapping->children[i], *item = mapping->children[i + 1];
        bool holds_anchors = !*section && strncasecmp(label->text, "x-", 2) == 0;
        if (is_metadata)
            result = add_metadata(w, section, label->text, label, item);
        else if (!holds_anchors)
            result = walk_pair(w, section, label, item);
    }
    return result;
}

int settings_from_document(const struct document *document, enum settings_kind kind,
                           struct table *settings, struct error *error)
{
    *settings = NO_SETTINGS;
    struct walk w = {.document = document, .settings = settings, .error = error};
    key_names_init(&w.names, kind);
    int result = document->root ? walk_mapping(&w, "", document->root) : 0;
    key_names_destroy(&w.names);
    if (result < 0)
        table_clear(settings);
    return result;
}

int settings_load(const char *path, enum settings_kind kind, struct table *settings,
                  struct error *error)
{
    struct document document;
    *settings = NO_SETTINGS;
    int result = document_load(&document, path, error);
    if (result == 0)
        result = settings_from_document(&document, kind, settings, error);
    document_destroy(&document);
    return result;
}

enum settings_kind settings_guess_kind(const struct document *document)
{
    const struct item *root = document->root;
    size_t votes = 0, against = 0, count = root && root->kind == ITEM_MAPPING ? root->count : 0;
    struct key_names site, job;
    key_names_init(&site, SITE_SETTINGS);
    key_names_init(&job, JOB_SETTINGS);
    for (size_t i = 0; i < count; i += 2) {
        votes += key_names_resemble(&site, root->children[i]->text);
        against += key_names_resemble(&job, root->children[i]->text);
    }
    key_names_destroy(&site);
    key_names_destroy(&job);
    return votes > against ? SITE_SETTINGS : JOB_SETTINGS;
}
