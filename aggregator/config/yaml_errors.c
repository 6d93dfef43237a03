#include "config/yaml_errors.h"

#include "util/alloc.h"
#include "util/text.h"

#include <stdbool.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define NO_BREAK_COMPLAINT "a no-break space (U+00A0) is no space to YAML; type a plain one"

/* Walks the characters as libyaml counts them. Only those of ASCII are told apart. */
struct cursor {
    const unsigned char *bytes;
    size_t size, at, line, column; /* from 0 */
    yaml_encoding_t encoding;
};

static unsigned unit_at(const struct cursor *c, size_t at)
{
    if (c->encoding == YAML_UTF8_ENCODING)
        return at < c->size ? c->bytes[at] : 0;
    bool is_little = c->encoding == YAML_UTF16LE_ENCODING;
    return at + 1 < c->size ? c->bytes[at + !is_little] | c->bytes[at + is_little] << 8U : 0;
}

static void advance(struct cursor *c)
{
    bool is_utf8 = c->encoding == YAML_UTF8_ENCODING;
    size_t width = is_utf8 ? 1 : 2;
    unsigned unit = unit_at(c, c->at);
    c->at += width;
    bool continues = is_utf8 ? (unit & 0xc0) == 0x80 : (unit & 0xfc00) == 0xdc00;
    c->column += !continues;
    if (unit == '\n' || (unit == '\r' && unit_at(c, c->at) != '\n')) {
        c->line++;
        c->column = 0;
    }
}

static struct cursor first_character(const yaml_parser_t *parser, const char *bytes, size_t size)
{
    struct cursor c = {(const unsigned char *)bytes, size, .encoding = parser->encoding};
    if (c.encoding == YAML_UTF16LE_ENCODING || c.encoding == YAML_UTF16BE_ENCODING) {
        c.at = 2;
    } else {
        c.encoding = YAML_UTF8_ENCODING;
        c.at = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    }
    return c;
}

static unsigned character_at(struct cursor c, yaml_mark_t mark)
{
    while (c.at < c.size && (c.line < mark.line || (c.line == mark.line && c.column < mark.column)))
        advance(&c);
    return unit_at(&c, c.at);
}

/* Looks in the lines that an error is about, and in the one before. Moves the place there. */
static bool find_no_break_space(const yaml_parser_t *parser, struct cursor c, size_t *line,
                                size_t *column)
{
    size_t first = (parser->context ? parser->context_mark : parser->problem_mark).line;
    for (; c.at < c.size && c.line <= parser->problem_mark.line; advance(&c)) {
        bool found = c.encoding == YAML_UTF8_ENCODING
                         ? unit_at(&c, c.at) == 0xc2 && unit_at(&c, c.at + 1) == 0xa0
                         : unit_at(&c, c.at) == 0xa0;
        if (found && c.line + 1 >= first) {
            *line = c.line + 1;
            *column = c.column + 1;
            return true;
        }
    }
    return false;
}

static char *explain_bytes(const yaml_parser_t *parser, struct cursor c, size_t *line,
                           size_t *column)
{
    while (c.at < c.size && c.at < parser->problem_offset)
        advance(&c);
    *line = c.line + 1;
    *column = c.column + 1;
    return xformat("%s; save the file as UTF-8 text, or as UTF-16 with a byte-order mark",
                   parser->problem);
}

char *yaml_explain(const yaml_parser_t *parser, const char *bytes, size_t size, size_t *line,
                   size_t *column)
{
    struct cursor start = first_character(parser, bytes, size);
    *line = parser->problem_mark.line + 1;
    *column = parser->problem_mark.column + 1;
    if (!parser->problem)
        return xstrdup("out of memory");
    if (parser->error == YAML_READER_ERROR)
        return explain_bytes(parser, start, line, column);

    unsigned found = character_at(start, parser->problem_mark);
    if (found == '\t')
        return xstrdup("a tab is not allowed here; indent YAML with spaces");
    if (find_no_break_space(parser, start, line, column))
        return xstrdup(NO_BREAK_COMPLAINT);
    if (found == '`' && *column == 1)
        return xstrdup("this is a Markdown fence, not YAML; remove the lines with ```");
    if (found == '%' || found == '@' || found == '`')
        return xformat("a value that begins with %c must be in quotes", found);
    if (!parser->context)
        return xformat("%s; check the indentation, and put a value that holds \": \" in quotes",
                       parser->problem);
    if (character_at(start, parser->context_mark) == '*')
        return xstrdup("a pattern that begins with * must be in quotes");
    return xformat("%s %s that begins on line %zu", parser->problem, parser->context,
                   parser->context_mark.line + 1);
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
