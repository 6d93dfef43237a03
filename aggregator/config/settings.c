#include "config/settings.h"

#include "config/features.h"
#include "config/values.h"
#include "model/encoding.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

#define ROW_SEPARATOR "+" /* row_encode never writes one */

const struct setting_row *settings_find(const struct table *settings, const char *name)
{
    FOR_EACH_ROW (const struct setting_row, row, settings)
        if (strcmp(row->key, name) == 0)
            return row;
    return NULL;
}

const char *settings_text(const struct table *settings, enum key_id key)
{
    const struct setting_row *row = settings_find(settings, keys[key].name);
    return row ? row->value : keys[key].built_in;
}

double settings_number(const struct table *settings, enum key_id key)
{
    return value_number(&keys[key], settings_text(settings, key));
}

bool settings_flag(const struct table *settings, enum key_id key)
{
    return settings_number(settings, key) != 0;
}

unsigned settings_features(const struct table *settings)
{
    unsigned features = features_added(settings_text(settings, KEY_PROFILE));
    return features | (features & FEATURE_ROOFLINE ? FEATURE_SAMPLE : 0);
}

void settings_put(struct table *settings, const char *prefix, const struct setting_row *row)
{
    char *name = xformat("%s%s", prefix, row->key);
    struct setting_row copy = {name, row->value, row->source};
    struct setting_row *slot = (struct setting_row *)settings_find(settings, name);
    if (slot) {
        row_copy_text(&setting_schema, &copy); /* first, since `row` may point into the slot */
        row_free_text(&setting_schema, slot);
        *slot = copy;
    } else {
        table_append(settings, &copy);
    }
    free(name);
}

static void change_features(struct table *settings, const char *prefix,
                            const struct setting_row *old, const struct setting_row *row)
{
    struct feature_change change = {0};
    struct error impossible;
    features_parse(old->value, &change, &impossible);
    change.off = false;
    features_parse(row->value, &change, &impossible);
    char *value = feature_change_text(change);
    char *source = text_ends_with(old->source, row->source)
                       ? xstrdup(old->source)
                       : xformat("%s, %s", old->source, row->source);
    if (strcmp(value, old->value) != 0)
        settings_put(settings, prefix, &(struct setting_row){row->key, value, source});
    free(source);
    free(value);
}

void settings_override(struct table *settings, const char *prefix, const struct setting_row *row)
{
    char *name = xformat("%s%s", prefix, row->key);
    const struct setting_row *old = settings_find(settings, name);
    if (old && key_named(row->key) == &keys[KEY_PROFILE])
        change_features(settings, prefix, old, row);
    else
        settings_put(settings, prefix, row);
    free(name);
}

void settings_overlay(struct table *settings, const char *prefix, const struct table *from,
                      const char *from_prefix)
{
    FOR_EACH_ROW (const struct setting_row, row, from)
        if (text_starts_with(row->key, from_prefix))
            settings_override(
                settings, prefix,
                &(struct setting_row){row->key + strlen(from_prefix), row->value, row->source});
}

char *settings_encode(const struct table *settings)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    FOR_EACH_ROW (const struct setting_row, row, settings) {
        char *line = row_encode(&setting_schema, row);
        fprintf(out, "%s%s", ftell(out) ? ROW_SEPARATOR : "", line);
        free(line);
    }
    return buffer_close(&buffer);
}

int settings_decode(const char *line, struct table *settings)
{
    char *copy = xstrdup(line), *rest = copy;
    int result = 0;
    *settings = NO_SETTINGS;
    while (result == 0 && rest && *rest) {
        struct setting_row row;
        if ((result = row_decode(&setting_schema, strsep(&rest, ROW_SEPARATOR), &row)) == 0)
            settings_put(settings, "", &row);
        row_free_text(&setting_schema, &row);
    }
    free(copy);
    return result;
}
