/* Each process offers the exchanges of its ranks. The offers are shuffled by their keys, paired,
 * and answered; and the answers are shuffled back into the order of the streams. */
#include "sources/waits/exact/matching.h"

#include "sources/waits/exact/agreement.h"
#include "sources/waits/exact/offering.h"
#include "sources/waits/exact/pairing.h"
#include "sources/waits/exact/settling.h"
#include "util/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* Every process opens a file of each that pairs, and is opened by each. */
    MOST_PAIRERS = 128,
    OPEN_STREAMS = 16,
    OFFERS_BETWEEN_CHECKS = 1 << 15,
};

struct matching {
    char *folder;
    struct table ranks;
    struct clocks *clocks;
    struct {
        int64_t member;
        int fd; /* or -1 */
    } open[OPEN_STREAMS];
};

static const struct schema rank_rows = {.row_size = sizeof(struct matched_rank)},
                           offer_rows = {.row_size = sizeof(struct offer)};

static char *path_of_streams(const struct matching *matching, int64_t member)
{
    return xformat("%s/streams-%" PRId64, matching->folder, member);
}

/* What only the making of the streams needs. */
struct work {
    struct conference *conference;
    struct matching *matching;
    struct table own_ranks;
    struct clock_bounds *bounds;
    struct shuffle *offers, *answers;
    struct pairing pairing;
    int fd, pairers;
    bool has_failed; /* in this process, or once they have agreed, in any */
};

static bool agree_on_failure(struct work *work)
{
    int64_t failures = work->has_failed;
    bool agreed = agree_on_sums(work->conference->crew, &failures, 1);
    work->has_failed = failures;
    return agreed;
}

static int compare_ranks(const void *first, const void *second)
{
    const struct matched_rank *a = first, *b = second;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->member, b->member);
}

static bool offer(struct work *work)
{
    struct conference *conference = work->conference;
    const struct crew *crew = conference->crew;
    struct matching *matching = work->matching;
    char *path = path_of_streams(matching, crew->member);
    work->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    free(path);
    work->offers = shuffle_create(conference, matching->folder, "offers", sizeof(struct offer),
                                  crew->size, work->pairers);
    struct offering offering = {conference,
                                work->offers,
                                work->pairers,
                                work->bounds,
                                &work->own_ranks,
                                work->fd,
                                .has_failed = work->fd < 0};
    if (!offer_traces(&offering) || !shuffle_deliver(work->offers))
        return false;
    work->has_failed = offering.has_failed || shuffle_has_failed(work->offers);
    table_copy(&matching->ranks, &work->own_ranks);
    if (!agree_on_rows(crew, &matching->ranks))
        return false;
    table_sort(&matching->ranks, compare_ranks);
    return true;
}

typedef void offers_visitor(struct work *work, struct offer *offers, size_t count);

/* Visits the offers that this process got, those with one key at a time. */
static bool visit_offers(struct work *work, offers_visitor *visit)
{
    struct sorter *sorter = shuffle_received(work->offers);
    struct table same = {.schema = &offer_rows};
    bool goes_on = sorter_rewind(sorter, work->conference);
    const struct matched_rank *ranks = work->matching->ranks.rows;
    for (uint64_t taken = 1; goes_on; taken++) {
        const struct offer *next = sorter_next(sorter);
        if (same.count && (!next || next->key != ((struct offer *)same.rows)->key)) {
            visit(work, same.rows, same.count);
            same.count = 0;
        }
        if (!next)
            break;
        struct offer *offer = table_append(&same, next);
        offer->traced = (int32_t)(matching_rank(work->matching, next->rank) - ranks);
        goes_on = taken % OFFERS_BETWEEN_CHECKS || work->conference->goes_on(work->conference);
    }
    table_clear(&same);
    return goes_on;
}

static void bound_clocks(struct work *work, struct offer *offers, size_t count)
{
    pairing_bound(offers, count, work->matching->ranks.rows, work->bounds);
}

static bool has_several_clocks(const struct table *ranks)
{
    FOR_EACH_ROW (const struct matched_rank, rank, ranks)
        if (rank->clock != ((const struct matched_rank *)ranks->rows)->clock)
            return true;
    return false;
}

static bool align_clocks(struct work *work)
{
    struct matching *matching = work->matching;
    if (has_several_clocks(&matching->ranks) && !visit_offers(work, bound_clocks))
        return false;
    if (!(matching->clocks = clocks_agree(work->conference->crew, work->bounds)))
        return false;
    struct matched_rank *ranks = matching->ranks.rows;
    work->pairing =
        (struct pairing){ranks, matching->clocks, xcalloc(matching->ranks.count, sizeof(void *))};
    for (size_t i = 0; i < matching->ranks.count; i++) {
        work->pairing.maps[i] = clocks_map(matching->clocks, ranks[i].clock);
        if (ranks[i].full_since_ns != INT64_MAX)
            ranks[i].full_since_ns = clock_map_ns(work->pairing.maps[i], ranks[i].full_since_ns);
    }
    return true;
}

static void answer_offers(struct work *work, struct offer *offers, size_t count)
{
    pairing_answer(&work->pairing, offers, count);
}

static bool answer(struct work *work)
{
    struct conference *conference = work->conference;
    work->answers = work->pairing.answers =
        shuffle_create(conference, work->matching->folder, "answers", sizeof(struct answer),
                       work->pairers, conference->crew->size);
    if (!visit_offers(work, answer_offers))
        return false;
    work->has_failed = shuffle_has_failed(work->offers);
    shuffle_destroy(work->offers);
    work->offers = NULL;
    return shuffle_deliver(work->answers);
}

static bool settle(struct work *work)
{
    struct settling settling = {work->conference, &work->own_ranks, work->matching->clocks,
                                shuffle_received(work->answers), work->fd};
    if (!settle_streams(&settling))
        return false;
    work->has_failed =
        close(work->fd) < 0 || settling.has_failed || shuffle_has_failed(work->answers);
    work->fd = -1;
    return true;
}

static bool make_streams(struct work *work)
{
    static bool (*const stages[])(struct work *) = {offer, align_clocks, answer, settle};
    for (size_t i = 0; i < LENGTH_OF(stages) && !work->has_failed; i++)
        if (!stages[i](work) || !agree_on_failure(work))
            return false;
    return true;
}

bool matching_create(struct conference *conference, struct matching **made)
{
    *made = NULL;
    const char *folder =
        conference->may_have_traces ? conference->scratch_folder(conference) : NULL;
    if (!folder)
        return true;
    struct matching *matching = xcalloc(1, sizeof *matching);
    *matching = (struct matching){xstrdup(folder), {.schema = &rank_rows}};
    for (size_t i = 0; i < OPEN_STREAMS; i++)
        matching->open[i].fd = -1;

    int size = conference->crew->size;
    struct work work = {conference,
                        matching,
                        {.schema = &rank_rows},
                        clock_bounds_create(),
                        .fd = -1,
                        .pairers = size < MOST_PAIRERS ? size : MOST_PAIRERS};
    bool goes_on = make_streams(&work);
    if (work.fd >= 0)
        close(work.fd);
    shuffle_destroy(work.offers);
    shuffle_destroy(work.answers);
    clock_bounds_destroy(work.bounds);
    table_clear(&work.own_ranks);
    free(work.pairing.maps);
    if (goes_on && !work.has_failed && matching->ranks.count) {
        *made = matching;
        return true;
    }
    /* The merge itself needs the room. */
    char *path = path_of_streams(matching, conference->crew->member);
    unlink(path);
    free(path);
    matching_destroy(matching);
    return goes_on;
}

const struct table *matching_ranks(const struct matching *matching)
{
    return &matching->ranks;
}

const struct matched_rank *matching_rank(const struct matching *matching, int64_t rank)
{
    const struct matched_rank *ranks = matching->ranks.rows;
    if ((uint64_t)rank < matching->ranks.count && ranks[rank].rank == rank)
        return &ranks[rank];
    return ranks ? bsearch(&rank, ranks, matching->ranks.count, sizeof *ranks, compare_integers)
                 : NULL;
}

const struct clocks *matching_clocks(const struct matching *matching)
{
    return matching->clocks;
}

static int open_streams(struct matching *matching, int64_t member)
{
    __auto_type slot = &matching->open[member % OPEN_STREAMS];
    if (slot->fd >= 0 && slot->member == member)
        return slot->fd;
    if (slot->fd >= 0)
        close(slot->fd);
    char *path = path_of_streams(matching, member);
    slot->member = member;
    slot->fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    return slot->fd;
}

size_t matching_read(struct matching *matching, int64_t rank, int64_t first, size_t count,
                     struct matched *exchanges)
{
    const struct matched_rank *stream = matching_rank(matching, rank);
    if (!stream || first < 0 || first >= stream->exchanges)
        return 0;
    if (count > (uint64_t)(stream->exchanges - first))
        count = (size_t)(stream->exchanges - first);
    return file_read_at(open_streams(matching, stream->member), exchanges,
                        count * sizeof *exchanges,
                        (uint64_t)(stream->first + first) * sizeof *exchanges) < 0
               ? 0
               : count;
}

int64_t matching_seek(struct matching *matching, int64_t rank, int64_t time_ns)
{
    const struct matched_rank *stream = matching_rank(matching, rank);
    int64_t low = 0;
    for (int64_t high = stream ? stream->exchanges : 0; low < high;) {
        int64_t middle = low + (high - low) / 2;
        struct matched exchange;
        if (matching_read(matching, rank, middle, 1, &exchange) && exchange.begin_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void matching_destroy(struct matching *matching)
{
    if (!matching)
        return;
    for (size_t i = 0; i < OPEN_STREAMS; i++)
        if (matching->open[i].fd >= 0)
            close(matching->open[i].fd);
    clocks_destroy(matching->clocks);
    table_clear(&matching->ranks);
    free(matching->folder);
    free(matching);
}
