#include "findings/loss.h"

#include "findings/waiting.h"
#include "sources/gpu/devices.h"
#include "sources/gpu/summary.h"
#include "sources/split/tables.h"

#include <ctype.h>
#include <math.h>

/* Of a loss, for one line or region to be named. */
#define LEAST_PLACE_SHARE 0.25
/* Of the stake, for the others' wait to be named. */
#define NOTABLE_WAIT_SHARE 0.25

double stake_beside_gpus_s(const struct survey *s, double stake_s)
{
    const struct gpu_devices *devices = gpu_devices_of(s->ranks);
    double busy_s = 0;
    for (size_t i = 0; i < devices->count && devices->used; i++)
        busy_s += devices->all[i].window_busy_s / (double)devices->used;
    return busy_s > 0 ? fmin(stake_s, s->unbooked_s - busy_s) : stake_s;
}

double loss_stake_s(const struct survey *s, enum loss_kind kind)
{
    const struct loss *loss = &s->losses.of[kind];
    double booked_share = kind == LOSS_CPU_WAIT ? 0 : survey_imports_share(s);
    return stake_beside_gpus_s(s, (loss->own_s + loss->caused_s) * (1 - booked_share));
}

static bool is_of_all(const struct survey *s, const struct loss *loss)
{
    return (double)loss->ranks.count >= s->roles.workers && s->roles.workers > 1;
}

const char *say_who(struct survey *s, enum loss_kind kind, const char *one, const char *many)
{
    const struct loss *loss = &s->losses.of[kind];
    if (profile_launch(s->step)->ranks == 1)
        return say(s, "The program %s", one);
    if (is_of_all(s, loss))
        return say(s, "The ranks %s", many);
    const char *ranks = say_ranks(s, &loss->ranks);
    return say(s, "%c%s %s", toupper(*ranks), ranks + 1, loss->ranks.count == 1 ? one : many);
}

static bool holds_others_up(const struct loss *loss)
{
    return loss->caused_s > NOTABLE_WAIT_SHARE * (loss->own_s + loss->caused_s);
}

bool loss_is_in_turn(const struct survey *s, enum loss_kind kind)
{
    const struct loss *loss = &s->losses.of[kind];
    return loss->moving_s > NOTABLE_WAIT_SHARE * (loss->own_s + loss->caused_s);
}

const char *say_others_wait(const struct survey *s, enum loss_kind kind)
{
    const struct loss *loss = &s->losses.of[kind];
    if (loss_is_in_turn(s, kind) && loss->ranks.count > 1)
        return ", in turn, while the others wait";
    return s->digest->uses_mpi && holds_others_up(loss) && !is_of_all(s, loss)
               ? ", and the others wait"
               : "";
}

const char *say_loss(struct survey *s, enum loss_kind kind, const char *doing)
{
    const struct loss *loss = &s->losses.of[kind];
    if (profile_launch(s->step)->ranks == 1)
        return say(s, "It spends %s %s.", TIME(loss->own_s), doing);
    if (is_of_all(s, loss) && loss_is_in_turn(s, kind))
        return say(s,
                   "A rank spends %s %s, on average. The ranks do so at different times, so each "
                   "also waits %s for the others%s.",
                   TIME(loss->own_s), doing, TIME(loss->caused_s),
                   say_waiting_place(s, top_cause(s, kind)));
    if (is_of_all(s, loss))
        return say(s, "A rank spends %s %s, on average.", TIME(loss->own_s), doing);
    const char *effect = "";
    if (holds_others_up(loss))
        effect = s->digest->uses_mpi ? " The other ranks wait for that."
                                     : " The step lasts that much longer.";
    return say(s, "Rank %lld on %s spends %s %s, against a mean of %s%s.%s",
               (long long)loss->worst->rank, say_name(s, loss->worst->node), TIME(loss->worst_s),
               doing, TIME(loss->own_s), say_servers(s), effect);
}

const char *say_loss_region(struct survey *s, enum split_part part)
{
    const struct region_split_row *top = NULL;
    FOR_EACH_ROW (const struct region_split_row, row, region_split_table(s->step))
        if (row->node != NOT_KNOWN && (!top || row->us[part] > top->us[part]))
            top = row;
    double sum_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        sum_s += rank_part_s(rank, part);
    double share = top && sum_s > 0 ? (double)top->us[part] / 1e6 / sum_s : 0;
    if (!top || share < LEAST_PLACE_SHARE)
        return "";
    return say(s, " The region %s has %s of it.", say_region(s, top->node),
               PERCENT(fmin(share, 1)));
}

bool find_site(const struct survey *s, enum site_kind kind, const char *call, double sum_s,
               struct where *where)
{
    return sites_where(s->step, kind, call, where) && where->time_s >= LEAST_PLACE_SHARE * sum_s;
}

const char *say_line(struct survey *s, const struct where *where)
{
    return say(s, "%s:%lld", say_name(s, where->file), (long long)where->line);
}

const char *say_site(struct survey *s, const struct where *where)
{
    const char *function = say_name(s, where->function);
    return *where->file ? say(s, "%s (%s)", function, say_line(s, where)) : function;
}
