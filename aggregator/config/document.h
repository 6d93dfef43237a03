/* A YAML document as a tree, with aliases and merge keys resolved. */
#ifndef CONFIG_DOCUMENT_H
#define CONFIG_DOCUMENT_H

#include "util/error.h"

enum {
    MOST_DOCUMENT_BYTES = 256 << 10,
    MOST_DOCUMENT_DEPTH = 16,
    MOST_DOCUMENT_ITEMS = 20000,   /* with aliases expanded */
    MOST_EXPANDED_BYTES = 1 << 20, /* likewise */
    MOST_ANCHORS = 256,
    MOST_KEYS_IN_MAPPING = 256,
};

enum item_kind {
    ITEM_NULL,
    ITEM_TEXT,
    ITEM_LIST,
    ITEM_MAPPING,
};

struct item {
    enum item_kind kind;
    char *text;                   /* as written; "" for a list or a mapping */
    const struct item **children; /* a mapping's are key, value, key, value; keys are text */
    size_t count;
    size_t line, column;        /* from 1 */
    size_t items, bytes, depth; /* of all that it stands for */
    struct item *older;         /* the document's list of what it must free */
};

struct document {
    const char *name;        /* for messages; not copied */
    const struct item *root; /* NULL if the document is empty */
    struct item *newest;
};

/* The bytes are UTF-8, or UTF-16 with a byte-order mark. Errors begin "name:line:column: ". Destroy
 * the document even on failure. */
int document_parse(struct document *document, const char *name, const char *bytes, size_t size,
                   struct error *error);

/* Likewise, from a regular file. */
int document_load(struct document *document, const char *path, struct error *error);

/* Writes a complaint about an item, with its place, and returns -1. */
int document_refuse(const struct document *document, const struct item *item, struct error *error,
                    const char *format, ...) PRINTF_LIKE(4, 5);

void document_destroy(struct document *document);

#endif
