/* The values that the page's data is made of. */
#include "report/html/data.h"

#include "util/text.h"

#include <stdlib.h>
#include <string.h>

json_t *html_text(const char *bytes, size_t most_bytes)
{
    char *text = text_printable(bytes);
    size_t length = strnlen(text, most_bytes);
    while ((text[length] & 0xc0) == 0x80) /* within a character */
        length--;
    char *cut = xformat("%.*s%s", (int)length, text, text[length] ? "\u2026" : "");
    json_t *string = json_string(cut);
    free(cut);
    free(text);
    return string;
}

/* With no "<" in it, nothing can end the element or open a comment. */
char *html_dump(const json_t *value)
{
    struct buffer plain, safe;
    json_dumpf(value, buffer_open(&plain), JSON_COMPACT | JSON_REAL_PRECISION(6));
    FILE *out = buffer_open(&safe);
    for (char *rest = buffer_close(&plain); rest;) {
        fputs(strsep(&rest, "<"), out);
        if (rest)
            fputs("\\u003c", out);
    }
    free(plain.text);
    return buffer_close(&safe);
}

json_t *html_table(json_t *rows, size_t all)
{
    return json_pack("{s:o, s:I}", "rows", rows, "all", (json_int_t)all);
}

void html_put_bins(json_t *chart, const struct profile *step, const struct rank_bins *bins)
{
    json_put(chart, "first", json_of_count(bins->first));
    json_put(chart, "last", json_of_count(bins->last));
    json_put(chart, "width", json_of_count(bins->width));
    if (!step->selection.ranks)
        return;
    json_t *selected = json_array();
    for (size_t i = 0; i < bins->count; i++)
        json_array_append_new(selected, json_of_count(rank_bin_selected(step, bins, i)));
    json_put(chart, "selected", selected);
}
