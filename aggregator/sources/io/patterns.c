#include "sources/io/patterns.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

#define ALL_BELOW "**"

/* A run of these is a number, or stands for numbers. */
static bool is_numeral(char c)
{
    return (c >= '0' && c <= '9') || c == '*';
}

static uint64_t hash_byte(uint64_t hash, char byte)
{
    return (hash ^ (unsigned char)byte) * UINT64_C(0x100000001b3);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    while (*text)
        hash = hash_byte(hash, *text++);
    return hash_byte(hash, 0);
}

void file_keys(const struct file_row *file, uint64_t keys[LIKENESSES])
{
    keys[ANY_FILE] = UINT64_C(0xcbf29ce484222325);
    keys[SAME_TYPE] = hash_text(keys[ANY_FILE], file->type);
    keys[SAME_MOUNT] = hash_text(keys[SAME_TYPE], file->mount);
    uint64_t exact = hash_byte(keys[SAME_MOUNT], file->is_pattern ? 'p' : 'f'),
             masked = hash_byte(keys[SAME_MOUNT], 'm'), folder = masked;
    for (const char *at = file->path; *at; at++) {
        exact = hash_byte(exact, *at);
        if (!is_numeral(*at))
            masked = hash_byte(masked, *at);
        else if (!is_numeral(at[1]))
            masked = hash_byte(masked, '*');
        if (*at == '/')
            folder = masked;
    }
    keys[SAME_FILE] = exact;
    keys[SAME_BUT_NUMBERS] = masked;
    keys[SAME_FOLDER] = hash_byte(folder, 0);
}

static size_t numerals_at(const char *text)
{
    size_t length = 0;
    while (is_numeral(text[length]))
        length++;
    return length;
}

/* Joins the names that `a` and `b` begin with, which end at a slash. Moves `*out` past what it
 * wrote, or returns false if they differ in more than numbers. */
static bool join_names(char **out, const char *a, const char *b)
{
    while (*a && *a != '/') {
        size_t in_a = numerals_at(a), in_b = numerals_at(b);
        if (!in_a != !in_b || (!in_a && *a != *b))
            return false;
        if (!in_a) {
            *(*out)++ = *a++;
            b++;
            continue;
        }
        if (in_a == in_b && memcmp(a, b, in_a) == 0)
            *out = mempcpy(*out, a, in_a);
        else
            *(*out)++ = '*';
        a += in_a;
        b += in_b;
    }
    return !*b || *b == '/';
}

/* `out` has room for `a` and ALL_BELOW. */
static void join_paths(char *out, const char *a, const char *b)
{
    for (;;) {
        const char *a_end = strchrnul(a, '/'), *b_end = strchrnul(b, '/');
        bool are_level = *a_end == *b_end && strcmp(a, ALL_BELOW) != 0 && strcmp(b, ALL_BELOW) != 0;
        char *end = out;
        if (!are_level || !join_names(&end, a, b)) {
            stpcpy(out, are_level && !*a_end ? "*" : ALL_BELOW);
            return;
        }
        *end = *a_end;
        if (!*a_end)
            return;
        out = end + 1;
        a = a_end + 1;
        b = b_end + 1;
    }
}

/* A merge calls it for nearly every file of every rank, and the pattern seldom changes. */
char *pattern_join(const char *a, const char *b)
{
    size_t folder = 0, at = 0;
    for (; a[at] && a[at] == b[at]; at++)
        folder = a[at] == '/' ? at + 1 : folder;
    if (a[at] == b[at] || strcmp(a + folder, ALL_BELOW) == 0)
        return NULL;
    char usual[IO_PATH_BYTES];
    size_t size = strlen(a + folder) + sizeof ALL_BELOW;
    char *rest = size <= sizeof usual ? usual : xcalloc(size, 1);
    join_paths(rest, a + folder, b + folder);
    char *joined = strcmp(rest, a + folder) ? xformat("%.*s%s", (int)folder, a, rest) : NULL;
    if (rest != usual)
        free(rest);
    return joined;
}

/* Takes over `text`, unless it is NULL. */
static void replace(const char **field, char *text)
{
    if (text) {
        free((char *)*field);
        *field = text;
    }
}

void file_row_add(struct file_row *sum, const struct file_row *more)
{
    sum->is_pattern = sum->is_pattern || more->is_pattern || strcmp(sum->path, more->path) != 0;
    replace(&sum->path, pattern_join(sum->path, more->path));
    replace(&sum->mount, pattern_join(sum->mount, more->mount));
    if (strcmp(sum->type, more->type) != 0 && strcmp(sum->type, "*") != 0)
        replace(&sum->type, xstrdup("*"));
    if (more->longest_ns > sum->longest_ns ||
        (more->longest_ns == sum->longest_ns && strcmp(more->region, sum->region) < 0)) {
        sum->longest_ns = more->longest_ns;
        replace(&sum->region, xstrdup(more->region));
    }
    sum->files = add_counts(sum->files, more->files);
    io_figures_add(&sum->io, &more->io);
}

static int compare_keys(const void *first, const void *second)
{
    return COMPARE(((const struct file_row *)first)->key, ((const struct file_row *)second)->key);
}

static bool fold_alike(void *kept, const void *next)
{
    struct file_row *sum = kept;
    if (compare_keys(kept, next) != 0)
        return false;
    file_row_add(sum, next);
    if (!sum->is_pattern)
        sum->files = 1;
    return true;
}

/* The first `spared` rows stay as they are. Leaves the rows by falling time. */
static void group_files(struct table *files, size_t spared, enum likeness likeness)
{
    for (size_t i = 0; i < files->count; i++) {
        struct file_row *file = table_row(files, i);
        uint64_t keys[LIKENESSES];
        file_keys(file, keys);
        file->key = keys[i < spared ? SAME_FILE : likeness];
    }
    table_fold(files, compare_keys, fold_alike);
    table_sort(files, compare_file_times);
}

void files_fold(struct table *files, size_t most)
{
    static const struct {
        enum likeness likeness;
        size_t spared_eighths;
    } rounds[] = {{SAME_BUT_NUMBERS, 4}, {SAME_FOLDER, 4}, {SAME_MOUNT, 5}, {ANY_FILE, 7}};
    group_files(files, 0, SAME_FILE);
    for (size_t i = 0; i < LENGTH_OF(rounds) && files->count > most; i++) {
        group_files(files, most * rounds[i].spared_eighths / 8, rounds[i].likeness);
        group_files(files, 0, SAME_FILE); /* a new pattern may be one that was spared */
    }
}
