/* Each process writes its ranks' histories. A chain can pass through any rank, so each then takes
 * some phases of the run, and follows all ranks' waits in them by sums that it need not look into.
 * Last, each finds where in its own ranks the charges lie. */
#include "sources/waits/exact/chains/chains.h"

#include "sources/waits/exact/chains/blame.h"
#include "sources/waits/exact/chains/labels.h"
#include "sources/waits/exact/chains/phases.h"
#include "sources/waits/exact/chains/recording.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

static const struct schema history_schema = {.row_size = sizeof(struct history)};

struct chains {
    struct blame blame;
    int64_t ideal_ns;
};

/* What the processes tell each other. */
struct news {
    struct {
        int64_t launched; /* ranks, missing or not */
        int64_t ideal_ns; /* of the phases that have been replayed */
        struct phases phases;
        bool has_failed;
    } head;
    struct table histories;
};

struct first_pass {
    struct recording recording;
    struct news *news;
};

static void record_rank(struct profile *rank, const char *path, void *context)
{
    struct first_pass *pass = context;
    struct history history;
    if (profile_launch(rank)->ranks > pass->news->head.launched)
        pass->news->head.launched = profile_launch(rank)->ranks;
    if (record_history(&pass->recording, rank, path, &history))
        table_append(&pass->news->histories, &history);
}

static bool record_ranks(struct conference *conference, struct matching *matching,
                         const char *folder, struct news *news)
{
    struct first_pass pass = {{conference, matching}, news};
    histories_open(&pass.recording.histories, folder, NULL, 0);
    bool goes_on = conference->read(conference, labelled_tables, record_rank, &pass);
    news->head.has_failed = !histories_close(&pass.recording.histories, goes_on);
    return goes_on && conference->goes_on(conference);
}

static void pack_news(struct bytes *bytes, void *context)
{
    const struct news *news = context;
    bytes_add(bytes, &news->head, sizeof news->head);
    table_pack(&news->histories, bytes);
}

static void absorb_news(const char *data, void *context)
{
    struct news *news = context, other;
    memcpy(&other.head, data, sizeof other.head);
    table_unpack(data + sizeof other.head, &news->histories);
    news->head.ideal_ns = add_counts(news->head.ideal_ns, other.head.ideal_ns);
    news->head.has_failed |= other.head.has_failed;
    if (other.head.launched > news->head.launched)
        news->head.launched = other.head.launched;
}

static bool gather_news(const struct crew *crew, struct news *news)
{
    return crew_reduce(crew, &(struct reduction){absorb_news, pack_news, news});
}

static bool spread_news(const struct crew *crew, struct news *news)
{
    struct bytes bytes = {0};
    if (!crew->member)
        pack_news(&bytes, news);
    bool is_spread = crew_broadcast(crew, &bytes);
    if (is_spread && crew->member) {
        table_clear(&news->histories);
        memcpy(&news->head, bytes.data, sizeof news->head);
        table_unpack(bytes.data + sizeof news->head, &news->histories);
    }
    bytes_clear(&bytes);
    return is_spread;
}

/* Returns the longest window, or NOT_KNOWN if the path may lead where no history shows it. */
static int64_t whole_window_ns(const struct news *news)
{
    int64_t longest_ns = 0;
    if ((int64_t)news->histories.count < news->head.launched)
        return NOT_KNOWN;
    FOR_EACH_ROW (const struct history, history, &news->histories) {
        if (!history->is_whole)
            return NOT_KNOWN;
        if (history->end_ns - history->begin_ns > longest_ns)
            longest_ns = history->end_ns - history->begin_ns;
    }
    return longest_ns;
}

static struct pages *open_charges(const char *folder, int64_t phase, int processes)
{
    char *name = xformat("charges-%d", (int)phase);
    struct pages *charges = pages_open(folder, name, sizeof(struct charge), (size_t)processes);
    free(name);
    return charges;
}

/* Returns false if the merge has been given up, or a file has failed. */
static bool follow_phase(struct conference *conference, const char *folder, struct news *news,
                         struct histories *histories, int64_t phase, bool finds_path)
{
    const struct history *whole = histories->all;
    struct history *narrowed = phase_histories(histories, &news->head.phases, phase);
    struct pages *links = pages_open(folder, "links", sizeof(struct link), histories->count / 2);
    struct pages *charges = open_charges(folder, phase, conference->crew->size);
    struct replayed replayed;
    histories->all = narrowed;
    bool succeeded =
        replay(conference, folder, histories, links, &replayed) &&
        costs_charge(conference, histories, links, replayed.links,
                     finds_path ? news->head.phases.begin_ns[phase] : NOT_KNOWN, charges);
    histories->all = whole;
    news->head.ideal_ns = add_counts(news->head.ideal_ns, replayed.ideal_ns);
    succeeded &= pages_close(charges);
    succeeded &= pages_abandon(links);
    free(narrowed);
    return succeeded;
}

/* Every process learns the sums of all, and whether any has failed. */
static bool agree(struct conference *conference, struct news *news, struct histories *histories)
{
    news->head.has_failed |=
        pages_have_failed(histories->calls) || pages_have_failed(histories->stretches);
    return conference->goes_on(conference) && gather_news(conference->crew, news) &&
           spread_news(conference->crew, news);
}

static bool follow_chains(struct conference *conference, const char *folder, struct news *news,
                          struct histories *histories, int64_t window_ns, struct chains *chains)
{
    const struct crew *crew = conference->crew;
    for (int64_t phase = crew->member; phase < news->head.phases.count && !news->head.has_failed;
         phase += crew->size)
        news->head.has_failed =
            !follow_phase(conference, folder, news, histories, phase, window_ns != NOT_KNOWN);
    if (!agree(conference, news, histories))
        return false;
    /* The replay starts all ranks at once, though they left MPI_Init one after another. */
    chains->ideal_ns = news->head.ideal_ns < window_ns ? news->head.ideal_ns : window_ns;
    for (int64_t phase = 0; phase < news->head.phases.count && !news->head.has_failed; phase++) {
        struct pages *charges = open_charges(folder, phase, 1);
        news->head.has_failed = !blame_add(&chains->blame, conference, histories, charges);
        news->head.has_failed |= !pages_abandon(charges);
    }
    blame_finish(&chains->blame);
    return agree(conference, news, histories);
}

static void plan_phases(const char *folder, struct news *news)
{
    struct histories histories;
    table_sort(&news->histories, compare_integers);
    histories_open(&histories, folder, news->histories.rows, news->histories.count);
    phases_find(&histories, &news->head.phases);
    news->head.has_failed = !histories_close(&histories, false);
}

static bool confer(struct conference *conference, struct matching *matching, const char *folder,
                   struct news *news, struct chains *chains)
{
    const struct crew *crew = conference->crew;
    if (!record_ranks(conference, matching, folder, news) || !gather_news(crew, news))
        return false;
    news->head.has_failed |= !news->histories.count;
    if (!crew->member && !news->head.has_failed)
        plan_phases(folder, news);
    if (!spread_news(crew, news))
        return false;
    if (news->head.has_failed)
        return true;
    int64_t window_ns = whole_window_ns(news);
    struct table all = news->histories;
    news->histories = (struct table){.schema = &history_schema};
    struct histories histories;
    histories_open(&histories, folder, all.rows, all.count);
    bool goes_on = follow_chains(conference, folder, news, &histories, window_ns, chains);
    histories_close(&histories, false);
    table_clear(&all);
    return goes_on;
}

bool chains_compare(struct conference *conference, struct matching *matching,
                    struct chains **chains)
{
    const char *folder = conference->scratch_folder(conference);
    *chains = NULL;
    if (!folder)
        return true;
    struct news news = {.histories.schema = &history_schema};
    struct chains *outcome = xcalloc(1, sizeof *outcome);
    bool goes_on = confer(conference, matching, folder, &news, outcome);
    table_clear(&news.histories);
    if (goes_on && !news.head.has_failed)
        *chains = outcome;
    else
        chains_destroy(outcome);
    return goes_on;
}

void chains_find(const struct chains *chains, const struct profile *rank, struct found *found)
{
    if (!chains)
        return;
    found->ideal_ns = chains->ideal_ns;
    blame_find(&chains->blame, rank, found);
}

void chains_destroy(struct chains *chains)
{
    if (chains)
        blame_destroy(&chains->blame);
    free(chains);
}
