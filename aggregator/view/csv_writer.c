#include "view/csv_writer.h"

#include "util/alloc.h"
#include "util/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void start_cell(struct csv *csv)
{
    if (csv->has_cell)
        putc_unlocked(',', csv->out);
    csv->has_cell = true;
}

/* Spreadsheets in East Asia take the full-width signs too. */
static bool starts_formula(const char *text)
{
    static const char *const wide_signs[] = {"\uff1d", "\uff0b", "\uff0d", "\uff20"};
    for (size_t i = 0; *text == *wide_signs[0] && i < LENGTH_OF(wide_signs); i++)
        if (text_starts_with(text, wide_signs[i]))
            return true;
    return *text && strchr("=+-@", *text);
}

/* Spreadsheets in many countries split lines at semicolons, and then ignore quotes that open after
 * a comma. What follows a semicolon may so begin a cell. */
static bool is_unsafe_semicolon(const char *text)
{
    return *text == ';' && starts_formula(text + 1 + strspn(text + 1, " \""));
}

void csv_text(struct csv *csv, const char *text)
{
    char *printable = text_printable(text);
    bool is_quoted =
        strpbrk(printable, ",;\"") || *printable == ' ' || text_ends_with(printable, " ");
    start_cell(csv);
    if (is_quoted)
        putc_unlocked('"', csv->out);
    if (*printable == '\'' || starts_formula(printable + strspn(printable, " ")))
        putc_unlocked('\'', csv->out);
    for (const char *at = printable; *at; at++) {
        if (*at == '"')
            fputs("\"\"", csv->out);
        else if (is_unsafe_semicolon(at))
            fputs("\\x3b", csv->out);
        else
            putc_unlocked(*at, csv->out);
    }
    if (is_quoted)
        putc_unlocked('"', csv->out);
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
    if (value == 0) /* never "-0" */
        putc_unlocked('0', csv->out);
    else if (isfinite(value))
        fprintf(csv->out, "%.15g", value);
}

void csv_integer(struct csv *csv, int64_t number)
{
    start_cell(csv);
    fprintf(csv->out, "%" PRId64, number);
}

void csv_end_row(struct csv *csv)
{
    putc_unlocked('\n', csv->out);
    csv->has_cell = false;
}
