#include "config/print.h"

#include "config/values.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    SOURCE_COLUMN = 44,
    HELP_COLUMNS = 76,
};

/* Escapes what could steer a terminal, and the two characters that YAML forbids beside those. All
 * of them have at most three bytes. */
static void print_character(FILE *out, const char *character)
{
    const unsigned char *bytes = (const unsigned char *)character;
    unsigned code = bytes[1] ? bytes[0] & 0x1fU : bytes[0];
    for (size_t i = 1; bytes[i]; i++)
        code = code << 6 | (bytes[i] & 0x3fU);
    char *printable = text_printable(character);
    if (*character == '"' || *character == '\\' || *character == '\n')
        fprintf(out, "\\%c", *character == '\n' ? 'n' : *character);
    else if (strcmp(character, printable) != 0 || code == 0xfffe || code == 0xffff)
        fprintf(out, "\\u%04X", code);
    else
        fputs(character, out);
    free(printable);
}

static char *yaml_text(const char *text)
{
    bool plain = (isalnum((unsigned char)*text) || *text == '/') && strcasecmp(text, "null") != 0;
    for (const char *at = text; *at; at++)
        plain &= isalnum((unsigned char)*at) || strchr("/._-+,%*", *at);
    if (plain)
        return xstrdup(text);
    struct buffer quoted;
    char *valid = text_valid_utf8(text);
    fputc('"', buffer_open(&quoted));
    for (const char *at = valid; *at;) {
        char character[5] = {*at++};
        for (size_t i = 1; (*at & 0xc0) == 0x80; i++)
            character[i] = *at++;
        print_character(quoted.stream, character);
    }
    fputc('"', quoted.stream);
    free(valid);
    return buffer_close(&quoted);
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
