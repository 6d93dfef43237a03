#include "symbols/resolver.h"

#include "journal/ticks.h"
#include "symbols/function_name.h"
#include "util/alloc.h"
#include "util/child.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MOST_FRAMES_AT_A_PLACE = 64
};

/* So that one stalled file leaves time for the others' names. */
#define MOST_NS_FOR_SYMBOLS INT64_C(4000000000)

struct resolver {
    struct binary **binaries;
    size_t count;
    struct table
        texts; /* each file's name and each symbol once; the latter with its readable form */
    struct tree_index index;
};

struct text_row {
    struct tree_key key;
    const char *readable;
};

static const struct column text_columns[] = {TEXT_COLUMN(struct text_row, key.name),
                                             TEXT_COLUMN(struct text_row, readable)};
static const struct schema text_schema = SCHEMA_OF(struct text_row, text_columns);
static const struct schema place_schema = {.row_size = sizeof(struct code_place)};

struct resolver *resolver_create(void)
{
    struct resolver *resolver = xcalloc(1, sizeof *resolver);
    resolver->texts.schema = &text_schema;
    resolver->index.tree = &resolver->texts;
    return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
    if (!resolver)
        return;
    for (size_t i = 0; i < resolver->count; i++) {
        struct binary *binary = resolver->binaries[i];
        FOR_EACH_ROW (struct code_place, place, &binary->places)
            free(place->frames);
        table_clear(&binary->places);
        free((char *)binary->path);
        free(binary);
    }
    tree_index_destroy(&resolver->index);
    table_clear(&resolver->texts);
    free(resolver->binaries);
    free(resolver);
}

static bool is_same_file(const struct file_identity *a, const struct file_identity *b)
{
    return a->inode == b->inode && a->size == b->size && a->changed_ns == b->changed_ns &&
           a->build_id_size == b->build_id_size &&
           memcmp(a->build_id, b->build_id, a->build_id_size) == 0;
}

struct binary *resolver_binary(struct resolver *resolver, const struct journal_module *module)
{
    const char *path = (const char *)(module + 1);
    for (size_t i = 0; i < resolver->count; i++)
        if (is_same_file(&resolver->binaries[i]->identity, &module->file) &&
            strcmp(resolver->binaries[i]->path, path) == 0)
            return resolver->binaries[i];
    struct binary *binary = xcalloc(1, sizeof *binary);
    *binary = (struct binary){xstrdup(path), module->file, .places.schema = &place_schema};
    resolver->binaries =
        xreallocarray(resolver->binaries, resolver->count + 1, sizeof(struct binary *));
    return resolver->binaries[resolver->count++] = binary;
}

static int compare_places(const void *a, const void *b)
{
    return COMPARE(((const struct code_place *)a)->address,
                   ((const struct code_place *)b)->address);
}

static bool is_same_place(void *kept, const void *next)
{
    return compare_places(kept, next) == 0;
}

void binary_want_function(struct binary *binary, uint32_t address)
{
    struct table *places = &binary->places;
    if (places->count == places->capacity) { /* ranks mostly want the same */
        size_t before = places->count;
        table_fold(places, compare_places, is_same_place);
        size_t kept = places->count;
        table_grow(places, kept > before / 2 ? before - kept + 1 : 0);
        places->count = kept;
    }
    table_append(places, &(struct code_place){address});
}

void binary_want(struct binary *binary, uint32_t address, uint64_t weight)
{
    binary_want_function(binary, address);
    binary->wants_lines = true;
    binary->weight += weight;
}

const struct code_place *binary_place(const struct binary *binary, uint32_t address)
{
    const struct code_place *places = binary->places.rows;
    size_t at = first_place_from(places, binary->places.count, address);
    return at < binary->places.count && places[at].address == address && places[at].frame_count
               ? &places[at]
               : NULL;
}

struct question {
    const struct binary *binary;
    const struct binary_search *search;
    bool wants_lines;
};

/* Files that are mapped for reading do not count, and the kernel can drop their pages. */
static void limit_growth(size_t bytes)
{
    FILE *file = fopen("/proc/self/statm", "re");
    char text[256] = "", *at = text;
    if (file) {
        (void)!fgets(text, sizeof text, file);
        fclose(file);
    }
    unsigned long long data_pages = 0;
    for (int field = 0; field < 6; field++)
        data_pages = strtoull(at, &at, 10);
    struct rlimit limit;
    rlim_t most = data_pages * (size_t)getpagesize() + bytes;
    if (data_pages && getrlimit(RLIMIT_DATA, &limit) == 0 && most < limit.rlim_cur)
        setrlimit(RLIMIT_DATA, &(struct rlimit){most, limit.rlim_max});
}

/* An answer is words with a NUL after each: the state, and for each place a count and its frames.
 */
static void write_answer(FILE *out, void *context)
{
    const struct question *question = context;
    const struct binary *binary = question->binary;
    struct binary_files files;
    if (question->search->most_bytes)
        limit_growth(question->search->most_bytes);
    enum binary_state state =
        binary_open(binary->path, &binary->identity, question->search, &files);
    lookup_symbols(&files, binary->places.rows, binary->places.count);
    if (question->wants_lines && state == BINARY_LINES_UNREAD) {
        lookup_lines(files.debug, binary->places.rows, binary->places.count);
        state = BINARY_WHOLE;
    }
    fprintf(out, "%d%c", state, '\0');
    FOR_EACH_ROW (const struct code_place, place, &binary->places) {
        fprintf(out, "%" PRIu32 "%c", place->frame_count, '\0');
        for (const struct source_frame *frame = place->frames;
             frame < END_OF(place->frames, place->frame_count); frame++)
            fprintf(out, "%s%c%.*s%c%" PRId64 "%c", frame->function, '\0', JOURNAL_NAME_MAX,
                    frame->file, '\0', frame->line, '\0');
    }
}

static const char *next_word(const char **at, const char *end)
{
    const char *word = *at < end ? *at : "";
    *at += *at < end ? strlen(word) + 1 : 0;
    return word;
}

static const char *lasting_text(struct resolver *resolver, const char *text, bool is_symbol)
{
    size_t count = resolver->texts.count;
    int64_t at = tree_index_row(&resolver->index, (struct tree_key){NOT_KNOWN, is_symbol, text});
    struct text_row *row = table_row(&resolver->texts, (size_t)at);
    if (is_symbol && resolver->texts.count > count) {
        free((char *)row->readable);
        row->readable = function_name_readable(text);
    }
    return is_symbol ? row->readable : row->key.name;
}

static void ask(struct resolver *resolver, struct binary *binary, struct question question,
                int64_t deadline_ns)
{
    size_t size;
    char *answer = answer_from_child(write_answer, &question, deadline_ns, &size);
    if (!answer)
        return;
    const char *at = answer, *end = answer + size;
    binary->state = (enum binary_state)strtoul(next_word(&at, end), NULL, 10);
    FOR_EACH_ROW (struct code_place, place, &binary->places) {
        unsigned long count = strtoul(next_word(&at, end), NULL, 10);
        place->frame_count = count <= MOST_FRAMES_AT_A_PLACE ? (uint32_t)count : 0;
        place->frames = xreallocarray(place->frames, place->frame_count + 1, sizeof *place->frames);
        for (struct source_frame *frame = place->frames;
             frame < END_OF(place->frames, place->frame_count); frame++) {
            frame->function = lasting_text(resolver, next_word(&at, end), true);
            frame->file = lasting_text(resolver, next_word(&at, end), false);
            frame->line = strtoll(next_word(&at, end), NULL, 10);
        }
    }
    free(answer);
}

static int compare_heaviest_first(const void *a, const void *b)
{
    return COMPARE((*(struct binary *const *)b)->weight, (*(struct binary *const *)a)->weight);
}

void resolver_run(struct resolver *resolver, const struct binary_search *search,
                  int64_t deadline_ns)
{
    if (resolver->count)
        qsort(resolver->binaries, resolver->count, sizeof(struct binary *), compare_heaviest_first);
    for (size_t i = 0; i < resolver->count; i++) {
        struct binary *binary = resolver->binaries[i];
        int64_t soon_ns = clock_ns(CLOCK_MONOTONIC) + MOST_NS_FOR_SYMBOLS;
        table_fold(&binary->places, compare_places, is_same_place);
        if (binary->places.count)
            ask(resolver, binary, (struct question){binary, search},
                soon_ns < deadline_ns ? soon_ns : deadline_ns);
    }
    for (size_t i = 0; i < resolver->count; i++) {
        struct binary *binary = resolver->binaries[i];
        if (binary->wants_lines && binary->state == BINARY_LINES_UNREAD)
            ask(resolver, binary, (struct question){binary, search, true}, deadline_ns);
    }
}
