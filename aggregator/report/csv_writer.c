#include "report/csv_writer.h"

#include "util/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void start_cell(struct csv *csv)
{
    if (csv->has_cell)
        fputc(',', csv->out);
    csv->has_cell = true;
}

static bool looks_like_formula(const char *text)
{
    text += strspn(text, " ");
    return *text && strchr("=+-@", *text);
}

void csv_text(struct csv *csv, const char *text)
{
    char *printable = text_printable(text);
    /* Spreadsheets in many countries split at semicolons. */
    const char *quote = strpbrk(printable, ",;\"") || *printable == ' ' ? "\"" : "";
    start_cell(csv);
    fprintf(csv->out, "%s%s", quote, looks_like_formula(printable) ? "'" : "");
    for (const char *at = printable; *at; at++) {
        if (*at == '"')
            fputc('"', csv->out);
        fputc(*at, csv->out);
    }
    fputs(quote, csv->out);
    free(printable);
}

void csv_count(struct csv *csv, int64_t count)
{
    start_cell(csv);
    if (count >= 0)
        fprintf(csv->out, "%" PRId64, count);
}

void csv_real(struct csv *csv, double value)
{
    start_cell(csv);
    if (isfinite(value))
        fprintf(csv->out, "%.15g", value);
}

void csv_end_row(struct csv *csv)
{
    fputc('\n', csv->out);
    csv->has_cell = false;
}
