#include "sources/waits/exact/sorter.h"

#include "util/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_RUNS = 128, /* that are merged at once */
    FEW_ROWS = 16,
};

/* Reads one run of the file. */
struct cursor {
    uint64_t key; /* of the row `at` */
    char *block, *at, *block_end;
    uint64_t next, end; /* rows of the file that are still to be read */
};

struct sorter {
    const char *folder;
    size_t row_size, room;
    char *added, *sorted; /* each has room for `room` rows */
    size_t count;         /* in memory */
    bool is_closed, has_failed;

    /* The file holds sorted runs of `run_rows` each, of which only the last may be shorter. */
    int fd;
    uint64_t file_rows, run_rows;

    struct cursor cursors[MOST_RUNS], *heap[MOST_RUNS];
    size_t heap_count, block_rows;
    bool has_given; /* the top of the heap is at a row that was returned */
};

static uint64_t key_of(const void *row)
{
    return *(const uint64_t *)row;
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(key_of(a), key_of(b));
}

struct sorter *sorter_create(const char *folder, size_t row_size, size_t run_rows)
{
    struct sorter *sorter = xcalloc(1, sizeof *sorter);
    sorter->folder = folder;
    sorter->row_size = row_size;
    sorter->run_rows = sorter->room = run_rows > MOST_RUNS ? run_rows : MOST_RUNS;
    sorter->added = xreallocarray(NULL, sorter->room, row_size);
    sorter->sorted = xreallocarray(NULL, sorter->room, row_size);
    sorter->fd = -1;
    return sorter;
}

struct place {
    uint64_t key;
    size_t row;
};

static void sort_bucket(struct place *places, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (places[i - 1].key <= places[i].key)
            continue;
        if (count > FEW_ROWS) {
            qsort(places, count, sizeof *places, compare_keys);
            return;
        }
        struct place place = places[i];
        size_t to = i;
        for (; to && places[to - 1].key > place.key; to--)
            places[to] = places[to - 1];
        places[to] = place;
    }
}

/* Deals the rows out to about as many buckets as there are rows, and then sorts each bucket. */
static void sort_memory(struct sorter *sorter)
{
    size_t count = sorter->count, size = sorter->row_size;
    if (!count)
        return;
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = key_of(sorter->added + i * size);
        least = key < least ? key : least;
        most = key > most ? key : most;
    }
    int shift = 0;
    while ((most - least) >> shift > count)
        shift++;

    uint32_t *starts = xcalloc(count + 2, sizeof *starts);
    struct place *places = xcalloc(count, sizeof *places);
    for (size_t i = 0; i < count; i++)
        starts[(key_of(sorter->added + i * size) - least) >> shift]++;
    for (size_t bucket = 1; bucket < count + 2; bucket++)
        starts[bucket] += starts[bucket - 1];
    for (size_t i = 0; i < count; i++) {
        uint64_t key = key_of(sorter->added + i * size);
        places[--starts[(key - least) >> shift]] = (struct place){key, i};
    }
    for (size_t bucket = 0; bucket <= count; bucket++)
        sort_bucket(places + starts[bucket], starts[bucket + 1] - starts[bucket]);
    for (size_t i = 0; i < count; i++)
        memcpy(sorter->sorted + i * size, sorter->added + places[i].row * size, size);
    free(places);
    free(starts);
}

static void write_rows(struct sorter *sorter, int fd, const char *rows, size_t count,
                       uint64_t *written)
{
    size_t size = sorter->row_size;
    sorter->has_failed =
        sorter->has_failed || file_write_at(fd, rows, count * size, *written * size) < 0;
    *written += count;
}

static void write_run(struct sorter *sorter)
{
    if (!sorter->file_rows)
        sorter->fd = file_open_nameless(sorter->folder);
    sort_memory(sorter);
    write_rows(sorter, sorter->fd, sorter->sorted, sorter->count, &sorter->file_rows);
    sorter->count = 0;
}

void sorter_add(struct sorter *sorter, const void *row)
{
    if (sorter->count == sorter->room)
        write_run(sorter);
    memcpy(sorter->added + sorter->count++ * sorter->row_size, row, sorter->row_size);
}

/* Returns false at the run's end. */
static bool read_block(struct sorter *sorter, struct cursor *cursor)
{
    uint64_t left = cursor->end - cursor->next;
    size_t count = left < sorter->block_rows ? left : sorter->block_rows, size = sorter->row_size;
    if (!count || sorter->has_failed)
        return false;
    sorter->has_failed =
        file_read_at(sorter->fd, cursor->block, count * size, cursor->next * size) < 0;
    cursor->next += count;
    cursor->at = cursor->block;
    cursor->block_end = cursor->block + count * size;
    return !sorter->has_failed;
}

static void sift_down(struct sorter *sorter, size_t at)
{
    struct cursor **heap = sorter->heap, *moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < sorter->heap_count; at = child) {
        if (child + 1 < sorter->heap_count)
            child += heap[child + 1]->key < heap[child]->key;
        if (moved->key <= heap[child]->key)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* Starts to merge up to MOST_RUNS runs, from that row of the file on. */
static void open_runs(struct sorter *sorter, uint64_t first)
{
    uint64_t runs = (sorter->file_rows - first + sorter->run_rows - 1) / sorter->run_rows;
    runs = runs < MOST_RUNS ? runs : MOST_RUNS;
    sorter->block_rows = sorter->room / runs;
    sorter->heap_count = 0;
    sorter->has_given = false;
    for (size_t i = 0; i < runs; i++, first += sorter->run_rows) {
        struct cursor *cursor = &sorter->cursors[i];
        *cursor =
            (struct cursor){.block = sorter->sorted + i * sorter->block_rows * sorter->row_size,
                            .next = first,
                            .end = first + sorter->run_rows};
        cursor->end = cursor->end < sorter->file_rows ? cursor->end : sorter->file_rows;
        if (read_block(sorter, cursor)) {
            cursor->key = key_of(cursor->at);
            sorter->heap[sorter->heap_count++] = cursor;
        }
    }
    for (size_t at = sorter->heap_count; at--;)
        sift_down(sorter, at);
}

const void *sorter_next(struct sorter *sorter)
{
    if (sorter->has_given && sorter->heap_count) {
        struct cursor *top = sorter->heap[0];
        top->at += sorter->row_size;
        if (top->at < top->block_end || read_block(sorter, top))
            top->key = key_of(top->at);
        else
            sorter->heap[0] = sorter->heap[--sorter->heap_count];
        sift_down(sorter, 0);
    }
    sorter->has_given = true;
    return sorter->heap_count ? sorter->heap[0]->at : NULL;
}

/* Replaces the file by one whose runs are MOST_RUNS times as long. */
static bool lengthen_runs(struct sorter *sorter, struct conference *conference)
{
    int fd = file_open_nameless(sorter->folder);
    uint64_t written = 0;
    bool goes_on = true;
    while (goes_on && !sorter->has_failed && written < sorter->file_rows) {
        open_runs(sorter, written);
        size_t count = 0;
        for (const void *row; goes_on && (row = sorter_next(sorter));) {
            memcpy(sorter->added + count++ * sorter->row_size, row, sorter->row_size);
            if (count == sorter->room) {
                write_rows(sorter, fd, sorter->added, count, &written);
                count = 0;
                goes_on = conference->goes_on(conference);
            }
        }
        write_rows(sorter, fd, sorter->added, count, &written);
    }
    close(sorter->fd);
    sorter->fd = fd;
    sorter->run_rows *= MOST_RUNS;
    return goes_on;
}

static bool close_adding(struct sorter *sorter, struct conference *conference)
{
    sorter->is_closed = true;
    if (sorter->file_rows)
        write_run(sorter);
    else
        sort_memory(sorter);
    while (!sorter->has_failed && sorter->file_rows > sorter->run_rows * MOST_RUNS)
        if (!lengthen_runs(sorter, conference))
            return false;
    free(sorter->added);
    sorter->added = NULL;
    return true;
}

bool sorter_rewind(struct sorter *sorter, struct conference *conference)
{
    if (!sorter->is_closed && !close_adding(sorter, conference))
        return false;
    if (sorter->file_rows) {
        open_runs(sorter, 0);
        return true;
    }
    sorter->cursors[0] = (struct cursor){
        .at = sorter->sorted, .block_end = sorter->sorted + sorter->count * sorter->row_size};
    sorter->heap[0] = sorter->cursors;
    sorter->heap_count = sorter->count > 0;
    sorter->has_given = false;
    return true;
}

bool sorter_has_failed(const struct sorter *sorter)
{
    return sorter->has_failed;
}

void sorter_destroy(struct sorter *sorter)
{
    if (!sorter)
        return;
    if (sorter->fd >= 0)
        close(sorter->fd);
    free(sorter->added);
    free(sorter->sorted);
    free(sorter);
}
