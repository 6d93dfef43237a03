#include "sources/waits/exact/chains/pages.h"

#include "util/alloc.h"
#include "util/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WAYS = 4,
    OPEN_FILES = 64,
    PAGES_FOR_A_PLACE = 4,
    LEAST_PAGES = 128,
    MOST_BYTES = 48 << 20,
    LEAST_SHIFT = 2, /* a page has 1 << shift records */
    MOST_SHIFT = 8,
};

struct page {
    int64_t file, number;
    uint64_t used; /* 0 while it is empty */
    char *bytes;
    bool is_changed;
};

struct open_file {
    int64_t file;
    int fd;
};

struct pages {
    char *stem;
    size_t record_size, page_size, sets;
    int shift;
    uint64_t uses;
    bool has_failed;
    struct page *all, *latest;
    struct open_file files[OPEN_FILES];
};

struct pages *pages_open(const char *folder, const char *name, size_t record_size, size_t places)
{
    struct pages *pages = xcalloc(1, sizeof *pages);
    size_t count = LEAST_PAGES;
    while (count < places * PAGES_FOR_A_PLACE &&
           (2 * count * record_size << LEAST_SHIFT) <= MOST_BYTES)
        count *= 2;
    pages->shift = MOST_SHIFT;
    while (pages->shift > LEAST_SHIFT && (count * record_size << pages->shift) > MOST_BYTES)
        pages->shift--;
    pages->stem = xformat("%s/%s", folder, name);
    pages->record_size = record_size;
    pages->page_size = record_size << pages->shift;
    pages->sets = count / WAYS;
    pages->latest = pages->all = xcalloc(count, sizeof *pages->all);
    for (size_t i = 0; i < count; i++)
        pages->all[i].file = -1;
    for (size_t i = 0; i < OPEN_FILES; i++)
        pages->files[i].fd = -1;
    return pages;
}

static void close_file(struct pages *pages, struct open_file *open_file)
{
    if (open_file->fd >= 0 && close(open_file->fd) < 0)
        pages->has_failed = true;
    open_file->fd = -1;
}

static int descriptor_of(struct pages *pages, int64_t file)
{
    struct open_file *open_file = &pages->files[(uint64_t)file % OPEN_FILES];
    if (open_file->fd < 0 || open_file->file != file) {
        close_file(pages, open_file);
        char *path = xformat("%s-%lld", pages->stem, (long long)file);
        *open_file = (struct open_file){file, open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
        free(path);
    }
    return open_file->fd;
}

static void write_back(struct pages *pages, struct page *page)
{
    if (page->is_changed && !pages->has_failed &&
        file_write_at(descriptor_of(pages, page->file), page->bytes, pages->page_size,
                      (uint64_t)page->number * pages->page_size) < 0)
        pages->has_failed = true;
    page->is_changed = false;
}

static void read_in(struct pages *pages, struct page *page)
{
    size_t done = 0;
    if (!page->bytes)
        page->bytes = xreallocarray(NULL, 1, pages->page_size);
    for (ssize_t length = 1; length && done < pages->page_size && !pages->has_failed;) {
        length =
            pread(descriptor_of(pages, page->file), page->bytes + done, pages->page_size - done,
                  (off_t)((size_t)page->number * pages->page_size + done));
        pages->has_failed |= length < 0 && errno != EINTR;
        done += length > 0 ? (size_t)length : 0;
    }
    memset(page->bytes + done, 0, pages->page_size - done);
}

static struct page *find_page(struct pages *pages, int64_t file, int64_t number)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = ((uint64_t)file << 40 ^ (uint64_t)number) * odd;
    struct page *set = &pages->all[(hash >> 32 & (pages->sets - 1)) * WAYS], *oldest = set;
    for (struct page *page = set; page < set + WAYS; page++) {
        if (page->number == number && page->file == file)
            return page;
        oldest = page->used < oldest->used ? page : oldest;
    }
    write_back(pages, oldest);
    oldest->file = file;
    oldest->number = number;
    read_in(pages, oldest);
    return oldest;
}

const void *pages_get(struct pages *pages, int64_t file, int64_t record)
{
    int64_t number = record >> pages->shift;
    if (pages->latest->number != number || pages->latest->file != file) {
        pages->latest = find_page(pages, file, number);
        pages->latest->used = ++pages->uses;
    }
    return pages->latest->bytes + (size_t)(record & ((1 << pages->shift) - 1)) * pages->record_size;
}

void *pages_change(struct pages *pages, int64_t file, int64_t record)
{
    void *bytes = (void *)pages_get(pages, file, record);
    pages->latest->is_changed = true;
    return bytes;
}

bool pages_have_failed(const struct pages *pages)
{
    return pages->has_failed;
}

bool pages_close(struct pages *pages)
{
    for (size_t i = 0; i < pages->sets * WAYS; i++)
        write_back(pages, &pages->all[i]);
    return pages_abandon(pages);
}

bool pages_abandon(struct pages *pages)
{
    for (size_t i = 0; i < OPEN_FILES; i++)
        close_file(pages, &pages->files[i]);
    for (size_t i = 0; i < pages->sets * WAYS; i++)
        free(pages->all[i].bytes);
    bool succeeded = !pages->has_failed;
    free(pages->all);
    free(pages->stem);
    free(pages);
    return succeeded;
}
