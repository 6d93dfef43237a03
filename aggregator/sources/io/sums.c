/* A time's minimum and maximum over ranks cannot be worked out from the parts of a pattern, and
 * which files will be too many is not known until the end. So each rank is added to several ways of
 * grouping at once, the schemes. One that gets too many rows is given up, which happens in every
 * order or in none. The finest that is left is the result. */
#include "sources/io/sums.h"

#include "model/spread.h"
#include "sources/io/patterns.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

enum scheme {
    EACH_FILE,
    FAMILIES,
    COSTLY_FAMILIES,
    COSTLY_FOLDERS,
    EACH_FILE_SYSTEM, /* from here on, of a rank's places and not of its files */
    EACH_TYPE,
    TOTAL,
    SCHEMES
};

/* A file is costly with this share of its rank's time in files. */
enum {
    COSTLY_ONE_IN = 32
};

static const struct {
    enum likeness of_costly, of_others;
    size_t most_rows;
} schemes[SCHEMES] = {
    [EACH_FILE] = {SAME_FILE, SAME_FILE, MOST_STEP_FILES},
    [FAMILIES] = {SAME_BUT_NUMBERS, SAME_BUT_NUMBERS, MOST_STEP_FILES},
    [COSTLY_FAMILIES] = {SAME_BUT_NUMBERS, SAME_MOUNT, MOST_STEP_FILES},
    [COSTLY_FOLDERS] = {SAME_FOLDER, SAME_MOUNT, MOST_STEP_FILES},
    [EACH_FILE_SYSTEM] = {SAME_MOUNT, SAME_MOUNT, MOST_STEP_FILE_SYSTEMS},
    [EACH_TYPE] = {SAME_TYPE, SAME_TYPE, MOST_STEP_FILE_SYSTEMS},
    [TOTAL] = {ANY_FILE, ANY_FILE, 1},
};

enum {
    SLOTS = 16 * MOST_STEP_FILES, /* a power of two, and well over the rows of all schemes */
    GIVEN_UP = -1,                /* as the `ranks` of the one row that such a scheme keeps */
    UNTOUCHED = -1,               /* as a `rank_ns` */
};

struct io_sums {
    struct profile *step;
    struct table *rows;
    uint32_t *slots; /* each has a row plus one, or 0 */
    size_t counts[SCHEMES];
};

struct io_sums *io_sums_create(struct profile *step)
{
    struct io_sums *sums = xcalloc(1, sizeof *sums);
    sums->step = step;
    sums->rows = io_table(step, FILES_TABLE);
    return sums;
}

void io_sums_destroy(struct io_sums *sums)
{
    if (sums)
        free(sums->slots);
    free(sums);
}

static bool is_given_up(const struct io_sums *sums, int scheme)
{
    return sums->counts[scheme] > schemes[scheme].most_rows;
}

static uint32_t *slot_of(struct io_sums *sums, int scheme, uint64_t key)
{
    if (!sums->slots)
        sums->slots = xcalloc(SLOTS, sizeof *sums->slots);
    size_t at = (size_t)((key + (uint64_t)scheme) * UINT64_C(0x9e3779b97f4a7c15) >> 40);
    for (;; at++) {
        uint32_t *slot = &sums->slots[at % SLOTS];
        const struct file_row *row = *slot ? table_row(sums->rows, *slot - 1) : NULL;
        if (!row || (row->key == key && row->scheme == scheme))
            return slot;
    }
}

static void give_up(struct io_sums *sums, int scheme)
{
    size_t kept = 0;
    free(sums->slots);
    sums->slots = NULL;
    FOR_EACH_ROW (struct file_row, row, sums->rows) {
        if (row->scheme == scheme) {
            row_free_text(sums->rows->schema, row);
            continue;
        }
        struct file_row *moved = memmove(table_row(sums->rows, kept++), row, sizeof *row);
        if (moved->ranks != GIVEN_UP)
            *slot_of(sums, moved->scheme, moved->key) = (uint32_t)kept;
    }
    sums->rows->count = kept;
    sums->counts[scheme] = SIZE_MAX;
    table_append(sums->rows,
                 &(struct file_row){.ranks = GIVEN_UP, .scheme = scheme, .rank_ns = UNTOUCHED});
}

static void note_costliest(struct file_row *sum, const char *path, int64_t time_ns)
{
    if (!*path || time_ns < sum->costliest_ns ||
        (time_ns == sum->costliest_ns && *sum->costliest && strcmp(path, sum->costliest) >= 0))
        return;
    free((char *)sum->costliest);
    sum->costliest = xstrdup(path);
    sum->costliest_ns = time_ns;
}

static void note_sample(struct file_row *sum, uint64_t key, int64_t sharers)
{
    if (!sharers || (sum->sharers && key > sum->sample_key))
        return;
    sum->sharers = sharers + (key == sum->sample_key ? sum->sharers : 0);
    sum->sample_key = key;
}

/* Adds all but the figures over ranks, and returns the sum; NULL if the scheme is given up. */
static struct file_row *add_row(struct io_sums *sums, int scheme, uint64_t key,
                                const struct file_row *more)
{
    if (is_given_up(sums, scheme))
        return NULL;
    uint32_t *slot = slot_of(sums, scheme, key);
    if (*slot) {
        struct file_row *sum = table_row(sums->rows, *slot - 1);
        file_row_add(sum, more);
        return sum;
    }
    if (++sums->counts[scheme] > schemes[scheme].most_rows) {
        give_up(sums, scheme);
        return NULL;
    }
    *slot = (uint32_t)sums->rows->count + 1;
    return table_append(sums->rows,
                        &(struct file_row){more->path, more->mount, more->type, more->is_pattern,
                                           more->files, more->longest_ns, more->region, more->io,
                                           .key = key, .scheme = scheme, .rank_ns = UNTOUCHED});
}

/* A row that the rank in hand has added to. Rows move when a scheme is given up. */
struct touched {
    uint64_t key;
    int scheme;
};

static void add_row_of_rank(struct io_sums *sums, const struct file_row *file, int first_scheme,
                            int end_scheme, int64_t costly_ns, struct table *touched)
{
    uint64_t keys[LIKENESSES];
    file_keys(file, keys);
    int64_t time_ns = io_time_ns(&file->io);
    for (int scheme = first_scheme; scheme < end_scheme; scheme++) {
        uint64_t key =
            keys[time_ns >= costly_ns ? schemes[scheme].of_costly : schemes[scheme].of_others];
        struct file_row *sum = add_row(sums, scheme, key, file);
        if (!sum)
            continue;
        if (sum->rank_ns == UNTOUCHED) {
            sum->rank_ns = 0;
            *(struct touched *)table_grow(touched, 1) = (struct touched){key, scheme};
        }
        sum->rank_ns = add_counts(sum->rank_ns, time_ns);
        if (!file->is_pattern && *file->path) {
            note_costliest(sum, file->path, time_ns);
            note_sample(sum, keys[SAME_FILE], 1);
        }
    }
}

void io_sums_add_rank(struct io_sums *sums, int64_t rank, const struct table *files,
                      const struct table *places)
{
    static const struct schema touched_schema = {.row_size = sizeof(struct touched)};
    struct table touched = {&touched_schema};
    int64_t all_ns = 0;
    FOR_EACH_ROW (const struct file_row, file, files)
        all_ns = add_counts(all_ns, io_time_ns(&file->io));
    FOR_EACH_ROW (const struct file_row, file, files)
        add_row_of_rank(sums, file, EACH_FILE, EACH_FILE_SYSTEM, all_ns / COSTLY_ONE_IN, &touched);
    FOR_EACH_ROW (const struct rank_io_row, place, places)
        add_row_of_rank(
            sums, &(struct file_row){"", place->mount, place->type, .region = "", .io = place->io},
            EACH_FILE_SYSTEM, SCHEMES, 0, &touched);
    FOR_EACH_ROW (const struct touched, at, &touched) {
        if (is_given_up(sums, at->scheme))
            continue;
        struct file_row *sum = table_row(sums->rows, *slot_of(sums, at->scheme, at->key) - 1);
        spread_add_ns(&sum->time, sum->rank_ns, rank, !sum->ranks++);
        sum->rank_ns = UNTOUCHED;
    }
    table_clear(&touched);
}

/* No rank is in both. */
static void add_ranks_of(struct file_row *sum, const struct file_row *more)
{
    spread_add(&sum->time, &more->time, !sum->ranks);
    sum->ranks += more->ranks;
    note_costliest(sum, more->costliest, more->costliest_ns);
    note_sample(sum, more->sample_key, more->sharers);
}

void io_sums_add_part(struct io_sums *sums, const struct table *files)
{
    FOR_EACH_ROW (const struct file_row, more, files) {
        struct file_row *sum =
            more->ranks == GIVEN_UP ? NULL : add_row(sums, more->scheme, more->key, more);
        if (sum)
            add_ranks_of(sum, more);
        else if (!is_given_up(sums, more->scheme))
            give_up(sums, more->scheme);
    }
}

static int compare_names(const void *first, const void *second)
{
    const struct file_row *a = first, *b = second;
    int order = COMPARE(a->is_pattern, b->is_pattern);
    order = order ? order : strcmp(a->path, b->path);
    order = order ? order : strcmp(a->mount, b->mount);
    return order ? order : strcmp(a->type, b->type);
}

/* A file that was costly to some ranks alone may have ended in a row of its own for the others. */
static bool fold_same_file(void *kept, const void *next)
{
    if (((struct file_row *)kept)->is_pattern || compare_names(kept, next) != 0)
        return false;
    file_row_add(kept, next);
    add_ranks_of(kept, next);
    return true;
}

static int finest_from(const struct io_sums *sums, int scheme)
{
    while (is_given_up(sums, scheme))
        scheme++;
    return scheme;
}

static void fill_table(const struct io_sums *sums, const struct table *all, enum io_table which,
                       int scheme, int64_t measured_ranks)
{
    struct table *rows = io_table(sums->step, which);
    FOR_EACH_ROW (const struct file_row, row, all) {
        if (row->scheme != scheme)
            continue;
        struct file_row copy = *row;
        char *below = NULL;
        if (which <= FILE_FAMILIES_TABLE && scheme >= EACH_FILE_SYSTEM) {
            copy.path = below = xformat("%s/**", strcmp(row->mount, "/") ? row->mount : "");
            copy.is_pattern = true;
        }
        table_append(rows, &copy);
        free(below);
    }
    table_fold(rows, compare_names, fold_same_file);
    FOR_EACH_ROW (struct file_row, row, rows) {
        spread_finish(&row->time, row->ranks, measured_ranks);
        if (row->is_pattern)
            continue;
        row->files = *row->path != '\0';
        *(char *)row->costliest = '\0';
        row->costliest_ns = 0;
    }
    table_sort(rows, compare_file_times);
}

/* So far a file has counted once for each of its ranks. */
static void count_files_once(struct io_sums *sums)
{
    FOR_EACH_ROW (const struct file_row, file, sums->rows) {
        if (file->scheme != EACH_FILE || file->is_pattern)
            continue;
        uint64_t keys[LIKENESSES];
        file_keys(file, keys);
        uint32_t slot = *slot_of(sums, FAMILIES, keys[SAME_BUT_NUMBERS]);
        struct file_row *family = slot ? table_row(sums->rows, slot - 1) : NULL;
        if (family && family->files >= file->ranks)
            family->files -= file->ranks - 1;
    }
}

void io_sums_finish(struct io_sums *sums, int64_t measured_ranks)
{
    if (!is_given_up(sums, EACH_FILE))
        count_files_once(sums);
    struct table all = *sums->rows;
    *sums->rows = (struct table){all.schema};
    fill_table(sums, &all, FILES_TABLE, finest_from(sums, EACH_FILE), measured_ranks);
    if (!is_given_up(sums, EACH_FILE) && sums->counts[FAMILIES] < sums->counts[EACH_FILE])
        fill_table(sums, &all, FILE_FAMILIES_TABLE, FAMILIES, measured_ranks);
    fill_table(sums, &all, FILE_SYSTEMS_TABLE, finest_from(sums, EACH_FILE_SYSTEM), measured_ranks);
    fill_table(sums, &all, IO_TOTAL_TABLE, TOTAL, measured_ranks);
    table_clear(&all);
}
