#include "top/print.h"

#include "journal/layout.h"
#include "report/text/overview.h"
#include "util/text.h"
#include "view/layout.h"
#include "view/time_split.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    RANKS_COLUMNS = 14,
    FIGURES_COLUMNS = RANKS_COLUMNS + 24,
    LEAST_PLACE_COLUMNS = 40,
    LINES_OF_GROUP = 2,
    LEAST_GROUPS = 4,
    MOST_PARTS_TOLD = 3,
    COMMONEST_GROUPS = 2,
};

static char *place_of(const struct rank_group *group)
{
    const struct glanced_rank *rank = group->example;
    const struct waiter *waiter = &rank->waiter;
    if (waiter->presence == RANK_ENDED)
        return xformat("ended: %s", waiter->ended);
    struct buffer text;
    FILE *out = buffer_open(&text);
    if (group->in_place < group->ranks.count)
        fprintf(out, "%zu in ", group->in_place);
    bool is_region = !waiter_is_in_file(waiter) && text_ends_with(rank->path, waiter->place);
    fputs(!*waiter->place ? "no call or region" : is_region ? rank->path : waiter->place, out);
    if (group->ranks.count == 1 && waiter->tag != JOURNAL_NONE && waiter->peer >= 0)
        fprintf(out, " (rank %" PRId64 ")", waiter->peer);
    if (*waiter->place)
        fprintf(out, " for %s", figure_seconds((double)waiter->inside_ms / 1e3).text);
    if (waiter_is_in_file(waiter)) {
        /* There is seldom room for the folders. */
        const char *name = strrchr(waiter->file, '/');
        bool is_path = *waiter->file == '/' || *waiter->file == '.';
        fprintf(out, " on %s", is_path && name && name[1] ? name + 1 : waiter->file);
    }
    if (!is_region && *rank->path)
        fprintf(out, ", under %s", rank->path);
    return buffer_close(&text);
}

/* With as many parts as fit. */
static void print_activity(FILE *out, const struct rank_group *group, size_t columns)
{
    char *line = NULL;
    for (size_t most = 2 * (size_t)MOST_PARTS_TOLD; most > 1 && (!line || strlen(line) > columns);
         most--) {
        char *recent = split_phrase(&group->activity.recent, (most + 1) / 2, 0);
        char *so_far = split_phrase(&group->activity.so_far, most / 2, 0);
        free(line);
        line = group->example->waiter.presence == RANK_ENDED
                   ? xformat("      in all %s", so_far)
                   : xformat("      lately %s; so far %s", recent, so_far);
        free(so_far);
        free(recent);
    }
    print_shortened(out, columns, "%s", line);
    free(line);
}

static void print_group(FILE *out, const struct rank_group *group, size_t columns)
{
    char *ranks = text_ranges(group->ranks.ranks, group->ranks.count, RANKS_COLUMNS);
    if (strlen(ranks) > RANKS_COLUMNS) {
        free(ranks);
        ranks = xformat("%s ranks", figure_count((int64_t)group->ranks.count).text);
    }
    char *place = place_of(group), *shown = text_shortened(place, columns - FIGURES_COLUMNS);
    struct figure cores = {"n/a"};
    if (isfinite(group->activity.cores))
        snprintf(cores.text, sizeof cores.text, "%.1f", group->activity.cores);
    fprintf(out, "%c %-*s%7s%11s    %s\n", group->is_awaited ? '*' : ' ', RANKS_COLUMNS, ranks,
            cores.text, figure_bytes(group->most_resident_bytes).text, shown);
    print_activity(out, group, columns);
    free(shown);
    free(place);
    free(ranks);
}

/* Where not all fit, the usual ones are kept for comparison. */
static void print_groups(FILE *out, const struct live_step *step, size_t most, size_t columns)
{
    fprintf(out, "  %-*s%7s%11s    %s\n", RANKS_COLUMNS, "ranks", "cores", "memory", "now in");
    size_t count = step->group_count, odd = count <= most ? count : most - COMMONEST_GROUPS - 1,
           hidden = 0;
    for (size_t i = 0; i < count; i++) {
        if (i < odd || i + COMMONEST_GROUPS >= count)
            print_group(out, &step->groups[i], columns);
        else
            hidden += step->groups[i].ranks.count;
        if (i >= odd && i + COMMONEST_GROUPS + 1 == count)
            fprintf(out, "  ... and %s ranks in %zu more groups\n",
                    figure_count((int64_t)hidden).text, count - odd - COMMONEST_GROUPS);
    }
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

static char *heading_of(const struct top_screen *screen, const struct live_step *step,
                        size_t columns)
{
    struct buffer text;
    FILE *out = buffer_open(&text);
    int64_t ranks = step->step->ranks, absent = ranks - (int64_t)step->rank_count;
    print_shortened(out, columns, "%s%s%s: %s rank%s on %s node%s, %s: %s", screen->subject,
                    *step->step->step ? ", step " : "", step->step->step, figure_count(ranks).text,
                    plural(ranks), figure_count((int64_t)step->node_count).text,
                    plural((int64_t)step->node_count), figure_seconds(step->elapsed_s).text,
                    step->step->command);
    overview_print_hang(out, &step->hang);
    if (absent > 0)
        print_line(out, "Not seen",
                   "%s rank%s: not started, ended with their whole node, or on a silent one",
                   figure_count(absent).text, plural(absent));
    return buffer_close(&text);
}

void top_print_text(FILE *out, const struct top_screen *screen)
{
    const struct live_steps *steps = screen->steps;
    size_t columns = screen->columns > FIGURES_COLUMNS + LEAST_PLACE_COLUMNS
                         ? screen->columns
                         : FIGURES_COLUMNS + LEAST_PLACE_COLUMNS;
    size_t left = screen->lines > 2 ? screen->lines - 2 : 0;
    layout_narrow_lines(columns);
    if (screen->silent_nodes)
        fprintf(out, "%zu node%s did not answer\n", screen->silent_nodes,
                plural((int64_t)screen->silent_nodes));
    if (!steps->count) {
        char *subject = text_printable(screen->subject);
        fprintf(out, "%s has no profiled ranks running now\n", subject);
        free(subject);
    }
    for (size_t i = 0; i < steps->count; i++) {
        const struct live_step *step = &steps->all[i];
        char *heading = heading_of(screen, step, columns);
        size_t fixed = count_lines(heading) + 2, share = left / (steps->count - i);
        size_t most = share > fixed ? (share - fixed) / LINES_OF_GROUP : 0;
        most = most > LEAST_GROUPS ? most : LEAST_GROUPS;
        size_t used =
            fixed + LINES_OF_GROUP * (step->group_count < most ? step->group_count : most);
        bool fits = !i || used <= left;
        if (fits) {
            fprintf(out, "%s%s", i ? "\n" : "", heading);
            print_groups(out, step, most, columns);
        } else {
            fprintf(out, "... and %zu more step%s\n", steps->count - i,
                    plural((int64_t)(steps->count - i)));
        }
        free(heading);
        if (!fits)
            break;
        left -= used < left ? used : left;
    }
}
