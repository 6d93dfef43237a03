#include "openmp/team.h"

#include "core/call_paths.h"
#include "core/loader/binding.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/tree/overlap.h"
#include "openmp/names.h"
#include "openmp/records.h"

#include <string.h>

enum {
    TEAMS_AT_ONCE = 256
};

/* As a range, the region may end before or after those that the program begins around it. */
#define TEAM_TAG (UINT32_MAX << RANGE_TAG_BITS | RANGE_TAG)

/* One thread's. */
struct teams {
    struct map by_place; /* code and parent -> struct team * */
    struct map members;  /* region, phase, size and number -> record */
    struct team *spare, *spare_end;
    struct team *latest; /* a loop comes back to it */
    struct team first[];
};

struct openmp_thread {
    struct teams *teams; /* NULL until its first region */
};
SOURCE_THREAD_STATE(openmp, struct openmp_thread)

__thread struct team_work team_work;

static __attribute__((noinline)) struct teams *add_teams(struct thread *thread)
{
    struct teams *teams = memory_get(sizeof *teams + TEAMS_AT_ONCE * sizeof(struct team));
    if (teams)
        *teams = (struct teams){MAP_OF(struct team *), MAP_OF(struct journal_team_member *),
                                teams->first, teams->first + TEAMS_AT_ONCE, teams->first};
    return openmp_state(thread)->teams = teams;
}

static inline struct teams *teams_of(struct thread *thread)
{
    struct teams *teams = openmp_state(thread)->teams;
    return teams ? teams : add_teams(thread);
}

static struct team *take_spare(struct teams *teams)
{
    if (teams->spare == teams->spare_end) {
        struct team *more = memory_get(TEAMS_AT_ONCE * sizeof *more);
        if (!more)
            return NULL;
        teams->spare = more;
        teams->spare_end = more + TEAMS_AT_ONCE;
    }
    return teams->spare++;
}

/* Older releases of Clang give a region's body a name that says nothing. */
static void name_after_outer_region(const struct thread *thread, char *name)
{
    for (uint32_t at = thread->current;
         at && strncmp(name, OPENMP_PREFIX ".", sizeof OPENMP_PREFIX) == 0;) {
        const struct journal_node *node = thread_node(thread, at);
        if (node->kind == NODE_REGION &&
            strncmp(tree_name(node), OPENMP_PREFIX, sizeof OPENMP_PREFIX - 1) == 0)
            copy_text(name, JOURNAL_NAME_MAX + 1, tree_name(node));
        at = node_above(node);
    }
}

static void find_node(struct thread *thread, struct team *team, const void *body,
                      const void *caller)
{
    char name[JOURNAL_NAME_MAX + 1];
    openmp_name(body, caller, name);
    name_after_outer_region(thread, name);
    bool is_wanted = (process.features & FEATURE_REGIONS) && filter_admits(&options.regions, name);
    uint32_t node = is_wanted ? tree_find(thread, name, NODE_REGION) : 0;
    if (node)
        thread_node(thread, node)->has_symbol = true;
    else if (is_wanted)
        process_note_gap(GAP_REGION_DROPPED, name);
    team->has_node = node != 0;
    team->anchor = node ? node : thread_region(thread);
}

static __attribute__((noinline)) struct team *add_team(struct thread *thread, uint64_t key,
                                                       const void *body, const void *caller)
{
    struct teams *teams = openmp_state(thread)->teams;
    struct team **known = map_find(&teams->by_place, key);
    struct team *team = known ? *known : take_spare(teams);
    if (!team || !(known = map_put(&teams->by_place, key)))
        return NULL;
    *team = (struct team){
        .code = body ? body : caller, .parent = thread->current, .generation = binding_generation};
    find_node(thread, team, body, caller);
    return *known = team;
}

static bool is_here(const struct team *team, const struct thread *thread, const void *code)
{
    return team->code == code && team->parent == thread->current &&
           team->generation == binding_generation;
}

static struct team *find_team(struct thread *thread, const void *body, const void *caller)
{
    struct teams *teams = teams_of(thread);
    if (!teams)
        return NULL;
    const void *code = body ? body : caller;
    if (is_here(teams->latest, thread, code))
        return teams->latest;
    uint64_t key = (hash_word(thread->current) ^ (uintptr_t)code << 1) | 1;
    struct team **known = map_find(&teams->by_place, key);
    if (known && is_here(*known, thread, code))
        return teams->latest = *known;
    return add_team(thread, key, body, caller);
}

static __attribute__((noinline)) struct journal_team_member *
member_of(struct thread *thread, const struct team *team, unsigned number, uint16_t threads)
{
    struct teams *teams = teams_of(thread);
    uint64_t key = (uint64_t)threads << 48 | (uint64_t)number << 32 | team->anchor | team->phase;
    struct journal_team_member **known = teams ? map_find(&teams->members, key) : NULL;
    if (known || !teams)
        return known ? *known : NULL;

    struct journal_team_member *member =
        tree_has_room_for_regions() ? process_append(sizeof *member) : NULL;
    if (!member || !(known = map_put(&teams->members, key))) {
        process_note_gap(GAP_JOURNAL_FULL, NULL);
        return NULL;
    }
    member->region = team->anchor;
    member->number = number;
    member->threads = threads;
    member->phase = team->phase;
    journal_publish(&member->record, RECORD_TEAM_MEMBER);
    return *known = member;
}

struct team *team_begin(const void *body, const void *caller)
{
    struct thread *thread = thread_self();
    /* Inside MPI or a GPU call, it is that library's own business. */
    if (!thread || thread->dropped_depth || thread_is_in_call(thread))
        return NULL;
    struct team *team = find_team(thread, body, caller);
    if (team && call_paths.enter_parallel) {
        struct fork_point *point = call_paths.enter_parallel(caller);
        if (team->fork_point != point)
            team->fork_point = point;
    }
    if (!team || !team->has_node)
        return team;
    uint8_t phase = journal_phase(process.journal.header);
    if (team->phase != phase || team->is_outermost != !team_work.level) {
        team->phase = phase;
        team->is_outermost = !team_work.level;
        team->own_member = NULL;
    }
    thread_node(thread, team->anchor)->handle = TEAM_TAG;
    tree_enter(thread, team->anchor);
    return team;
}

/* It may have moved in the tree, if a range around it has ended. Returns the time. */
static int64_t close_node(struct thread *thread)
{
    struct journal_node *node = thread_node(thread, thread->current);
    if (node->handle == TEAM_TAG) {
        node->handle = 0;
        uint32_t region = thread->current;
        int64_t now = tree_close(node);
        tree_move_to(thread, node->parent);
        stretch_ends(thread, region, NULL, now);
        return now;
    }
    for (uint32_t at = thread->current; at > thread->root; at = thread_node(thread, at)->parent) {
        if (thread_node(thread, at)->handle == TEAM_TAG) {
            overlap_close(thread, at);
            break;
        }
    }
    return process_now();
}

void team_end(const struct team *team)
{
    if (team->fork_point)
        call_paths.leave_parallel(team->fork_point);
    struct thread *thread = thread_of_caller && team->has_node ? thread_self() : NULL;
    int64_t began = thread ? thread_node(thread, team->anchor)->entered : 0;
    int64_t now = thread ? close_node(thread) : 0;
    struct journal_team_member *member = thread && team->is_outermost ? team->own_member : NULL;
    if (member && team->threads == 1) {
        member->busy_ticks += now - began;
    } else if (member) {
        if (member->busy_ticks < 0)
            member_set_busy(member, false, now);
        if (member->region_ticks < 0)
            member->region_ticks += now;
        team_work.member = NULL;
    } else if (team_work.level) {
        team_set_busy(true);
    }
}

static struct journal_team_member *start_first(struct team *team, uint16_t threads)
{
    struct thread *thread = thread_of_caller;
    if (team->threads != threads || !team->own_member) {
        team->threads = threads;
        team->own_member = member_of(thread, team, 0, threads);
    }
    if (team->own_member && threads > 1)
        team->own_member->region_ticks -= thread_node(thread, team->anchor)->entered;
    return team->own_member;
}

static __attribute__((noinline)) struct journal_team_member *
start_worker(const struct team *team, bool is_timed, unsigned number, uint16_t threads)
{
    thread_starter = team->anchor;
    if (call_paths.work_for)
        call_paths.work_for(team->fork_point);
    struct thread *thread = is_timed || thread_of_caller ? thread_self() : NULL;
    /* A region that it left open, to end in a later parallel one, stays where it is. */
    if (thread && thread->current == thread->root)
        thread_work_for(thread, team->anchor);
    return thread && is_timed ? member_of(thread, team, number, threads) : NULL;
}

bool team_join(struct team *team, unsigned number, unsigned threads)
{
    bool is_timed = team->has_node && team->is_outermost && threads <= UINT16_MAX;
    struct journal_team_member *member =
        number     ? start_worker(team, is_timed, number, (uint16_t)threads)
        : is_timed ? start_first(team, (uint16_t)threads)
                   : NULL;
    if (member)
        member->calls += !process_is_paused();
    if (threads == 1)
        return false;
    if (team_work.level++ == 0)
        team_work.member = member;
    team_set_busy(true);
    return true;
}

void team_leave(void)
{
    team_work.level--;
    team_set_busy(false);
}
