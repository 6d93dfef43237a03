#include "model/encoding.h"

#include "util/alloc.h"
#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

char *row_encode(const struct schema *schema, const void *row)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        fprintf(out, "%s%s=", i ? ";" : "", column->name);
        if (column->type != COLUMN_TEXT) {
            fprintf(out, "%" PRId64, *(const int64_t *)row_field(row, column));
            continue;
        }
        for (const char *at = *(char **)row_field(row, column); at && *at; at++) {
            if (isalnum((unsigned char)*at) || strchr("/._-", *at))
                fputc(*at, out);
            else
                fprintf(out, "%%%02x", (unsigned char)*at);
        }
    }
    return buffer_close(&buffer);
}

static bool unescape(char *text)
{
    char *out = text;
    for (; *text; text++) {
        if (*text != '%') {
            *out++ = *text;
            continue;
        }
        if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
            return false;
        *out++ = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
        text += 2;
    }
    *out = '\0';
    return true;
}

static bool decode_field(const struct schema *schema, char *field, void *row)
{
    const char *name = strsep(&field, "=");
    if (!field || !unescape(field))
        return false;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        if (strcmp(column->name, name) != 0)
            continue;
        if (column->type != COLUMN_TEXT)
            return text_to_integer(field, row_field(row, column));
        *(char **)row_field(row, column) = field;
    }
    return true;
}

int row_decode(const struct schema *schema, const char *line, void *row)
{
    char *copy = xstrdup(line), *rest = copy;
    bool valid = true;
    memset(row, 0, schema->row_size);
    while (valid && rest)
        valid = decode_field(schema, strsep(&rest, ";"), row);
    row_copy_text(schema, row);
    free(copy);
    return valid ? 0 : -1;
}
