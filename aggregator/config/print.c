#include "config/print.h"

#include "config/values.h"
#include "util/text.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    SOURCE_COLUMN = 44,
    HELP_COLUMNS = 76,
};

/* JSON's strings are YAML's too, and in ASCII none can steer a terminal. */
static char *yaml_text(const char *text)
{
    bool plain = (isalnum((unsigned char)*text) || *text == '/') && strcasecmp(text, "null") != 0;
    for (const char *at = text; *at; at++)
        plain &= isalnum((unsigned char)*at) || strchr("/._-+,%*", *at);
    if (plain)
        return xstrdup(text);
    char *valid = text_valid_utf8(text), *printable = text_printable(valid);
    json_t *string = json_string(valid);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY |
                                          (strcmp(valid, printable) != 0 ? JSON_ENSURE_ASCII : 0));
    json_decref(string);
    free(printable);
    free(valid);
    return quoted;
}

void settings_print(FILE *out, const struct table *settings)
{
    FOR_EACH_ROW (const struct setting_row, row, settings) {
        char *key = yaml_text(row->key), *value = yaml_text(row->value);
        char *source = text_printable(row->source);
        int width = fprintf(out, "%s: %s", key, value);
        fprintf(out, "%*s # %s\n", width < SOURCE_COLUMN ? SOURCE_COLUMN - width : 0, "", source);
        free(source);
        free(value);
        free(key);
    }
}

static void print_wrapped(FILE *out, const char *text)
{
    while (*text) {
        size_t length = strlen(text);
        if (length > HELP_COLUMNS)
            length = (size_t)((const char *)memrchr(text, ' ', HELP_COLUMNS) - text);
        fprintf(out, "    %.*s\n", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

void keys_print_text(FILE *out)
{
    for (const struct key *key = keys; key < keys + KEY_COUNT; key++) {
        if (key == keys)
            fputs(
                "In a job file, and in a site file under defaults, automatic.settings or locked:\n",
                out);
        if (key == keys + FIRST_SITE_KEY)
            fputs("\nIn a site file only:\n", out);
        char *type = value_describe(key);
        fprintf(out, "\n  %s (%s)", key->name, type);
        if (*key->built_in)
            fprintf(out, ": %s", key->built_in);
        if (key->automatic)
            fprintf(out, "; when automatic, %s", key->automatic);
        fputc('\n', out);
        print_wrapped(out, key->help);
        free(type);
    }
}

void keys_print_markdown(FILE *out)
{
    for (const struct key *key = keys; key < keys + KEY_COUNT; key++) {
        if (key == keys || key == keys + FIRST_SITE_KEY)
            fprintf(out, "%s\n\n| Key | Type | Built in | Meaning |\n|---|---|---|---|\n",
                    key == keys ? "### A job's keys" : "\n### A site's keys");
        char *type = value_describe(key);
        fprintf(out, "| `%s` | %s | ", key->name, type);
        if (*key->built_in)
            fprintf(out, "`%s`", key->built_in);
        if (key->automatic)
            fprintf(out, "; automatic: `%s`", key->automatic);
        fprintf(out, " | %s |\n", key->help);
        free(type);
    }
}
