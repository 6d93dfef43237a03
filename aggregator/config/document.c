#include "config/document.h"

#include "config/yaml_errors.h"
#include "util/files.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *bytes;
    size_t size;
    struct document *document;
    struct error *error;
    struct names anchors;
    const struct item *anchored[MOST_ANCHORS];
    size_t items, bytes_expanded;
};

int document_refuse(const struct document *document, const struct item *item, struct error *error,
                    const char *format, ...)
{
    char complaint[sizeof error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    return fail(error, "%s:%zu:%zu: %s", document->name, item->line, item->column, complaint);
}

static struct item place_of_event(const struct reader *r)
{
    return (struct item){.line = r->event.start_mark.line + 1,
                         .column = r->event.start_mark.column + 1};
}

static int next_event(struct reader *r)
{
    yaml_event_delete(&r->event);
    if (yaml_parser_parse(&r->parser, &r->event))
        return 0;
    struct item place;
    char *complaint = yaml_explain(&r->parser, r->bytes, r->size, &place.line, &place.column);
    document_refuse(r->document, &place, r->error, "%s", complaint);
    free(complaint);
    return -1;
}

/* Counts what an item adds to the document, as if an alias were a copy. */
static int check_limits(struct reader *r, const struct item *item, size_t depth)
{
    struct item place = place_of_event(r);
    if (depth + item->depth > MOST_DOCUMENT_DEPTH)
        return document_refuse(r->document, &place, r->error, "nested more than %d levels deep",
                               MOST_DOCUMENT_DEPTH);
    if ((r->items += item->items) > MOST_DOCUMENT_ITEMS ||
        (r->bytes_expanded += item->bytes) > MOST_EXPANDED_BYTES)
        return document_refuse(r->document, &place, r->error,
                               "more than %d items or %d KiB, with aliases expanded",
                               MOST_DOCUMENT_ITEMS, MOST_EXPANDED_BYTES >> 10);
    return 0;
}

static const struct item *read_alias(struct reader *r, size_t depth)
{
    const char *name = (const char *)r->event.data.alias.anchor;
    for (size_t i = r->anchors.count; i--;)
        if (strcmp(r->anchors.items[i], name) == 0)
            return check_limits(r, r->anchored[i], depth) < 0 ? NULL : r->anchored[i];
    struct item place = place_of_event(r);
    document_refuse(r->document, &place, r->error,
                    "no anchor \"%s\" comes before this alias; put a pattern that begins with * in "
                    "quotes",
                    name);
    return NULL;
}

static void add_child(struct item *item, const struct item *child)
{
    if (!(item->count & (item->count - 1))) /* at each power of two */
        item->children = xreallocarray(item->children, 2 * item->count + 1, sizeof(struct item *));
    item->children[item->count++] = child;
}

static const struct item *find_key(const struct item *mapping, size_t before, const char *text,
                                   int (*compare)(const char *, const char *))
{
    for (size_t i = 0; i < before; i += 2)
        if (compare(mapping->children[i]->text, text) == 0)
            return mapping->children[i];
    return NULL;
}

static int check_last_key(struct reader *r, const struct item *mapping)
{
    const struct item *key = mapping->children[mapping->count - 1];
    const struct item *first = find_key(mapping, mapping->count - 1, key->text, strcmp);
    if (key->kind > ITEM_TEXT)
        return document_refuse(r->document, key, r->error, "a key must be plain text");
    if (first)
        return document_refuse(r->document, key, r->error,
                               "duplicate key \"%s\"; it is on line %zu too", key->text,
                               first->line);
    if (mapping->count / 2 >= MOST_KEYS_IN_MAPPING)
        return document_refuse(r->document, key, r->error, "more than %d keys in one mapping",
                               MOST_KEYS_IN_MAPPING);
    return 0;
}

static int merge_from(struct reader *r, struct item *mapping, const struct item *source)
{
    if (source->kind != ITEM_MAPPING)
        return document_refuse(r->document, source, r->error,
                               "<< takes a mapping or a list of mappings");
    for (size_t i = 0; i < source->count; i += 2) {
        if (find_key(mapping, mapping->count, source->children[i]->text, strcasecmp))
            continue;
        add_child(mapping, source->children[i]);
        if (check_last_key(r, mapping) < 0)
            return -1;
        add_child(mapping, source->children[i + 1]);
    }
    return 0;
}

/* Replaces `<<: *base` by those keys of the base that the mapping lacks. */
static int resolve_merge_key(struct reader *r, struct item *mapping)
{
    size_t at = 0;
    while (at < mapping->count && strcmp(mapping->children[at]->text, "<<") != 0)
        at += 2;
    if (at == mapping->count)
        return 0;
    const struct item *sources = mapping->children[at + 1];
    mapping->count -= 2;
    memmove(mapping->children + at, mapping->children + at + 2,
            (mapping->count - at) * sizeof(struct item *));
    if (sources->kind != ITEM_LIST)
        return merge_from(r, mapping, sources);
    for (size_t i = 0; i < sources->count; i++)
        if (merge_from(r, mapping, sources->children[i]) < 0)
            return -1;
    return 0;
}

static const struct item *read_item(struct reader *r, size_t depth);

static int read_children(struct reader *r, struct item *item, size_t depth)
{
    while (next_event(r) == 0) {
        if (r->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        if (r->event.type == YAML_MAPPING_END_EVENT)
            return resolve_merge_key(r, item);
        const struct item *child = read_item(r, depth + 1);
        if (!child)
            return -1;
        add_child(item, child);
        item->items += child->items;
        item->bytes += child->bytes;
        item->depth = child->depth < item->depth ? item->depth : child->depth + 1;
        if (item->kind == ITEM_MAPPING && item->count % 2 && check_last_key(r, item) < 0)
            return -1;
    }
    return -1;
}

/* Makes the item that the current event begins, and gives the name of its anchor, or NULL. */
static struct item *begin_item(struct reader *r, const yaml_char_t **anchor)
{
    const yaml_event_t *event = &r->event;
    struct item *item = xcalloc(1, sizeof *item);
    *item = place_of_event(r);
    item->items = item->depth = 1;
    item->older = r->document->newest;
    r->document->newest = item;
    if (event->type != YAML_SCALAR_EVENT) {
        bool is_list = event->type == YAML_SEQUENCE_START_EVENT;
        *anchor = is_list ? event->data.sequence_start.anchor : event->data.mapping_start.anchor;
        item->kind = is_list ? ITEM_LIST : ITEM_MAPPING;
        item->text = xstrdup("");
        return item;
    }
    *anchor = event->data.scalar.anchor;
    item->bytes = event->data.scalar.length;
    item->text = xstrndup((const char *)event->data.scalar.value, item->bytes);
    bool is_null =
        !*item->text || strcmp(item->text, "~") == 0 || strcasecmp(item->text, "null") == 0;
    item->kind =
        is_null && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE ? ITEM_NULL : ITEM_TEXT;
    return item;
}

static const struct item *read_item(struct reader *r, size_t depth)
{
    if (r->event.type == YAML_ALIAS_EVENT)
        return read_alias(r, depth);
    const yaml_char_t *written;
    struct item *item = begin_item(r, &written);
    char *anchor = written ? xstrdup((const char *)written) : NULL;
    int result = check_limits(r, item, depth);
    if (result == 0 && strlen(item->text) != item->bytes)
        result = document_refuse(r->document, item, r->error, "text cannot hold a NUL");
    bool is_plain =
        item->kind == ITEM_TEXT && r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (result == 0 && is_plain && yaml_plain_text_fault(item->text))
        result =
            document_refuse(r->document, item, r->error, "%s", yaml_plain_text_fault(item->text));
    if (result == 0 && item->kind > ITEM_TEXT)
        result = read_children(r, item, depth);
    if (result == 0 && anchor && r->anchors.count == MOST_ANCHORS)
        result = document_refuse(r->document, item, r->error, "more than %d anchors", MOST_ANCHORS);
    /* Named only once it is whole, so that no alias can make a cycle. */
    if (result == 0 && anchor) {
        r->anchored[r->anchors.count] = item;
        names_add(&r->anchors, xstrdup(anchor));
    }
    free(anchor);
    return result < 0 ? NULL : item;
}

static int read_stream(struct reader *r)
{
    while (next_event(r) == 0) {
        if (r->event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (r->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const struct item *root = next_event(r) < 0 ? NULL : read_item(r, 0);
        if (!root)
            return -1;
        if (root->kind != ITEM_NULL && r->document->root)
            return document_refuse(r->document, root, r->error,
                                   "a second document begins here; remove the --- before it");
        if (root->kind != ITEM_NULL)
            r->document->root = root;
    }
    return -1;
}

int document_parse(struct document *document, const char *name, const char *bytes, size_t size,
                   struct error *error)
{
    *document = (struct document){.name = name};
    if (size > MOST_DOCUMENT_BYTES)
        return fail(error, "%s: larger than %d KiB, which is the limit for settings", name,
                    MOST_DOCUMENT_BYTES >> 10);
    struct reader r = {.bytes = bytes, .size = size, .document = document, .error = error};
    if (!yaml_parser_initialize(&r.parser))
        return fail(error, "%s: out of memory", name);
    yaml_parser_set_input_string(&r.parser, (const unsigned char *)bytes, size);
    int result = read_stream(&r);
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    names_destroy(&r.anchors);
    return result;
}

int document_load(struct document *document, const char *path, struct error *error)
{
    *document = (struct document){.name = path};
    char *real_path = realpath(path, NULL), *bytes = NULL;
    size_t size = 0;
    int result;
    if (!real_path || access(real_path, R_OK) < 0)
        result = fail(error, "%s: %s", path, strerror(errno));
    else if (!(bytes = file_read("", real_path, MOST_DOCUMENT_BYTES + 1, &size)))
        result = fail(error, "%s: not a regular file", path);
    else
        result = document_parse(document, path, bytes, size, error);
    free(bytes);
    free(real_path);
    return result;
}

void document_destroy(struct document *document)
{
    for (struct item *item = document->newest, *older; item; item = older) {
        older = item->older;
        free(item->text);
        free(item->children);
        free(item);
    }
    *document = (struct document){0};
}
