#include "view/json_stream.h"

enum {
    INDENT = 2
};

static void new_line(const struct json_stream *stream)
{
    putc_unlocked('\n', stream->out);
    for (int i = 0; i < INDENT * stream->depth; i++)
        putc_unlocked(' ', stream->out);
}

static void begin_item(struct json_stream *stream, const char *key)
{
    if (stream->has_items)
        fputc(',', stream->out);
    if (stream->depth)
        new_line(stream);
    if (key)
        fprintf(stream->out, "\"%s\": ", key);
    stream->has_items = true;
}

void json_stream_open(struct json_stream *stream, const char *key, char bracket)
{
    begin_item(stream, key);
    fputc(bracket, stream->out);
    stream->depth++;
    stream->has_items = false;
}

void json_stream_close(struct json_stream *stream, char bracket)
{
    stream->depth--;
    if (stream->has_items)
        new_line(stream);
    fputc(bracket, stream->out);
    stream->has_items = true;
    if (!stream->depth)
        fputc('\n', stream->out);
}

/* No string has a line's end in it, so each is one of the layout's. */
static int write_indented(const char *text, size_t size, void *context)
{
    const struct json_stream *stream = context;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\n')
            new_line(stream);
        else
            putc_unlocked(text[i], stream->out);
    }
    return 0;
}

void json_stream_put(struct json_stream *stream, const char *key, json_t *value)
{
    begin_item(stream, key);
    json_dump_callback(value, write_indented, stream,
                       JSON_INDENT(INDENT) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15) |
                           JSON_ENCODE_ANY);
    json_decref(value);
}

void json_stream_put_members(struct json_stream *stream, json_t *object)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        json_stream_put(stream, json_object_iter_key(at), json_incref(json_object_iter_value(at)));
    json_decref(object);
}
