/* Writes one JSON document piece by piece, laid out as Jansson would lay out the whole. It is
 * ASCII, so that no control character of users' text reaches a terminal as it is. */
#ifndef VIEW_JSON_STREAM_H
#define VIEW_JSON_STREAM_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Start it as {.out = out}. */
struct json_stream {
    FILE *out;
    int depth;
    bool has_items; /* the innermost object or array does */
};

/* `key` is NULL within an array and for the document; else it is plain text of our own. */
void json_stream_open(struct json_stream *stream, const char *key, char bracket);
void json_stream_close(struct json_stream *stream, char bracket);

/* Takes over `value`. */
void json_stream_put(struct json_stream *stream, const char *key, json_t *value);

/* Puts each member of `object`, and takes that over. */
void json_stream_put_members(struct json_stream *stream, json_t *object);

#endif
