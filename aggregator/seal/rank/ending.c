/* How a rank ended. */
#include "seal/rank/builder.h"

#include "model/warnings.h"
#include "util/text.h"

#include <signal.h>
#include <sys/wait.h>

static const char *signal_name(int64_t number)
{
#define NAME(signal) [signal] = #signal
    static const char *const names[] = {
        NAME(SIGHUP),  NAME(SIGINT),  NAME(SIGQUIT), NAME(SIGILL),  NAME(SIGTRAP), NAME(SIGABRT),
        NAME(SIGBUS),  NAME(SIGFPE),  NAME(SIGKILL), NAME(SIGUSR1), NAME(SIGSEGV), NAME(SIGUSR2),
        NAME(SIGPIPE), NAME(SIGALRM), NAME(SIGTERM), NAME(SIGXCPU), NAME(SIGXFSZ), NAME(SIGSYS),
    };
    return number > 0 && number < (int64_t)LENGTH_OF(names) ? names[number] : NULL;
}

static void find_status(struct builder *b)
{
    const struct journal_end *end = &b->main.end;
    const struct task_exit *exit = own_exit(b);
    int status = exit ? (int)exit->wait_status : 0;
    /* The program's own failure comes first, since a script around it would hide that. */
    if (end->how == ENDING_SIGNAL)
        b->rank.row.signal = end->status;
    else if ((saw_own_exit(&b->main) || end->how == ENDING_RAW_EXIT) && (end->status != 0 || !exit))
        b->rank.row.exit_code = end->status;
    else if (exit && WIFSIGNALED(status))
        b->rank.row.signal = WTERMSIG(status);
    else if (exit)
        b->rank.row.exit_code = WEXITSTATUS(status);
}

char *rank_judge_ending(struct builder *b)
{
    struct rank_row *row = &b->rank.row;
    if (b->main.end.how == ENDING_EXCERPT) {
        row->complete = true;
        return xstrdup("flushed while running");
    }
    if (row->was_running)
        return xstrdup("still running at its last checkpoint");
    find_status(b);
    if (row->signal > 0 && signal_name(row->signal))
        return xformat("killed by %s", signal_name(row->signal));
    if (row->signal > 0)
        return xformat("killed by signal %d", (int)row->signal);
    if (row->exit_code < 0)
        return xstrdup("cut off with no exit status");

    if (row->uses_mpi && !b->main.mpi_end)
        return xformat("exit %d without MPI_Finalize", (int)row->exit_code);
    if (b->main_times.left_open && b->main.end.how != ENDING_EXIT)
        return xformat("exit %d, abruptly", (int)row->exit_code);
    if (b->main_times.is_unbalanced)
        profile_warn(b->rank.profile, row->rank, &gap_region_open_at_exit, NULL, 1);
    row->complete = true;
    return xformat("exit %d", (int)row->exit_code);
}
