#include "util/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* Returns the length of the UTF-8 sequence at `text`, or 0 if it is not a valid one. */
static size_t decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char first = (unsigned char)text[0];
    size_t length = first < 0x80 ? 1 : first < 0xc0 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    *code = length == 1 ? first : first & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code < 0xe000;
    return first >= 0xf8 || *code < least[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

static bool steers_terminal(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static char *rewrite(const char *text, bool for_terminal)
{
    char *result = xcalloc(strlen(text) + 1, 4), *end = result;
    while (*text) {
        uint32_t code;
        size_t length = decode(text, &code);
        if (length && !(for_terminal && steers_terminal(code))) {
            end = mempcpy(end, text, length);
            text += length;
        } else if (for_terminal) {
            end += sprintf(end, "\\x%02x", (unsigned char)*text++);
        } else {
            end = stpcpy(end, "\xef\xbf\xbd");
            text++;
        }
    }
    return result;
}

char *text_valid_utf8(const char *text)
{
    return rewrite(text, false);
}

char *text_printable(const char *text)
{
    return rewrite(text, true);
}

static size_t width_of(uint32_t code)
{
    static locale_t utf8;
    if (code < 0x80)
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);
    int width = wcwidth((wchar_t)code);
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

size_t text_fit(const char *text, size_t columns, size_t *width)
{
    size_t at = 0, length;
    uint32_t code;
    *width = 0;
    while (text[at] && (length = decode(text + at, &code)) && *width + width_of(code) <= columns) {
        *width += width_of(code);
        at += length;
    }
    return at;
}

char *text_cell(const char *text, size_t columns)
{
    char *printable = text_printable(text);
    size_t width, length = text_fit(printable, columns, &width);
    const char *mark = printable[length] && columns >= 3 ? "..." : "";
    if (*mark)
        length = text_fit(printable, columns - 3, &width);
    char *cell = xformat("%.*s%s%*s", (int)length, printable, mark,
                         (int)(columns - width - strlen(mark)), "");
    free(printable);
    return cell;
}

char *text_trim(char *text)
{
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

size_t text_whole_bytes(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

bool text_to_integer(const char *text, int64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return !errno && end != text && !*end;
}

uint64_t text_hash(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

static size_t least_of(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits, with a swap of neighbours as one. */
static size_t distance(const char *a, const char *b)
{
    enum {
        LONGEST = 32
    };
    size_t rows = strlen(a), columns = strlen(b), edits[LONGEST + 1][LONGEST + 1];
    if (rows > LONGEST || columns > LONGEST)
        return LONGEST;
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j)
                best = least_of(least_of(edits[i - 1][j], edits[i][j - 1]) + 1,
                                edits[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                best = least_of(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[rows][columns];
}

int text_nearest(const char *text, const char *const *words, size_t count)
{
    int nearest = -1;
    size_t least = strlen(text) > 4 ? 3 : 2;
    for (size_t i = 0; i < count; i++) {
        size_t edits = distance(text, words[i]);
        if (edits < least) {
            least = edits;
            nearest = (int)i;
        }
    }
    return nearest;
}

char *text_ranges(const int64_t *numbers, size_t count, size_t most_runs)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    for (size_t first = 0, runs = 0; first < count; runs++) {
        if (runs == most_runs) {
            fputs(",...", out);
            break;
        }
        size_t last = first;
        while (last + 1 < count && numbers[last + 1] - 1 == numbers[last])
            last++;
        fprintf(out, "%s%" PRId64, first ? "," : "", numbers[first]);
        if (last > first)
            fprintf(out, "-%" PRId64, numbers[last]);
        first = last + 1;
    }
    return buffer_close(&buffer);
}

char *text_shell_word(const char *text)
{
    bool plain = true;
    for (const char *at = text; *at; at++)
        plain &= isalnum((unsigned char)*at) || strchr("/._-+:,@%", *at);
    if (plain)
        return xstrdup(text);
    struct buffer buffer;
    fputc('\'', buffer_open(&buffer));
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", buffer.stream);
        else
            fputc(*text, buffer.stream);
    }
    fputc('\'', buffer.stream);
    return buffer_close(&buffer);
}

char *text_shortened(const char *text, size_t columns)
{
    char *cell = text_cell(text, columns);
    for (size_t length = strlen(cell); length && cell[length - 1] == ' ';)
        cell[--length] = '\0';
    return cell;
}

void print_shortened(FILE *out, size_t columns, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *whole = xvformat(format, arguments), *line = text_shortened(whole, columns);
    va_end(arguments);
    fprintf(out, "%s\n", line);
    free(line);
    free(whole);
}
