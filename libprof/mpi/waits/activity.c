#include "mpi/waits/activity.h"

void activity_start(struct thread *thread)
{
    (void)thread;
}

void activity_account(struct thread *thread, int64_t since, int64_t until,
                      struct journal_account *account)
{
    (void)thread, (void)since, (void)until;
    *account = (struct journal_account){0};
}
