#include "sources/openmp/views/text.h"

#include "model/tree.h"
#include "sources/openmp/summary.h"
#include "util/alloc.h"
#include "util/text.h"
#include "view/layout.h"

#include <stdlib.h>

/* clang-format off */
static const struct heading of_teams[] = {
    {"threads", 8}, {"min", 10}, {"mean", 10}, {"max", 10}, {"max thread", 12}, {"balance", 9}, {0}};
/* clang-format on */

void print_openmp_answer(FILE *out, const struct analysis *a)
{
    const struct openmp_efficiency *e = openmp_digest(a->step);
    if (e->threads < 2)
        return;
    print_line(out, "OpenMP", "%s threads: %s = serial part %s x load balance %s x scheduling %s",
               figure_count(e->threads).text, figure_percent(e->parallel).text,
               figure_percent(e->serial).text, figure_percent(e->load_balance).text,
               figure_percent(e->scheduling).text);
    if (a->digest->uses_mpi)
        print_line(
            out, "Hybrid", "parallel %s = MPI %s x OpenMP %s", figure_percent(e->hybrid).text,
            figure_percent(a->digest->efficiency.parallel).text, figure_percent(e->parallel).text);
}

void print_teams(FILE *out, const struct analysis *a, size_t most)
{
    if (teams_table(a->step)->is_withheld)
        fputs("\nThe busy times of OpenMP's threads are known only for all ranks together.\n", out);
    if (teams_summary(a)->count)
        print_headings(out, "OpenMP regions (busy time per thread)", of_teams);
    for (const struct team_summary *team = teams_summary(a)->all;
         team < END_OF(teams_summary(a)->all, teams_summary(a)->count) &&
         (size_t)(team - teams_summary(a)->all) < most;
         team++) {
        const char *names[MOST_TREE_DEPTH];
        size_t depth = tree_path(&a->step->tree, team->threads->node, names);
        char *name = xformat("%s%s%s", depth > 1 ? names[depth - 2] : "", depth > 1 ? " > " : "",
                             names[depth - 1]);
        print_long_row(out, of_teams, name,
                       (struct figure[]){
                           figure_count((int64_t)team->thread_count), figure_seconds(team->min_s),
                           figure_seconds(team->mean_s), figure_seconds(team->max_s),
                           figure_count(team->max_thread), figure_percent(team->load_balance)});
        free(name);
    }
    print_left_out(out, teams_summary(a)->count, most);
}
