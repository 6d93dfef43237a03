/* Preloaded into slurmctld, whose main thread sleeps for a second between looks at its queue. No
 * setting changes that, and every batch job of the tests would wait for it. */
#include <time.h>
#include <unistd.h>

enum {
    SPEED_UP = 20
};

int usleep(useconds_t useconds)
{
    long long ns = useconds * 1000LL / (gettid() == getpid() ? SPEED_UP : 1);
    return nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}
