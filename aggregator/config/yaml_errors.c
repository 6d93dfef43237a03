#include "config/yaml_errors.h"

#include "util/alloc.h"
#include "util/text.h"

#include <iconv.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define NO_BREAK_COMPLAINT "a no-break space (U+00A0) is no space to YAML; type a plain one"

/* Returns the characters of these bytes as libyaml's marks count them, and a NUL. `is_whole` tells
 * whether the bytes end where a character does. */
static wchar_t *decode(yaml_encoding_t encoding, const char *bytes, size_t size, bool *is_whole)
{
    wchar_t *text = xcalloc(size + 1, sizeof *text);
    char *out = (char *)text;
    size_t room = size * sizeof *text;
    iconv_t decoder = iconv_open("WCHAR_T", encoding == YAML_UTF8_ENCODING ? "UTF-8" : "UTF-16");
    if ((intptr_t)decoder != -1) {
        iconv(decoder, (char **)&bytes, &size, &out, &room);
        iconv_close(decoder);
    }
    *is_whole = !size;
    return *text == 0xfeff ? wmemmove(text, text + 1, wcslen(text)) : text;
}

static void advance(const wchar_t *text, yaml_mark_t *mark)
{
    const wchar_t *at = &text[mark->index++];
    bool ends_line = *at == '\r' ? at[1] != '\n' : wcschr(L"\n\x85\u2028\u2029", *at) != NULL;
    mark->line += ends_line;
    mark->column = ends_line ? 0 : mark->column + 1;
}

static wchar_t character_at(const wchar_t *text, yaml_mark_t mark)
{
    return text[wcsnlen(text, mark.index)];
}

/* Looks in the lines that an error is about, and in the one before. Moves the place there. */
static bool find_no_break_space(const yaml_parser_t *parser, const wchar_t *text,
                                yaml_mark_t *place)
{
    size_t first = (parser->context ? parser->context_mark : parser->problem_mark).line;
    for (yaml_mark_t at = {0}; text[at.index] && at.line <= place->line; advance(text, &at)) {
        if (text[at.index] == 0xa0 && at.line + 1 >= first) {
            *place = at;
            return true;
        }
    }
    return false;
}

static char *explain_syntax(const yaml_parser_t *parser, const wchar_t *text, yaml_mark_t *place)
{
    wchar_t found = character_at(text, *place);
    if (found == '\t')
        return xstrdup("a tab is not allowed here; indent YAML with spaces");
    if (find_no_break_space(parser, text, place))
        return xstrdup(NO_BREAK_COMPLAINT);
    if (found == '`' && place->column == 0)
        return xstrdup("this is a Markdown fence, not YAML; remove the lines with ```");
    if (found == '%' || found == '@' || found == '`')
        return xformat("a value that begins with %c must be in quotes", found);
    if (!parser->context)
        return xformat("%s; check the indentation, and put a value that holds \": \" in quotes",
                       parser->problem);
    if (character_at(text, parser->context_mark) == '*')
        return xstrdup("a pattern that begins with * must be in quotes");
    return xformat("%s %s that begins on line %zu", parser->problem, parser->context,
                   parser->context_mark.line + 1);
}

/* Of bytes that are no text, libyaml gives only the offset. `text` is all that comes before it. */
static char *explain_bytes(const yaml_parser_t *parser, const wchar_t *text, bool is_whole,
                           yaml_mark_t *place)
{
    for (*place = (yaml_mark_t){0}; text[place->index];)
        advance(text, place);
    place->column += !is_whole;
    return xformat("%s; save the file as UTF-8 text, or as UTF-16 with a byte-order mark",
                   parser->problem);
}

char *yaml_explain(const yaml_parser_t *parser, const char *bytes, size_t size, size_t *line,
                   size_t *column)
{
    bool is_text = parser->error != YAML_READER_ERROR, is_whole;
    wchar_t *text =
        decode(parser->encoding, bytes, is_text ? size : parser->problem_offset, &is_whole);
    yaml_mark_t place = parser->problem_mark;
    char *complaint = !parser->problem ? xstrdup("out of memory")
                      : is_text        ? explain_syntax(parser, text, &place)
                                       : explain_bytes(parser, text, is_whole, &place);
    *line = place.line + 1;
    *column = place.column + 1;
    free(text);
    return complaint;
}

const char *yaml_plain_text_fault(const char *text)
{
    static const char *const curly_quotes[] = {"\u201c", "\u201d", "\u201e", "\u2018"};
    if (text_starts_with(text, NO_BREAK_SPACE) || text_ends_with(text, NO_BREAK_SPACE) ||
        strstr(text, ":" NO_BREAK_SPACE))
        return NO_BREAK_COMPLAINT;
    for (size_t i = 0; i < LENGTH_OF(curly_quotes); i++)
        if (text_starts_with(text, curly_quotes[i]))
            return "curly quotes are no quotes to YAML; type straight ones";
    return NULL;
}
