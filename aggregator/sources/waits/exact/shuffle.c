#include "sources/waits/exact/shuffle.h"

#include "sources/waits/exact/agreement.h"
#include "util/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BLOCK_ROWS = 1 << 15,
    RUN_ROWS = 1 << 16,
};

/* A sender's file is a row of blocks, of which all but the last have BLOCK_ROWS rows. A block
 * begins with where each receiver's rows start in it, and with where the last one's end. */
struct shuffle {
    struct conference *conference;
    const char *folder, *name;
    size_t row_size;
    int senders, receivers;
    struct sorter *received;
    bool has_failed;

    int fd; /* of its own file, or -1 */
    uint64_t blocks;
    size_t count;
    char *rows, *dealt; /* in the order of sending, and by receiver */
    int *addresses;
};

static size_t starts_size(const struct shuffle *shuffle)
{
    return ((size_t)shuffle->receivers + 1) * sizeof(uint32_t);
}

static uint64_t block_size(const struct shuffle *shuffle)
{
    return starts_size(shuffle) + BLOCK_ROWS * shuffle->row_size;
}

static char *path_of(const struct shuffle *shuffle, int sender)
{
    return xformat("%s/%s-%d", shuffle->folder, shuffle->name, sender);
}

static bool has_file(const struct shuffle *shuffle)
{
    const struct crew *crew = shuffle->conference->crew;
    return crew->size > 1 && crew->member < shuffle->senders;
}

struct shuffle *shuffle_create(struct conference *conference, const char *folder, const char *name,
                               size_t row_size, int senders, int receivers)
{
    struct shuffle *shuffle = xcalloc(1, sizeof *shuffle);
    *shuffle = (struct shuffle){conference,
                                folder,
                                name,
                                row_size,
                                senders,
                                receivers,
                                sorter_create(folder, row_size, RUN_ROWS),
                                .fd = -1};
    if (conference->crew->size > 1) {
        shuffle->rows = xreallocarray(NULL, BLOCK_ROWS, row_size);
        shuffle->dealt = xreallocarray(NULL, BLOCK_ROWS, row_size);
        shuffle->addresses = xreallocarray(NULL, BLOCK_ROWS, sizeof *shuffle->addresses);
    }
    if (has_file(shuffle)) {
        char *path = path_of(shuffle, conference->crew->member);
        shuffle->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        shuffle->has_failed = shuffle->fd < 0;
        free(path);
    }
    return shuffle;
}

static void write_block(struct shuffle *shuffle)
{
    size_t size = shuffle->row_size, count = shuffle->count;
    uint32_t *starts = xcalloc(1, starts_size(shuffle));
    for (size_t i = 0; i < count; i++)
        starts[shuffle->addresses[i]]++;
    for (int to = 1; to <= shuffle->receivers; to++)
        starts[to] += starts[to - 1];
    for (size_t i = 0; i < count; i++)
        memcpy(shuffle->dealt + --starts[shuffle->addresses[i]] * size, shuffle->rows + i * size,
               size);
    uint64_t at = shuffle->blocks++ * block_size(shuffle);
    shuffle->has_failed =
        shuffle->has_failed || file_write_at(shuffle->fd, starts, starts_size(shuffle), at) < 0 ||
        file_write_at(shuffle->fd, shuffle->dealt, count * size, at + starts_size(shuffle)) < 0;
    shuffle->count = 0;
    free(starts);
}

void shuffle_send(struct shuffle *shuffle, int to, const void *row)
{
    if (to == shuffle->conference->crew->member) {
        sorter_add(shuffle->received, row);
        return;
    }
    memcpy(shuffle->rows + shuffle->count * shuffle->row_size, row, shuffle->row_size);
    shuffle->addresses[shuffle->count++] = to;
    if (shuffle->count == BLOCK_ROWS)
        write_block(shuffle);
}

static bool take_block(struct shuffle *shuffle, int fd, uint64_t at)
{
    size_t size = shuffle->row_size, member = (size_t)shuffle->conference->crew->member;
    uint32_t range[2];
    if (file_read_at(fd, range, sizeof range, at + member * sizeof *range) < 0 ||
        range[0] > range[1] || range[1] > BLOCK_ROWS)
        return false;
    size_t count = range[1] - range[0];
    if (file_read_at(fd, shuffle->rows, count * size, at + starts_size(shuffle) + range[0] * size) <
        0)
        return false;
    for (size_t i = 0; i < count; i++)
        sorter_add(shuffle->received, shuffle->rows + i * size);
    return true;
}

/* Returns false if the merge has been given up. */
static bool take_from(struct shuffle *shuffle, int sender)
{
    char *path = path_of(shuffle, sender);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status = {0};
    bool goes_on = true;
    shuffle->has_failed = shuffle->has_failed || fd < 0 || fstat(fd, &status) < 0;
    for (uint64_t at = 0; goes_on && !shuffle->has_failed && at < (uint64_t)status.st_size;
         at += block_size(shuffle)) {
        shuffle->has_failed = !take_block(shuffle, fd, at);
        goes_on = shuffle->conference->goes_on(shuffle->conference);
    }
    if (fd >= 0)
        close(fd);
    free(path);
    return goes_on;
}

static void free_blocks(struct shuffle *shuffle)
{
    free(shuffle->rows);
    free(shuffle->dealt);
    free(shuffle->addresses);
    shuffle->rows = shuffle->dealt = NULL;
    shuffle->addresses = NULL;
}

bool shuffle_deliver(struct shuffle *shuffle)
{
    const struct crew *crew = shuffle->conference->crew;
    if (shuffle->count)
        write_block(shuffle);
    /* A network file system may tell of a full disk only now. */
    if (shuffle->fd >= 0 && close(shuffle->fd) < 0)
        shuffle->has_failed = true;
    shuffle->fd = -1;
    if (!agree_on_sums(crew, NULL, 0))
        return false;
    /* Each starts with another file, so that they do not all ask for one at once. */
    for (int i = 0; crew->member < shuffle->receivers && i < shuffle->senders; i++) {
        int sender = (crew->member + i) % shuffle->senders;
        if (sender != crew->member && !take_from(shuffle, sender))
            return false;
    }
    free_blocks(shuffle);
    if (!agree_on_sums(crew, NULL, 0))
        return false;
    if (has_file(shuffle)) {
        char *path = path_of(shuffle, crew->member);
        unlink(path);
        free(path);
    }
    return true;
}

struct sorter *shuffle_received(const struct shuffle *shuffle)
{
    return shuffle->received;
}

bool shuffle_has_failed(const struct shuffle *shuffle)
{
    return shuffle->has_failed || sorter_has_failed(shuffle->received);
}

void shuffle_destroy(struct shuffle *shuffle)
{
    if (!shuffle)
        return;
    if (shuffle->fd >= 0)
        close(shuffle->fd);
    free_blocks(shuffle);
    sorter_destroy(shuffle->received);
    free(shuffle);
}
