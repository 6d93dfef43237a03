/* Child processes: their links, their ends, and work that crashes or stalls in one. */
#include "journal/ticks.h"
#include "unit.h"
#include "util/child.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define AMPLE_NS INT64_C(60000000000)

UNIT_TEST(each_link_carries_the_childs_bytes_and_then_ends)
{
    for (enum child_link link = LINK_PIPE; link <= LINK_PACKETS; link++) {
        int fd;
        char got[8] = "";
        pid_t child = child_fork(link, &fd);
        if (child == 0)
            _exit((int)write(fd, "abc", 3));
        assert_int_equal(read(fd, got, sizeof got), 3);
        assert_string_equal(got, "abc");
        assert_int_equal(read(fd, got, sizeof got), 0);
        assert_int_equal(WEXITSTATUS(child_wait(child)), 3);
        close(fd);
    }
}

UNIT_TEST(killing_gives_the_status_of_a_child_that_had_ended)
{
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    assert_int_equal(WEXITSTATUS(child_kill(child)), 7);
    if ((child = fork()) == 0)
        _exit(pause());
    assert_int_equal(WTERMSIG(child_kill(child)), SIGKILL);
}

static void write_zeros(FILE *out, void *count)
{
    for (size_t i = 0; i < *(size_t *)count; i++)
        fputc(0, out);
}

static void write_and_raise(FILE *out, void *number)
{
    fputs("half", out);
    fflush(out);
    raise(*(int *)number);
}

UNIT_TEST(an_answer_is_whole_or_absent_even_where_sigchld_is_ignored)
{
    for (int is_ignored = 1; is_ignored >= 0; is_ignored--) {
        signal(SIGCHLD, is_ignored ? SIG_IGN : SIG_DFL);
        int64_t ample_ns = clock_ns(CLOCK_MONOTONIC) + AMPLE_NS;
        size_t count = is_ignored ? 300000 : 0, size;
        assert_text(answer_from_child(write_zeros, &count, ample_ns, &size), "");
        assert_int_equal(size, count);
        assert_null(answer_from_child(write_and_raise, &(int){SIGKILL}, ample_ns, &size));
        int64_t soon_ns = clock_ns(CLOCK_MONOTONIC) + 20000000;
        assert_null(answer_from_child(write_and_raise, &(int){SIGSTOP}, soon_ns, &size));
    }
}

static void stall(void *ends)
{
    close(((int *)ends)[0]);
    pause();
}

UNIT_TEST(work_aside_goes_on_alone_until_its_life_is_over_even_with_signals_blocked)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_false(run_aside(stall, ends, 0.01, 1));
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    assert_int_equal(read(ends[0], &(char){0}, 1), 0);
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_link_carries_the_childs_bytes_and_then_ends),
        cmocka_unit_test(killing_gives_the_status_of_a_child_that_had_ended),
        cmocka_unit_test(an_answer_is_whole_or_absent_even_where_sigchld_is_ignored),
        cmocka_unit_test(work_aside_goes_on_alone_until_its_life_is_over_even_with_signals_blocked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
