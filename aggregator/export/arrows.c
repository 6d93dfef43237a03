#include "export/arrows.h"

#include "util/alloc.h"
#include "util/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Launches are numbered in sequence, so neighbours share a page, and each pass moves through the
 * pages nearly in order. */
enum {
    PAGE_FLOWS = 1024,
    CACHED_PAGES = 512,
    SLOTS = 1 << 17,
    MOST_PAGES = SLOTS / 2,
};

/* An entry counts operations until its launch is written. Then it has this, and the next id. */
#define HAS_LEFT (UINT32_C(1) << 31)

struct page {
    size_t slot;
    uint32_t entries[PAGE_FLOWS];
};

struct arrows {
    uint64_t last_id, counted;
    uint32_t used;
    int spill, trouble;
    size_t page_count;
    uint64_t keys[SLOTS]; /* a page's number and 1; the slot gives its place in the file */
    struct page *cache[CACHED_PAGES];
};

struct arrows *arrows_create(uint64_t last_id)
{
    struct arrows *arrows = xcalloc(1, sizeof *arrows);
    arrows->last_id = last_id;
    arrows->spill = -1;
    return arrows;
}

static int open_spill(void)
{
    const char *folder = getenv("TMPDIR");
    return file_open_nameless(folder && *folder ? folder : "/tmp");
}

/* Puts a page aside, and takes up that of `slot`. A failure loses only the latter. */
static bool exchange(struct arrows *arrows, struct page *page, size_t slot)
{
    uint32_t entries[PAGE_FLOWS] = {0}; /* what a hole or the file's end reads as */
    errno = ENOSPC;
    if (arrows->trouble)
        return false;
    if ((arrows->spill < 0 && (arrows->spill = open_spill()) < 0) ||
        pread(arrows->spill, entries, sizeof entries, (off_t)(slot * sizeof entries)) < 0 ||
        pwrite(arrows->spill, page->entries, sizeof entries,
               (off_t)(page->slot * sizeof entries)) != sizeof entries) {
        arrows->trouble = errno;
        return false;
    }
    memcpy(page->entries, entries, sizeof entries);
    page->slot = slot;
    return true;
}

static uint32_t *find_entry(struct arrows *arrows, uint64_t flow, bool may_add)
{
    /* The high bits tell a rank's processes apart. The step is odd, so it visits every slot. */
    uint64_t key = flow / PAGE_FLOWS + 1;
    size_t slot = (key + key / SLOTS * UINT64_C(0x9e3779b97f4a7c15) / (UINT64_MAX / SLOTS)) % SLOTS;
    while (arrows->keys[slot] && arrows->keys[slot] != key)
        slot = (slot + 40503) % SLOTS;
    if (!arrows->keys[slot]) {
        if (may_add && arrows->page_count == MOST_PAGES)
            arrows->trouble = EOVERFLOW;
        if (!may_add || arrows->trouble)
            return NULL;
        arrows->keys[slot] = key;
        arrows->page_count++;
    }
    struct page **page = &arrows->cache[slot % CACHED_PAGES];
    if (!*page) {
        *page = xcalloc(1, sizeof **page);
        (*page)->slot = slot;
    }
    if ((*page)->slot != slot && !exchange(arrows, *page, slot))
        return NULL;
    return &(*page)->entries[flow % PAGE_FLOWS];
}

void arrows_count(struct arrows *arrows, uint64_t flow)
{
    uint32_t *entry = find_entry(arrows, flow, true);
    if (entry && ++arrows->counted >= HAS_LEFT)
        arrows->trouble = EOVERFLOW;
    else if (entry)
        ++*entry;
}

uint64_t arrows_leave(struct arrows *arrows, uint64_t flow, uint64_t *first_id)
{
    uint32_t *entry = arrows->counted < HAS_LEFT ? find_entry(arrows, flow, false) : NULL;
    uint32_t count = entry && *entry < HAS_LEFT ? *entry : 0;
    *first_id = arrows->last_id + 1 + arrows->used;
    if (count)
        *entry = HAS_LEFT | arrows->used;
    arrows->used += count;
    return count;
}

uint64_t arrows_arrive(struct arrows *arrows, uint64_t flow)
{
    uint32_t *entry = find_entry(arrows, flow, false);
    return entry && *entry >= HAS_LEFT ? arrows->last_id + 1 + ((*entry)++ - HAS_LEFT) : 0;
}

int arrows_trouble(const struct arrows *arrows)
{
    return arrows->trouble;
}

uint64_t arrows_destroy(struct arrows *arrows)
{
    uint64_t last_id = arrows->last_id + arrows->used;
    for (size_t i = 0; i < CACHED_PAGES; i++)
        free(arrows->cache[i]);
    if (arrows->spill >= 0)
        close(arrows->spill);
    free(arrows);
    return last_id;
}
