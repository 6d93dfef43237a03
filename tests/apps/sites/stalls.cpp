/* Spends its time in the ways that its arguments name, and prints what each took by its own clock.
 */
#include "../sampling/burn.h"

#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <mutex>
#include <thread>
#include <unistd.h>

static char block[1 << 20];

static double now()
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

OWN_FRAME static void compute()
{
    BURN(0.3);
}

/* Both on the CPU, for the copy, and off it. */
OWN_FRAME static void write_checkpoint()
{
    int fd = open("checkpoint", O_WRONLY | O_CREAT | O_DSYNC, 0600);
    for (double until = now() + 0.6; now() < until;)
        if (pwrite(fd, block, sizeof block, 0) < 0) /* the checkpoint */
            _exit(1);
    close(fd);
}

/* Only on the CPU, in the kernel. */
OWN_FRAME static void read_again()
{
    int fd = open("cached", O_RDWR | O_CREAT, 0600);
    if (write(fd, block, sizeof block) < 0)
        _exit(1);
    for (double until = now() + 0.5; now() < until;)
        if (pread(fd, block, sizeof block, 0) < 0)
            _exit(1);
    close(fd);
}

OWN_FRAME static void write_log()
{
    std::ofstream log("log");
    for (double until = now() + 0.3; now() < until; log.seekp(0))
        log << "step" << std::endl; /* the log */
}

OWN_FRAME static void nap()
{
    std::this_thread::sleep_for(std::chrono::milliseconds(400)); /* the nap */
    STAY();
}

/* One thread computes, while the main one and an idle one wait. */
OWN_FRAME static void delegate()
{
    std::mutex mutex;
    std::condition_variable ended;
    bool has_ended = false;
    std::thread idle([&] {
        std::unique_lock<std::mutex> lock(mutex);
        ended.wait(lock, [&] { return has_ended; });
    });
    std::thread(compute).join();
    {
        std::lock_guard<std::mutex> lock(mutex);
        has_ended = true;
    }
    ended.notify_one();
    idle.join();
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*run)();
    } parts[] = {{"compute", compute},
                 {"write_checkpoint", write_checkpoint},
                 {"read_again", read_again},
                 {"write_log", write_log},
                 {"nap", nap},
                 {"delegate", delegate}};
    for (int i = 1; i < argc; i++) {
        for (const auto &part : parts) {
            if (strcmp(part.name, argv[i]) != 0)
                continue;
            double began = now();
            part.run();
            printf("%s %f\n", part.name, now() - began);
        }
    }
}
