// What a sampler may break. The first argument names a case, which prints whether all went well.
#include "burn.h"

#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <map>
#include <poll.h>
#include <stdexcept>
#include <string>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>
#include <vector>

namespace
{

const char *library;
std::atomic<long> faults, handled;

template <typename Work> void repeat_for(double seconds, Work work)
{
    for (double until = cpu_seconds() + seconds; cpu_seconds() < until;)
        work();
}

void load()
{
    void *handle = dlopen(library, RTLD_NOW);
    faults += !handle || !dlsym(handle, "native") || dlclose(handle) != 0;
    dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0; }, nullptr);
}

void allocate()
{
    std::vector<std::string> texts;
    for (size_t size = 1; size < 1 << 20; size *= 3)
        texts.emplace_back(size, 'x');
}

void throw_and_catch()
{
    try {
        throw std::runtime_error("expected");
    } catch (const std::runtime_error &) {
        handled++;
    }
}

void fork_and_wait()
{
    pid_t child = fork();
    if (child == 0) {
        BURN(0.001);
        _exit(3);
    }
    int status = 0;
    faults += waitpid(child, &status, 0) != child || WEXITSTATUS(status) != 3;
}

void start_thread()
{
    std::thread([] { BURN(0.0002); }).join();
}

// All at once, as each holds locks that a sample in another may meet.
void everything()
{
    std::vector<std::thread> threads;
    for (auto work : {load, allocate, throw_and_catch, load, throw_and_catch})
        threads.emplace_back([work] { repeat_for(0.4, work); });
    for (int i = 0; i < 60; i++) {
        fork_and_wait();
        for (int more = 0; more < 8; more++)
            start_thread();
    }
    for (auto &thread : threads)
        thread.join();
}

// None of these is restarted after a handler.
void sleeps()
{
    int set = epoll_create1(0);
    epoll_event event{};
    const timespec moment{0, 1000};
    repeat_for(0.5, [&] {
        errno = EDOM;
        for (int turn = 0; turn < 20000; turn++)
            STAY();
        faults += errno != EDOM;
        faults += nanosleep(&moment, nullptr) != 0;
        faults += ppoll(nullptr, 0, &moment, nullptr) != 0;
        faults += epoll_wait(set, &event, 1, 0) != 0;
    });
}

sigjmp_buf recovery;
volatile char *forbidden;

void on_fault(int)
{
    siglongjmp(recovery, 1);
}

void count(int)
{
    handled++;
}

void own_signals()
{
    static char small_stack[8192];
    const stack_t stack{small_stack, 0, sizeof small_stack};
    struct sigaction action {
    };
    action.sa_handler = on_fault;
    action.sa_flags = SA_ONSTACK;
    sigaltstack(&stack, nullptr);
    sigaction(SIGSEGV, &action, nullptr);
    signal(SIGPROF, count);
    const itimerval every{{0, 10000}, {0, 10000}};
    setitimer(ITIMER_PROF, &every, nullptr);
    forbidden =
        static_cast<char *>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    repeat_for(0.5, [] {
        if (!sigsetjmp(recovery, 1))
            faults += 1 + *forbidden;
    });
    faults += handled < 30 || handled > 70;
}

// As PETSc does, which takes any of them for a fault.
void catches_all()
{
    for (int number = 1; number < NSIG; number++)
        signal(number, count);
    BURN(0.2);
    faults += handled != 0 || raise(SIGURG) != 0 || handled != 1;
    for (int number = 1; number < NSIG; number++)
        faults += signal(number, SIG_DFL) != count && number == SIGURG;
    BURN(0.1);
    faults += raise(SIGURG) != 0 || handled != 1;
}

// As with `sbatch --signal=URG`.
void waits_for_all()
{
    sigset_t all, now;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    int number = 0;
    std::thread waiter([&] { sigwait(&all, &number); });
    BURN(0.2);
    sigprocmask(SIG_BLOCK, nullptr, &now);
    faults += number != 0 || !sigismember(&now, SIGURG);
    kill(getpid(), SIGURG);
    waiter.join();
    faults += number != SIGURG;
}

void coroutine()
{
    const size_t page = getpagesize(), room = 1024;
    auto *memory = static_cast<char *>(
        mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(memory, page, PROT_NONE);
    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = {memory + page, 0, room};
    inner.uc_link = &outer;
    cpu_seconds(); // binding it takes more stack than there will be
    makecontext(
        &inner, [] { BURN(0.2); }, 0);
    swapcontext(&outer, &inner);
}

void descriptors()
{
    auto count_open = [] {
        long open = 0;
        DIR *listing = opendir("/proc/self/fd");
        while (listing && readdir(listing))
            open++;
        return listing && closedir(listing) == 0 ? open : -1;
    };
    std::thread([&] {
        BURN(0.05);
        printf("%ld\n", count_open());
    }).join();
}

} // namespace

int main(int, char **argv)
{
    const std::map<std::string, void (*)()> cases = {
        {"everything", everything},       {"sleeps", sleeps},
        {"own_signals", own_signals},     {"catches_all", catches_all},
        {"waits_for_all", waits_for_all}, {"coroutine", coroutine},
        {"descriptors", descriptors}};
    library = argv[2];
    cases.find(argv[1])->second();
    printf("%ld faults\n", faults.load());
    return 0;
}
