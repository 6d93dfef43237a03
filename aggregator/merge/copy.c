#include "merge/copy.h"

#include "merge/share.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    LEAST_BLOCKS_OF_A_PROCESS = 64
};

/* `first` and `end` are places in the new file. The file system may share the blocks, or copy them
 * on its servers. Returns 0 or an errno. */
static int copy_range(const struct byte_copy *copy, int from, int to, uint64_t first, uint64_t end)
{
    off_t from_at = (off_t)(copy->from_offset + first - copy->to_offset), to_at = (off_t)first;
    while ((uint64_t)to_at < end) {
        ssize_t size = copy_file_range(from, &from_at, to, &to_at, end - (uint64_t)to_at, 0);
        if (size == 0 || (size < 0 && errno != EINTR))
            return size ? errno : EIO;
    }
    return 0;
}

/* No two processes write into one block, since a network file system may write whole pages back.
 * So the leader has both ends, beside which HDF5 is writing. Returns the same to every member. */
static bool copy_share(const struct crew *crew, const struct byte_copy *copy, int from)
{
    uint64_t end = copy->to_offset + copy->size, member = (uint64_t)crew->member;
    uint64_t first_block = (copy->to_offset + COPY_BLOCK_BYTES - 1) / COPY_BLOCK_BYTES;
    uint64_t blocks = end / COPY_BLOCK_BYTES - first_block, size = (uint64_t)crew->size;
    int to = from < 0 ? -1 : open(copy->to, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    int cause = to < 0
                    ? ESTALE
                    : copy_range(copy, from, to,
                                 member ? (first_block + blocks * member / size) * COPY_BLOCK_BYTES
                                        : copy->to_offset,
                                 (first_block + blocks * (member + 1) / size) * COPY_BLOCK_BYTES);
    if (!cause && !member)
        cause = copy_range(copy, from, to, (first_block + blocks) * COPY_BLOCK_BYTES, end);
    /* The leader's sync reaches no other node's cache, and older copies are removed after it. */
    if (!cause && member && !crew->forked && fdatasync(to) < 0 && errno != EINVAL)
        cause = errno;
    if (to >= 0 && close(to) < 0 && !cause)
        cause = errno;
    return agree_on_cause(crew, cause) == 0;
}

void copy_serve(const struct crew *crew, const char *order)
{
    struct byte_copy copy;
    struct stat found;
    memcpy(&copy, order, sizeof copy);
    int from = open(copy.from, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    /* Another job may have replaced the file that the leader has open. */
    bool is_same = from >= 0 && fstat(from, &found) == 0 && file_is_same(&found, &copy.from_file);
    copy_share(crew, &copy, is_same ? from : -1);
    if (from >= 0)
        close(from);
}

bool copy_in_shares(const struct byte_copy *copy, const void *context)
{
    const struct merge_means *means = context;
    if (means->crew) {
        struct bytes order = {0};
        bytes_add(&order, &(char){ORDER_COPY}, 1);
        bytes_add(&order, copy, sizeof *copy);
        bool is_sent = crew_broadcast(means->crew, &order);
        bytes_clear(&order);
        return is_sent && copy_share(means->crew, copy, copy->from_fd);
    }
    size_t blocks = copy->size / COPY_BLOCK_BYTES;
    struct crew crew;
    crew_fork(&crew, merge_processes(means, blocks, blocks / LEAST_BLOCKS_OF_A_PROCESS));
    bool is_copied = copy_share(&crew, copy, copy->from_fd);
    crew_disband(&crew);
    return is_copied;
}
