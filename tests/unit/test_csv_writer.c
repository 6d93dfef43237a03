/* CSV cells: known answers, and that any bytes come back whole and are never a formula. */
#include "unit.h"
#include "util/text.h"
#include "view/csv_writer.h"

#include <stdio.h>

enum {
    CELLS = 3,
    TEXT_BYTES = 40,
};

static char *cell_of(const char *text)
{
    struct buffer buffer;
    csv_text(&(struct csv){buffer_open(&buffer)}, text);
    return buffer_close(&buffer);
}

UNIT_TEST(known_texts)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"solve", "solve"},
        {"a-b=c", "a-b=c"},
        {"a,b", "\"a,b\""},
        {"a;b", "\"a;b\""},
        {"say \"hi\"", "\"say \"\"hi\"\"\""},
        {"padded ", "\"padded \""},
        {"=1+1", "'=1+1"},
        {"-gpu", "'-gpu"},
        {" @SUM(1)", "\"' @SUM(1)\""},
        {"\uff1d"
         "1",
         "'\uff1d"
         "1"},
        {"'=1+1", "''=1+1"},
        {"a;=1+1;", "\"a\\x3b=1+1;\""},
        {"\t=1\r\n\x1b\xff", "\\x09=1\\x0d\\x0a\\x1b\\xff"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        assert_text(cell_of(cases[i][0]), cases[i][1]);
}

UNIT_TEST(what_was_not_measured_is_empty)
{
    struct buffer buffer;
    struct csv csv = {buffer_open(&buffer)};
    const int64_t counts[] = {-1, 0, INT64_MAX};
    const double reals[] = {NAN, INFINITY, -0.0, 0.1, -2.5, 1e-9};
    for (size_t i = 0; i < LENGTH_OF(counts); i++)
        csv_count(&csv, counts[i]);
    csv_end_row(&csv);
    for (size_t i = 0; i < LENGTH_OF(reals); i++)
        csv_real(&csv, reals[i]);
    csv_end_row(&csv);
    assert_text(buffer_close(&buffer), ",0,9223372036854775807\n,,0,0.1,-2.5,1e-09\n");
}

/* Mostly of what matters to a spreadsheet. With no backslash, each \xNN read back is an escape. */
static void random_text(char *text)
{
    static const char awkward[] = "=+-@'\",; \t\r\n1a";
    random_bytes(text, random_below(2) ? 5 : TEXT_BYTES);
    for (; *text; text++)
        if (*text == '\\' || random_below(4))
            *text = awkward[random_below(sizeof awkward - 1)];
}

/* As spreadsheets do it: only a quote that starts a cell is special. Returns the next cell. */
static const char *read_cell(const char *at, char separator, char *cell)
{
    bool is_quoted = *at == '"';
    for (at += is_quoted; *at != '\n' && (is_quoted || *at != separator); at++) {
        if (is_quoted && *at == '"' && at[1] != '"')
            is_quoted = false;
        else
            *cell++ = *(at += is_quoted && *at == '"');
    }
    *cell = '\0';
    return at + 1;
}

static char *original_of(const char *cell)
{
    char *text = xstrdup(cell), *end = text;
    for (cell += *cell == '\''; *cell; cell += *cell == '\\' ? 4 : 1)
        *end++ = *cell == '\\' ? (char)strtol((char[]){cell[2], cell[3], 0}, NULL, 16) : *cell;
    *end = '\0';
    return text;
}

UNIT_TEST(any_bytes_come_back_and_are_no_formula)
{
    for (int round = 0; round < 20000; round++) {
        char texts[CELLS][TEXT_BYTES], cell[CELLS * TEXT_BYTES * 5] = "";
        struct buffer buffer;
        struct csv csv = {buffer_open(&buffer)};
        for (int i = 0; i < CELLS; i++) {
            random_text(texts[i]);
            csv_text(&csv, texts[i]);
        }
        csv_end_row(&csv);
        char *line = buffer_close(&buffer);

        const char *at = line;
        for (int i = 0; i < CELLS; i++) {
            at = read_cell(at, ',', cell);
            assert_text(original_of(cell), texts[i]);
        }
        assert_string_equal(at, "");
        for (const char *separator = ",;"; *separator; separator++) {
            for (at = line; *at;) {
                at = read_cell(at, *separator, cell);
                if (strspn(cell + strspn(cell, " "), "=+-@"))
                    fail_msg("split at %c, this has a formula: %s", *separator, line);
            }
        }
        line[buffer.size - 1] = '\0';
        assert_text(text_printable(line), line);
        free(line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_texts),
        cmocka_unit_test(what_was_not_measured_is_empty),
        cmocka_unit_test(any_bytes_come_back_and_are_no_formula),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
