#include "sources/waits/sampled/shelf.h"

#include "sources/waits/sampled/pooling.h"
#include "util/alloc.h"
#include "util/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FEWEST_SLOTS = 7,
    OPEN_FILES = 13,
    MOST_STRETCH = 32, /* of most_in_memory, if no more can be written */
};

struct place {
    int64_t rank;
    uint64_t offset; /* among the blocks of its member, or among all once they are pooled */
    uint32_t size;
    int32_t member;
};

struct slot {
    int64_t rank;
    struct bytes block; /* empty if the slot is free */
};

struct open_file {
    int member, fd;
};

struct shelf {
    size_t most_in_memory;
    struct table places;
    int member;

    /* This process's blocks: the first in a file, and the rest in memory. */
    int fd;
    bool is_stuck; /* no more can be written */
    bool lacks_room;
    uint64_t bytes_in_file;
    struct bytes latest;

    char *folder;     /* where each member has its file; NULL if that has no name */
    bool is_in_files; /* all members' blocks are */
    struct open_file files[OPEN_FILES];

    struct slot *slots;
    size_t slot_count;
};

static const struct schema place_schema = {.row_size = sizeof(struct place)};

struct shelf *shelf_create(size_t most_in_memory)
{
    struct shelf *shelf = xcalloc(1, sizeof *shelf);
    *shelf = (struct shelf){most_in_memory, {&place_schema}, .fd = -1};
    for (size_t i = 0; i < OPEN_FILES; i++)
        shelf->files[i].fd = -1;
    return shelf;
}

static char *path_of(const struct shelf *shelf, int member)
{
    return xformat("%s/samples-%d", shelf->folder, member);
}

struct shelf *shelf_create_shared(size_t most_in_memory, struct conference *conference)
{
    struct shelf *shelf = shelf_create(most_in_memory);
    shelf->member = conference->crew->member;
    if (conference->crew->size > 1) {
        const char *folder = conference->scratch_folder(conference);
        shelf->folder = folder ? xstrdup(folder) : NULL;
        shelf->is_stuck = !folder;
    }
    return shelf;
}

void shelf_destroy(struct shelf *shelf)
{
    if (!shelf)
        return;
    if (shelf->folder) { /* the rest of the merge may need the room */
        char *path = path_of(shelf, shelf->member);
        unlink(path);
        free(path);
    }
    for (size_t i = 0; i < shelf->slot_count; i++)
        bytes_clear(&shelf->slots[i].block);
    for (size_t i = 0; i < OPEN_FILES; i++)
        if (shelf->files[i].fd >= 0)
            close(shelf->files[i].fd);
    if (shelf->fd >= 0)
        close(shelf->fd);
    table_clear(&shelf->places);
    bytes_clear(&shelf->latest);
    free(shelf->slots);
    free(shelf->folder);
    free(shelf);
}

static void spill(struct shelf *shelf)
{
    if (shelf->fd < 0) {
        char *path = shelf->folder ? path_of(shelf, shelf->member) : NULL;
        shelf->fd = path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                         : file_open_nameless(scratch_path());
        free(path);
    }
    shelf->is_stuck = shelf->fd < 0 || file_write_at(shelf->fd, shelf->latest.data,
                                                     shelf->latest.size, shelf->bytes_in_file) < 0;
    if (shelf->is_stuck)
        return;
    shelf->bytes_in_file += shelf->latest.size;
    shelf->latest.size = 0;
}

void shelf_put(struct shelf *shelf, int64_t rank, const struct bytes *block)
{
    shelf->lacks_room =
        shelf->is_stuck && shelf->latest.size > MOST_STRETCH * shelf->most_in_memory;
    if (!block->size || block->size > UINT32_MAX || shelf->lacks_room)
        return;
    table_append(&shelf->places, &(struct place){rank, shelf->bytes_in_file + shelf->latest.size,
                                                 (uint32_t)block->size});
    bytes_add(&shelf->latest, block->data, block->size);
    if (shelf->latest.size > shelf->most_in_memory && !shelf->is_stuck)
        spill(shelf);
}

static int by_rank(const void *first, const void *second)
{
    const struct place *a = first, *b = second;
    int order = COMPARE(a->rank, b->rank);
    order = order ? order : COMPARE(a->member, b->member);
    return order ? order : COMPARE(a->offset, b->offset);
}

static bool is_same_rank(void *kept, const void *next)
{
    return ((struct place *)kept)->rank == ((const struct place *)next)->rank;
}

static uint64_t total_size(const struct shelf *shelf)
{
    uint64_t total = 0;
    FOR_EACH_ROW (const struct place, place, &shelf->places)
        total += place->size;
    return total;
}

void shelf_close(struct shelf *shelf)
{
    table_fold(&shelf->places, by_rank, is_same_rank);
    uint64_t fitting = shelf->most_in_memory * shelf->places.count / (total_size(shelf) + 1);
    shelf->slot_count = fitting > FEWEST_SLOTS ? fitting | 1 : FEWEST_SLOTS;
    if (shelf->slot_count > shelf->places.count)
        shelf->slot_count = shelf->places.count + 1;
    shelf->slots = xcalloc(shelf->slot_count, sizeof *shelf->slots);
}

static void absorb_places(const char *data, void *context)
{
    table_unpack(data, &((struct shelf *)context)->places);
}

static void pack_places(struct bytes *bytes, void *context)
{
    table_pack(&((struct shelf *)context)->places, bytes);
}

static void absorb_blocks(const char *data, void *context)
{
    struct shelf *shelf = context;
    size_t first = shelf->places.count, size = 0;
    data = table_unpack(data, &shelf->places);
    for (size_t i = first; i < shelf->places.count; i++) {
        struct place *place = table_row(&shelf->places, i);
        place->offset += shelf->latest.size;
        size += place->size;
    }
    bytes_add(&shelf->latest, data, size);
}

static void pack_blocks(struct bytes *bytes, void *context)
{
    const struct shelf *shelf = context;
    table_pack(&shelf->places, bytes);
    bytes_add(bytes, shelf->latest.data, shelf->latest.size);
}

static void forget(void *context)
{
    struct shelf *shelf = context;
    table_clear(&shelf->places);
    bytes_clear(&shelf->latest);
}

/* Others can count on a file only once it is closed. */
static bool publish(struct shelf *shelf)
{
    if (!shelf->is_stuck)
        spill(shelf);
    bool is_closed = shelf->fd >= 0 && close(shelf->fd) == 0;
    shelf->fd = -1;
    bytes_clear(&shelf->latest);
    return is_closed && !shelf->is_stuck;
}

static bool share_through_files(struct shelf *shelf, struct conference *conference)
{
    shelf->is_in_files = true;
    int64_t failures = !publish(shelf);
    if (!pool_sums(conference->crew, &failures, 1))
        return false;
    shelf->lacks_room = failures;
    if (failures)
        table_clear(&shelf->places);
    return pool_all(conference->crew, &(struct reduction){absorb_places, pack_places, shelf},
                    forget);
}

bool shelf_share(struct shelf *shelf, struct conference *conference)
{
    const struct crew *crew = conference->crew;
    FOR_EACH_ROW (struct place, place, &shelf->places)
        place->member = crew->member;
    int64_t total = (int64_t)total_size(shelf), failures = shelf->lacks_room;
    bool is_shared = pool_sums(crew, &total, 1) && pool_sums(crew, &failures, 1);
    shelf->lacks_room = failures;
    if (failures) {
        forget(shelf);
    } else if (is_shared && crew->size > 1) {
        is_shared =
            (uint64_t)total <= shelf->most_in_memory
                ? pool_all(crew, &(struct reduction){absorb_blocks, pack_blocks, shelf}, forget)
                : share_through_files(shelf, conference);
    }
    shelf_close(shelf);
    return is_shared;
}

bool shelf_lacks_room(const struct shelf *shelf)
{
    return shelf->lacks_room;
}

static const struct place *place_at(const struct shelf *shelf, size_t index)
{
    return table_row(&shelf->places, index);
}

size_t shelf_count(const struct shelf *shelf)
{
    return shelf->places.count;
}

int64_t shelf_rank(const struct shelf *shelf, size_t index)
{
    return place_at(shelf, index)->rank;
}

bool shelf_is_own(const struct shelf *shelf, size_t index)
{
    return place_at(shelf, index)->member == shelf->member;
}

static const struct place *place_of(const struct shelf *shelf, int64_t rank)
{
    size_t count = shelf->places.count;
    if ((uint64_t)rank < count && place_at(shelf, (size_t)rank)->rank == rank)
        return place_at(shelf, (size_t)rank);
    return count ? bsearch(&rank, shelf->places.rows, count, sizeof(struct place), compare_integers)
                 : NULL;
}

static int file_of(struct shelf *shelf, int member)
{
    if (!shelf->is_in_files)
        return shelf->fd;
    struct open_file *file = &shelf->files[member % OPEN_FILES];
    if (file->fd < 0 || file->member != member) {
        if (file->fd >= 0)
            close(file->fd);
        char *path = path_of(shelf, member);
        *file = (struct open_file){member, open(path, O_RDONLY | O_CLOEXEC)};
        free(path);
    }
    return file->fd;
}

const void *shelf_fetch(struct shelf *shelf, int64_t rank, size_t *size)
{
    const struct place *place = place_of(shelf, rank);
    if (!place)
        return NULL;
    *size = place->size;
    if (!shelf->is_in_files && place->offset >= shelf->bytes_in_file)
        return shelf->latest.data + (place->offset - shelf->bytes_in_file);

    struct slot *slot = &shelf->slots[(uint64_t)rank % shelf->slot_count];
    struct bytes *block = &slot->block;
    if (block->size && slot->rank == rank)
        return block->data;
    if (block->capacity < *size || block->capacity > 2 * *size) {
        block->data = xreallocarray(block->data, *size, 1);
        block->capacity = *size;
    }
    bool is_read =
        file_read_at(file_of(shelf, place->member), block->data, *size, place->offset) == 0;
    slot->rank = rank;
    block->size = is_read ? *size : 0;
    return is_read ? block->data : NULL;
}
