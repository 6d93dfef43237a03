#include "sources/waits/causes/folded.h"

#include "core/stacks/records.h"
#include "seal/node_clock.h"
#include "util/alloc.h"

#include <math.h>
#include <string.h>

/* Taking out all pauses, even later ones, can only lose a name, and never gives a wrong one. */
uint32_t folded_node(const struct sealed_process *process, uint32_t node, int64_t unix_ns)
{
    int64_t start = process->journal->header->start_ticks;
    double since_s = ((double)unix_ns - (double)sealed_unix_ns(process, start)) / 1e9;
    double ticks =
        (double)start + (since_s - process->times.paused_s) * process->journal->ticks_per_s;
    return reuses_node_at_time(&process->reuses, node, (int64_t)fmax(fmin(ticks, 0x1p62), 0));
}

int64_t folded_own_row(const struct sealed_process *process, uint32_t node)
{
    const char *reuse = (const char *)reuses_find(&process->reuses, node);
    int64_t row =
        reuse ? process->tree_rows[(reuse - (const char *)process->journal->header) / JOURNAL_ALIGN]
              : 0;
    return row ? row - 1 : sealed_row(process, node);
}

uint32_t *folded_sites(const struct sealed_process *process)
{
    const struct journal_copy *journal = process->journal;
    if (!process->reuses.of_nodes)
        return NULL;
    uint32_t *sites = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *sites);
    const struct journal_call_site *site;
    for (uint32_t at = 0; (site = journal_next(journal, &at, RECORD_CALL_SITE));)
        if (journal_record_at(journal, site->node, RECORD_NODE))
            sites[site->node / JOURNAL_ALIGN] = at;
    return sites;
}

uint32_t folded_place(const struct sealed_process *process, const uint32_t *sites, uint32_t place,
                      int64_t unix_ns)
{
    if (!sites)
        return place;
    const struct journal_copy *journal = process->journal;
    const struct journal_call_site *own = journal_record_at(journal, place, RECORD_CALL_SITE);
    if (!own)
        return folded_node(process, place, unix_ns);
    uint32_t heir = folded_node(process, own->node, unix_ns);
    if (heir == own->node)
        return place;
    const struct journal_call_site *site;
    for (uint32_t at = sites[heir / JOURNAL_ALIGN];
         (site = journal_record_at(journal, at, RECORD_CALL_SITE));
         at = site->next < at ? site->next : 0)
        if (site->key.owner == own->key.owner && site->key.place == own->key.place)
            return at;
    return heir;
}

struct numbering {
    const struct sealed_process *process;
    union journal_activity *all;
    uint16_t folded[ACTIVITIES]; /* the number of the same in the folded regions, or 0 */
    uint16_t spare;              /* none up to it is free */
};

/* Returns the number for an account's item, or 0. Its node may have served other regions since,
 * and several within the account. */
static uint16_t renumber(struct numbering *n, unsigned number, uint16_t time, int64_t until_ns)
{
    number %= ACTIVITIES;
    union journal_activity activity = n->all[number];
    uint32_t node = activity.node_and_doing - activity.node_and_doing % DOING_KINDS;
    if (!reuses_find(&n->process->reuses, node))
        return (uint16_t)number;
    const struct journal_node *record = journal_record_at(n->process->journal, node, RECORD_NODE);
    bool is_of_several = record->ticks >= 0 && !activity.frame &&
                         (double)account_unpack(time, SHORT_DIGITS) / 1e9 >
                             2 * sealed_seconds(n->process, (double)record->ticks);
    uint32_t heir = folded_node(n->process, node, is_of_several ? INT64_MIN : until_ns);
    if (heir == node)
        return (uint16_t)number;
    activity.node_and_doing += heir - node;
    for (uint16_t same = 1; !n->folded[number] && same < ACTIVITIES; same++)
        n->folded[number] = n->all[same].word == activity.word ? same : 0;
    while (!n->folded[number] && ++n->spare < ACTIVITIES) {
        if (!n->all[n->spare].word) {
            n->all[n->spare] = activity;
            n->folded[number] = n->spare;
        }
    }
    n->spare -= n->spare == ACTIVITIES;
    return n->folded[number];
}

/* Those that have come to be one activity become one item. */
static void renumber_items(struct numbering *n, struct journal_account *account, int64_t until_ns)
{
    struct {
        uint16_t number;
        int64_t ns, recent; /* the second is in parts of RECENT_WHOLE */
    } items[ACCOUNT_ITEMS] = {{0}};
    for (size_t i = 0; i < ACCOUNT_ITEMS; i++) {
        uint16_t item = account->activities[i];
        uint16_t number = renumber(n, item_number(item), account->times[i], until_ns);
        int64_t ns = number ? account_unpack(account->times[i], SHORT_DIGITS) : 0;
        size_t at = 0;
        while (items[at].number && items[at].number != number)
            at++;
        items[at].number = number;
        items[at].ns += ns;
        items[at].recent += ns * item_recent_parts(item);
    }
    for (size_t i = 0; i < ACCOUNT_ITEMS; i++) {
        int64_t parts = items[i].ns ? (items[i].recent + items[i].ns / 2) / items[i].ns : 0;
        account->activities[i] = (uint16_t)(items[i].number | parts << ITEM_NUMBER_BITS);
        account->times[i] = (uint16_t)account_pack(items[i].ns, SHORT_DIGITS);
    }
}

void folded_renumber(const struct sealed_process *process, union journal_activity *all)
{
    if (!process->reuses.of_nodes)
        return;
    struct numbering n = {process, all};
    FOR_EACH_ROW (struct sampled_exchange, exchange,
                  sampled_exchanges_table(process->rank->profile)) {
        struct journal_account account;
        memcpy(&account, exchange->account, sizeof account);
        int64_t until_ns = end_of_account(exchange);
        account.call_activity = renumber(&n, account.call_activity, account.call,
                                         until_ns - account_unpack(account.run, SHORT_DIGITS));
        renumber_items(&n, &account, until_ns);
        memcpy(exchange->account, &account, sizeof account);
    }
}
