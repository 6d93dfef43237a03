#include "sources/waits/causes/causes.h"

#include "sources/waits/causes/activities.h"
#include "sources/waits/causes/functions.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The chains are followed once for each of the costliest sites, and once for all others. */
    MOST_SITES = 32,
    MOST_VISITS = 1 << 21, /* links times those sites, which bounds the causes too */
};

struct cause {
    int64_t rank;
    struct found_cause found; /* its region is a hash */
};

static const struct column cause_columns[] = {TEXT_COLUMN(struct cause, found.function)};
static const struct schema cause_schema = SCHEMA_OF(struct cause, cause_columns);

struct causes {
    struct links links;
    struct table rows; /* by rank */
    struct {
        int64_t all_ns, caused_ns;
    } waiting;
};

void causes_note(const struct profile *rank, struct bytes *notes)
{
    links_note(rank, notes);
}

struct causes *causes_create(int64_t ranks)
{
    struct causes *causes = xcalloc(1, sizeof *causes);
    links_init(&causes->links, ranks);
    causes->rows.schema = &cause_schema;
    return causes;
}

void causes_add(const struct sampled_wait *wait, void *causes)
{
    links_add(&((struct causes *)causes)->links, wait);
}

static int compare_causes(const void *first, const void *second)
{
    const struct cause *a = first, *b = second;
    int order = COMPARE(a->rank, b->rank);
    order = order ? order : COMPARE(a->found.region, b->found.region);
    order = order ? order : COMPARE(a->found.doing, b->found.doing);
    order = order ? order : COMPARE(a->found.waited_at, b->found.waited_at);
    return order ? order : strcmp(a->found.function, b->found.function);
}

static bool add_cause(void *kept, const void *next)
{
    if (compare_causes(kept, next))
        return false;
    struct found_cause *a = &((struct cause *)kept)->found;
    const struct found_cause *b = &((const struct cause *)next)->found;
    a->caused_ns = add_counts(a->caused_ns, b->caused_ns);
    a->passed_on_ns = add_counts(a->passed_on_ns, b->passed_on_ns);
    a->in_turn_ns = add_counts(a->in_turn_ns, b->in_turn_ns);
    return true;
}

struct search {
    struct causes *causes;
    struct relay relay;
    struct table functions;
    /* Its rows are causes whose text lies in the links. */
    struct table rows;
    size_t folded;
};

/* Takes so much out of `whole`, with its part of the other figures. */
static struct cause take_from(struct cause *whole, int64_t ns)
{
    struct found_cause *all = &whole->found;
    struct cause part = *whole;
    part.found.passed_on_ns = delay_share(all->passed_on_ns, ns, all->caused_ns);
    part.found.in_turn_ns = delay_share(all->in_turn_ns, ns, all->caused_ns);
    part.found.caused_ns = ns < all->caused_ns ? ns : all->caused_ns;
    all->caused_ns -= part.found.caused_ns;
    all->passed_on_ns -= part.found.passed_on_ns;
    all->in_turn_ns -= part.found.in_turn_ns;
    return part;
}

static void book(struct search *search, const struct cause *cause)
{
    if (cause->found.caused_ns > 0)
        table_append(&search->rows, cause);
    if (search->rows.count > 2 * search->folded + UINT16_MAX) {
        table_fold(&search->rows, compare_causes, add_cause);
        search->folded = search->rows.count;
    }
}

static void book_by_function(struct search *search, const struct link *link, struct cause cause)
{
    size_t count;
    struct function_key key = {cause.rank, cause.found.region, cause.found.doing, link->waited_at};
    const struct function_share *shares = functions_of(&search->functions, &key, &count);
    int64_t all_ns = cause.found.caused_ns;
    for (size_t i = 0; i < count; i++) {
        struct cause part = take_from(&cause, delay_share(all_ns, shares[i].parts, FUNCTION_WHOLE));
        part.found.function = shares[i].function;
        book(search, &part);
    }
    book(search, &cause);
}

/* Whether the late rank did the same as the waiter, but for a remainder that says nothing of
 * `own_ns`. Their accounts then reach back past where they last met. */
static bool are_level(const struct conduct *late, const struct conduct *waiter, int64_t own_ns)
{
    int64_t more_ns = 0;
    for (const struct spell *spell = late->spells; spell < late->spells + late->count; spell++) {
        int64_t ns = spell->ns;
        for (const struct spell *other = waiter->spells; other < waiter->spells + waiter->count;
             other++)
            ns -= other->region == spell->region && other->doing == spell->doing ? other->ns : 0;
        more_ns += ns > 0 ? ns : 0;
    }
    return 2 * more_ns < own_ns && 2 * (late->work_ns - waiter->work_ns) < own_ns;
}

/* Whether all but an eighth of its work was in one region. */
static bool has_one_region(const struct conduct *conduct)
{
    int64_t ns = 0;
    for (size_t i = 0; i < conduct->count; i++)
        ns += conduct->spells[i].region == conduct->spells[0].region ? conduct->spells[i].ns : 0;
    return 8 * ns >= 7 * conduct->work_ns;
}

/* How far the late rank's extra work is from `own_ns`. */
static int64_t misfit_ns(const struct conduct *late, const struct conduct *waiter, int64_t own_ns)
{
    return llabs(late->work_ns - waiter->work_ns - own_ns);
}

static void book_own(struct search *search, size_t index, struct cause cause)
{
    const struct links *links = search->relay.links;
    const struct link *link = table_row(&links->rows, index);
    const struct judgement *judgement = &search->relay.judgements[index];
    struct spell late_spells[ACCOUNT_ITEMS], waiter_spells[ACCOUNT_ITEMS];
    struct conduct late = side_conduct(links, &link->of_late, late_spells);
    struct conduct waiter = side_conduct(links, &link->of_waiter, waiter_spells);
    struct spell recent_spells[2][ACCOUNT_ITEMS];
    struct conduct recent_late = side_recent_conduct(links, &link->of_late, recent_spells[0]);
    struct conduct recent_waiter = side_recent_conduct(links, &link->of_waiter, recent_spells[1]);
    if (judgement->have_just_met &&
        4 * misfit_ns(&recent_late, &recent_waiter, judgement->own_ns) < judgement->own_ns) {
        late = recent_late;
        waiter = recent_waiter;
    } else if (are_level(&late, &waiter, judgement->own_ns)) {
        late.count = judgement->is_alone || has_one_region(&late) ? late.count : 0;
        waiter = (struct conduct){0};
    } else if (judgement->is_alone && 8 * side_run_ns(&link->of_late) >= 7 * late.work_ns) {
        waiter = (struct conduct){0};
    }
    int64_t shares[ACCOUNT_ITEMS];
    delay_divide(cause.found.caused_ns, &late, &waiter, shares);
    for (size_t i = 0; i < late.count; i++) {
        struct cause part = take_from(&cause, shares[i]);
        part.found.region = (int64_t)late.spells[i].region;
        part.found.doing = late.spells[i].doing;
        if (shares[i])
            book_by_function(search, link, part);
    }
    book(search, &cause);
}

struct site_total {
    uint64_t waited_at;
    int64_t ns;
};

static int compare_sites(const void *first, const void *second)
{
    return COMPARE(((const struct site_total *)first)->waited_at,
                   ((const struct site_total *)second)->waited_at);
}

static bool add_site(void *kept, const void *next)
{
    struct site_total *a = kept;
    const struct site_total *b = next;
    if (a->waited_at == b->waited_at)
        a->ns = add_counts(a->ns, b->ns);
    return a->waited_at == b->waited_at;
}

static int compare_costliest_sites(const void *first, const void *second)
{
    int order =
        COMPARE(((const struct site_total *)second)->ns, ((const struct site_total *)first)->ns);
    return order ? order : compare_sites(first, second);
}

/* Returns how many sites are followed apart, and for each link which of them it has, or that many.
 */
static size_t choose_sites(const struct table *links, uint64_t sites[MOST_SITES + 1],
                           uint8_t *of_links)
{
    static const struct schema schema = {.row_size = sizeof(struct site_total)};
    struct table totals = {&schema};
    FOR_EACH_ROW (const struct link, link, links)
        table_append(&totals, &(struct site_total){link->waited_at, link->stands_for_ns});
    table_fold(&totals, compare_sites, add_site);
    table_sort(&totals, compare_costliest_sites);
    size_t most = links->count * MOST_SITES > MOST_VISITS ? MOST_VISITS / links->count : MOST_SITES;
    size_t count = totals.count < most ? totals.count : most;
    for (size_t i = 0; i < count; i++)
        sites[i] = ((const struct site_total *)table_row(&totals, i))->waited_at;
    sites[count] = 0;
    table_clear(&totals);
    FOR_EACH_ROW (const struct link, link, links) {
        for (*of_links = 0; *of_links < count && sites[*of_links] != link->waited_at;)
            ++*of_links;
        of_links++;
    }
    return count;
}

/* Explains a link's own waiting, if it is of the site in hand, and all that it has received. */
static void follow(struct search *search, size_t index, int64_t direct_ns, uint64_t waited_at,
                   struct received *received)
{
    if (!direct_ns && !received[index].ns && !received[index].times)
        return;
    const struct relay *relay = &search->relay;
    const struct link *link = table_row(&relay->links->rows, index);
    const struct judgement *judgement = &relay->judgements[index];
    struct received all = {add_counts(direct_ns, received[index].ns), received[index].times};
    int64_t *caused_ns = &search->causes->waiting.caused_ns;
    *caused_ns = add_counts(*caused_ns, relay_received_part(relay, index, judgement->own_ns, &all));
    if (judgement->own_ns)
        book_own(
            search, index,
            (struct cause){link->late,
                           {0, "", SPLIT_UNEXPLAINED, waited_at,
                            relay_received_part(relay, index, judgement->own_ns, &all),
                            relay_received_part(relay, index, judgement->own_ns, &received[index]),
                            relay_received_part(relay, index, judgement->in_turn_ns, &all)}});
    relay_pass_on(relay, index, direct_ns, received);
}

static void search_links(struct causes *causes)
{
    static const struct schema borrowing = {.row_size = sizeof(struct cause)};
    const struct table *links = &causes->links.rows;
    links_settle(&causes->links);
    struct search search = {causes, relay_find(&causes->links), .rows = {&borrowing}};
    search.functions = functions_find(&search.relay);
    uint64_t sites[MOST_SITES + 1];
    uint8_t *of_links = xcalloc(links->count + 1, sizeof *of_links);
    struct received *received = xcalloc(links->count + 1, sizeof *received);
    for (size_t site = 0, last = choose_sites(links, sites, of_links); site <= last; site++) {
        for (size_t i = links->count; i--;) {
            int64_t ns =
                of_links[i] == site ? ((struct link *)table_row(links, i))->stands_for_ns : 0;
            causes->waiting.all_ns = add_counts(causes->waiting.all_ns, ns);
            follow(&search, i, ns, sites[site], received);
        }
    }
    free(received);
    free(of_links);
    table_clear(&search.functions);
    relay_destroy(&search.relay);
    table_clear(&causes->links.rows);
    table_fold(&search.rows, compare_causes, add_cause);
    FOR_EACH_ROW (const struct cause, cause, &search.rows)
        table_append(&causes->rows, cause);
    table_clear(&search.rows);
}

bool causes_agree(const struct crew *crew, struct causes *causes)
{
    if (!crew_reduce(crew, &(struct reduction){links_absorb, links_pack, &causes->links}))
        return false;
    if (crew->member == 0)
        search_links(causes);
    links_destroy(&causes->links);
    if (crew->size == 1)
        return true;
    struct bytes bytes = {0};
    if (crew->member == 0) {
        bytes_add(&bytes, &causes->waiting, sizeof causes->waiting);
        table_pack(&causes->rows, &bytes);
    }
    bool is_done = crew_broadcast(crew, &bytes);
    if (is_done && crew->member != 0) {
        memcpy(&causes->waiting, bytes.data, sizeof causes->waiting);
        table_unpack(bytes.data + sizeof causes->waiting, &causes->rows);
    }
    bytes_clear(&bytes);
    return is_done;
}

double causes_transfer_share(const struct causes *causes)
{
    return causes->waiting.all_ns > causes->waiting.caused_ns
               ? 1 - (double)causes->waiting.caused_ns / (double)causes->waiting.all_ns
               : 0;
}

static size_t first_of_rank(const struct table *rows, int64_t rank)
{
    size_t low = 0, high = rows->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (((const struct cause *)table_row(rows, middle))->rank < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A parent comes first, so the first row with a region's hash is that region. */
static int64_t row_of_region(const int64_t *hashes, size_t count, int64_t hash)
{
    for (size_t row = 0; hash && row < count; row++)
        if (hashes[row] == hash)
            return (int64_t)row;
    return NOT_KNOWN;
}

void causes_find(const struct causes *causes, const struct profile *rank, struct found *found)
{
    int64_t number = ((const struct rank_row *)rank->ranks.rows)->rank;
    size_t first = first_of_rank(&causes->rows, number),
           end = first_of_rank(&causes->rows, number + 1);
    int64_t *hashes = first < end ? region_hashes(&rank->tree) : NULL;
    for (size_t i = first; i < end; i++) {
        struct found_cause cause = ((const struct cause *)table_row(&causes->rows, i))->found;
        cause.region = row_of_region(hashes, rank->tree.count, cause.region);
        table_append(&found->causes, &cause);
    }
    free(hashes);
}

void causes_destroy(struct causes *causes)
{
    if (!causes)
        return;
    links_destroy(&causes->links);
    table_clear(&causes->rows);
    free(causes);
}
