#include "live/watcher.h"

#include "config/settings.h"
#include "journal/environment.h"
#include "live/keeper.h"
#include "live/watched.h"
#include "protocol.h"
#include "seal/checkpoint.h"
#include "seal/seal.h"
#include "spool/liveness.h"
#include "util/child.h"
#include "util/clock.h"
#include "util/cpu_list.h"
#include "util/text.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOCK_FILE "watcher"
#define FIRST_GLANCE_S 0.05
#define LEAST_INTERVAL_S 0.5
#define USUAL_INTERVAL_S 5.0 /* `jobprof top` wants what is recent, however wide the bins are */
#define MOST_INTERVAL_S 60.0
/* Of a core, with a first allowance that gives a short step its series. */
#define CPU_SHARE 0.0007
#define CPU_ALLOWANCE_S 0.03
#define LEAST_CHECKPOINT_LIMIT_S 60.0
#define MOST_PUTTING_BACK_S 2.0
#define MOST_LAST_COPY_S 5.0

struct watcher {
    const char *spool, *nvml;
    struct manifest manifest;
    struct watched watched;
    struct keeper keeper;
    int lock;
    double keeping_cpu_s; /* which has a share of its own */
    double next_glance_s;
    bool keeps_series;
    double checkpoint_s, next_checkpoint_s, started_s;
    pid_t writer;
};

bool watcher_is_wanted(const struct table *settings)
{
    return settings_flag(settings, KEY_SERIES) || settings_number(settings, KEY_CHECKPOINT) > 0;
}

static int open_lock(const char *spool, int flags)
{
    char *path = xformat("%s/" LOCK_FILE, spool);
    int fd = open(path, flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW, 0600);
    free(path);
    return fd;
}

/* Returns the descriptor that holds it, or -1. */
static int take_lock(const char *spool)
{
    int fd = open_lock(spool, O_CREAT);
    if (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0) {
        close(fd);
        return -1;
    }
    return fd;
}

/* Or 0. The kernel names the holder of a lock, so no other process can be taken for it. */
static pid_t find_watcher(const char *spool)
{
    int fd = open_lock(spool, 0);
    struct flock lock = {.l_type = F_WRLCK};
    bool is_held = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    if (fd >= 0)
        close(fd);
    return is_held && lock.l_pid > 0 ? lock.l_pid : 0;
}

static bool pause_before(double deadline_s)
{
    usleep(1000);
    return seconds_on(CLOCK_MONOTONIC) < deadline_s;
}

void watcher_stop(const char *spool)
{
    double deadline_s = seconds_on(CLOCK_MONOTONIC) + MOST_PUTTING_BACK_S;
    while (!manifest_exists(spool) && pause_before(deadline_s))
        continue;
    pid_t watcher = find_watcher(spool);
    deadline_s = seconds_on(CLOCK_MONOTONIC) + MOST_LAST_COPY_S;
    if (watcher && keeper_ask_to_finish(spool, watcher))
        while ((watcher = find_watcher(spool)) && pause_before(deadline_s))
            continue;
    if (watcher)
        kill(watcher, SIGKILL);
}

void offer_to_oom_killer(void)
{
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0) {
        (void)!write(fd, "1000", 4);
        close(fd);
    }
}

/* Signals for the job's processes are not meant for it, and where memory runs out it goes first. */
static void stand_aside(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_NAME, "jobprof-watch");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    offer_to_oom_killer();
    /* It may have one task's binding; the job's cgroup still holds it. */
    struct cpu_mask any;
    memset(any.bits, 0xff, sizeof any.bits);
    sched_setaffinity(0, sizeof any.bits, (const cpu_set_t *)any.bits);
    (void)!chdir("/");
    tell_to(AUDIENCE_NOBODY);
}

/* In a child, as a file system may stall. */
static void checkpoint_if_due(struct watcher *w)
{
    if (w->writer && waitpid(w->writer, NULL, WNOHANG) != 0)
        w->writer = 0;
    double now_s = seconds_on(CLOCK_MONOTONIC);
    if (!(w->checkpoint_s > 0) || now_s < w->next_checkpoint_s)
        return;
    w->next_checkpoint_s +=
        w->checkpoint_s * (floor((now_s - w->next_checkpoint_s) / w->checkpoint_s) + 1);
    if (w->writer || !checkpoint_has_room(&w->manifest, w->watched.resident_bytes))
        return;
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        double most_s = fmax(w->checkpoint_s, LEAST_CHECKPOINT_LIMIT_S);
        child_die_after((unsigned)most_s);
        child_die_with(parent);
        seal_set_deadline(most_s / 2);
        _exit(seal_checkpoint(w->spool, &(struct names){0}, &(struct error){{0}}) < 0);
    }
    w->writer = child > 0 ? child : 0;
}

static double sampling_cpu_s(const struct watcher *w)
{
    return seconds_on(CLOCK_PROCESS_CPUTIME_ID) - w->keeping_cpu_s;
}

/* Returns when the next sample is due. */
static double sample(struct watcher *w)
{
    watched_sample(&w->watched);
    double now_s = seconds_on(CLOCK_MONOTONIC);
    double affordable_s = w->started_s + sampling_cpu_s(w) / CPU_SHARE;
    double wanted_s = fmin(fmax(w->watched.least_bin_s / 2, LEAST_INTERVAL_S), USUAL_INTERVAL_S);
    /* Neither a debt nor savings may last for long. */
    w->started_s += fmax(now_s - CPU_ALLOWANCE_S / CPU_SHARE - affordable_s, 0) -
                    fmax(affordable_s - now_s - MOST_INTERVAL_S, 0);
    return fmin(fmax(now_s + wanted_s, affordable_s), now_s + MOST_INTERVAL_S);
}

/* Returns false once the spool is over. */
static bool keep_spool_until(struct watcher *w, double time_s)
{
    double began_s = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    enum keeper_event event;
    while ((event = keeper_work_until(&w->keeper, time_s)) == KEEPER_PUT_BACK) {
        if (w->lock >= 0)
            close(w->lock);
        w->lock = take_lock(w->spool);
        watched_forget_files(&w->watched);
        keeper_finish_putting_back(&w->keeper);
    }
    w->keeping_cpu_s += seconds_on(CLOCK_PROCESS_CPUTIME_ID) - began_s;
    return event == KEEPER_ON_TIME;
}

/* The same, with the glances that fall due meanwhile. */
static bool glance_until(struct watcher *w, double time_s)
{
    while (w->next_glance_s <= time_s) {
        if (!keep_spool_until(w, w->next_glance_s))
            return false;
        double began_s = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
        double due_s = w->next_glance_s;
        w->next_glance_s = watched_glance(&w->watched);
        /* They come out of the series' share, but take at most half of it. */
        w->keeping_cpu_s += fmax(seconds_on(CLOCK_PROCESS_CPUTIME_ID) - began_s -
                                     (w->next_glance_s - due_s) * CPU_SHARE / 2,
                                 0);
    }
    return keep_spool_until(w, time_s);
}

/* The job may be removing the spool at this very moment. */
static bool read_manifest(struct watcher *w)
{
    for (int attempt = 0; attempt < 3 && keep_spool_until(w, 0); attempt++) {
        manifest_destroy(&w->manifest);
        if (manifest_read(w->spool, &w->manifest, &(struct error){{0}}) == 0)
            return w->lock >= 0;
    }
    return false;
}

static void watch(struct watcher *w, bool wants_gpus)
{
    double next_sample_s = seconds_on(CLOCK_MONOTONIC) + LEAST_INTERVAL_S;
    w->next_glance_s = seconds_on(CLOCK_MONOTONIC) + FIRST_GLANCE_S;
    for (bool is_first = true;; is_first = false) {
        double now_s = seconds_on(CLOCK_MONOTONIC),
               due_s = w->keeps_series ? next_sample_s : INFINITY;
        if (!glance_until(w, fmin(fmin(due_s, now_s + USUAL_INTERVAL_S),
                                  w->checkpoint_s > 0 ? w->next_checkpoint_s : INFINITY)) ||
            spool_state_by(w->spool, &w->manifest) != SPOOL_IN_USE)
            return;
        if (is_first && w->keeps_series && wants_gpus)
            w->watched.gpus = gpu_meter_open(w->nvml);
        if (is_first)
            w->started_s = now_s - (CPU_ALLOWANCE_S + sampling_cpu_s(w)) / CPU_SHARE;
        if (seconds_on(CLOCK_MONOTONIC) >= due_s)
            next_sample_s = sample(w);
        checkpoint_if_due(w);
    }
}

void watcher_run(const char *spool, const char *nvml, const char *powercap)
{
    struct watcher w = {spool, nvml};
    stand_aside();
    w.lock = take_lock(spool);
    keeper_init(&w.keeper, spool, dup(STDIN_FILENO), LOCK_FILE);
    if (read_manifest(&w)) {
        w.keeper.supervisor = w.manifest.supervisor;
        struct table settings;
        settings_decode(w.manifest.settings, &settings);
        w.keeps_series = settings_flag(&settings, KEY_SERIES);
        w.checkpoint_s = settings_number(&settings, KEY_CHECKPOINT);
        /* Nodes take turns over the interval. */
        double turn =
            (double)(text_hash(w.manifest.node) * UINT64_C(0x9e3779b97f4a7c15) >> 54) / 1024;
        w.next_checkpoint_s = seconds_on(CLOCK_MONOTONIC) + w.checkpoint_s * (1 - 0.75 * turn);
        watched_init(&w.watched, spool, powercap);
        watch(&w, settings_features(&settings) & FEATURE_GPU);
        watched_destroy(&w.watched);
        table_clear(&settings);
    }
    keeper_destroy(&w.keeper);
    manifest_destroy(&w.manifest);
    if (w.lock >= 0)
        close(w.lock);
}

/* Or whoever reads the caller's streams, or waits for its locks, would wait for the watcher too. */
static void descriptors_detach(const char *input)
{
    struct names open_now;
    folder_list("/proc/self/fd", "", "", &open_now);
    for (size_t i = 0; i < open_now.count; i++)
        close((int)strtol(open_now.items[i], NULL, 10));
    names_destroy(&open_now);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fd != STDIN_FILENO || open(input, O_RDONLY | O_NOFOLLOW) < 0)
            (void)!open("/dev/null", O_RDWR);
}

void watcher_start(const char *spool)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        char *manifest = xformat("%s/" MANIFEST_FILE, spool);
        descriptors_detach(manifest);
        free(manifest);
        if (setsid() >= 0 && fork() == 0)
            watcher_run(spool, getenv(ENV_NVML), getenv(ENV_POWERCAP));
        _exit(0);
    }
    if (child > 0)
        child_wait(child);
}
