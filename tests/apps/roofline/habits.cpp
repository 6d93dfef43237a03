// Things that programs do which a copy of their code could get wrong. usage: habits NAME [FILE...]
// Each prints what it found, which must not depend on whether it was counted.
#include <atomic>
#include <cfenv>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <execinfo.h>
#include <map>
#include <pthread.h>
#include <stdexcept>
#include <string>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>
#include <vector>

#define APART __attribute__((noinline, noclone))

namespace
{

char **files;

// Two FLOPs a turn.
APART double work(long turns)
{
    double x = 1;
    for (long i = 0; i < turns; i++)
        x = x * 0.999 + 0.5;
    __asm__ volatile("" : "+x"(x));
    return x;
}

APART void throw_from(int depth)
{
    std::string held(40, 'x');
    if (depth)
        throw_from(depth - 1);
    work(100);
    throw std::runtime_error(held);
}

void exceptions()
{
    long caught = 0;
    for (int i = 0; i < 20000; i++) {
        try {
            throw_from(i % 7);
        } catch (const std::exception &error) {
            caught += (long)std::strlen(error.what());
        }
    }
    std::printf("%ld\n", caught);
}

sigjmp_buf landing;
std::atomic<long> foreign_addresses, broken_traces, signals;

void check_context(int, siginfo_t *, void *context)
{
    Dl_info where;
    void *frames[64];
    auto *pc = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    foreign_addresses += !dladdr(pc, &where);
    int depth = backtrace(frames, 64);
    broken_traces += depth < 5;
    work(50);
    signals++;
}

void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {}, before, after;
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(number, &action, &before);
    sigaction(number, nullptr, &after);
    std::printf("%d %d\n", after.sa_sigaction == handler, sigismember(&after.sa_mask, SIGURG));
}

void every(long microseconds)
{
    itimerval period = {{0, microseconds}, {0, microseconds}};
    setitimer(ITIMER_REAL, &period, nullptr);
}

void timers()
{
    void *warm[4];
    backtrace(warm, 4);
    handle(SIGALRM, check_context);
    every(300);
    double sum = 0;
    for (int i = 0; i < 600000; i++)
        sum += work(i % 200);
    every(0);
    std::printf("%a %ld %ld %d\n", sum, foreign_addresses.load(), broken_traces.load(),
                signals > 10);
}

void jump_out(int)
{
    siglongjmp(landing, 1);
}

void jumps()
{
    static volatile int landed;
    std::signal(SIGALRM, jump_out);
    if (sigsetjmp(landing, 1))
        landed = landed + 1;
    if (landed < 50) {
        itimerval once = {{0, 0}, {0, 2000}};
        setitimer(ITIMER_REAL, &once, nullptr);
        for (;;)
            work(1000);
    }
    std::printf("%a %d\n", work(100000000), std::signal(SIGALRM, SIG_DFL) == jump_out);
}

extern "C" const char faulting_store[], faulting_division[];
char *page;

void mend(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const char *expected = number == SIGSEGV ? faulting_store : faulting_division;
    foreign_addresses += (const char *)registers[REG_RIP] != expected;
    if (number == SIGSEGV) {
        mprotect(page, 4096, PROT_READ | PROT_WRITE);
    } else {
        foreign_addresses += info->si_addr != expected;
        registers[REG_RCX] = 2;
    }
}

APART long fault()
{
    long quotient = 10, divisor = 0, high = 0;
    __asm__ volatile("faulting_store: incb (%3)\n faulting_division: div %1"
                     : "+a"(quotient), "+c"(divisor), "+d"(high)
                     : "r"(page)
                     : "memory");
    return quotient;
}

void faults()
{
    page = (char *)mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, mend);
    handle(SIGFPE, mend);
    long sum = 0;
    for (int i = 0; i < 2000; i++) {
        mprotect(page, 4096, PROT_NONE);
        sum += fault() + (long)work(20000);
    }
    std::printf("%ld %d %ld\n", sum, *page, foreign_addresses.load());
}

// Two libraries take turns at one address, while another thread calls them without a pause.
void reloading()
{
    std::atomic<long (*)()> function{nullptr};
    std::atomic<long> sum{0};
    std::atomic<bool> done{false};
    std::thread caller([&] {
        while (!done) {
            if (long (*answer)() = function) {
                sum = sum * 3 % 1000003 + answer();
                function = nullptr;
            }
            work(10);
        }
    });
    for (int i = 0; i < 60; i++) {
        void *library = dlopen(files[i % 2], RTLD_NOW);
        auto answer = (long (*)())dlsym(library, "answer");
        sum += answer();
        function = answer;
        while (function)
            usleep(100);
        dlclose(library);
    }
    done = true;
    caller.join();
    std::printf("%ld\n", sum.load());
}

__asm__(".text\n.p2align 12\npatched: mov $0, %eax\nret\n.p2align 12");
extern "C" int patched();

void patching()
{
    long sum = 0;
    int (*volatile function)() = patched;
    for (int i = 0; i < 200; i++) {
        mprotect((void *)patched, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
        std::memcpy((char *)patched + 1, &i, sizeof i);
        if (i % 2)
            mprotect((void *)patched, 4096, PROT_READ | PROT_EXEC);
        for (int again = 0; again < 100; again++)
            sum += (long)work(2000) + patched() + function();
    }
    std::printf("%ld\n", sum);
}

// Spends its time in code that is in no file.
void generated()
{
    const unsigned char spin[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3}; // dec rdi; jnz; ret
    void *code =
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::memcpy(code, spin, sizeof spin);
    ((void (*)(long))code)(1000000000);
    std::printf("%a\n", work(1000));
}

void forks()
{
    int sum = 0, status;
    for (int i = 0; i < 4; i++) {
        pid_t child = fork();
        if (!child)
            _exit((int)work(30000000) % 100);
        waitpid(child, &status, 0);
        sum += WEXITSTATUS(status) + (int)work(10000000);
    }
    std::printf("%d %d\n", sum, std::system("exit 3"));
}

void churn()
{
    std::atomic<long> sum{0};
    for (int round = 0; round < 100; round++) {
        std::vector<std::thread> threads;
        threads.reserve(4);
        for (int i = 0; i < 4; i++)
            threads.emplace_back([&] { sum += (long)work(250000); });
        for (std::thread &thread : threads)
            thread.join();
    }
    std::printf("%ld\n", sum.load());
}

struct Guard {
    ~Guard()
    {
        signals++;
    }
};

void *wait_for_ever(void *)
{
    Guard guard;
    work(3000000);
    for (;;)
        pause();
}

void cancelling()
{
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        pthread_create(&thread, nullptr, wait_for_ever, nullptr);
        usleep(15000);
        pthread_cancel(thread);
        pthread_join(thread, nullptr);
    }
    std::printf("%ld\n", signals.load());
}

ucontext_t outer, inner;
double yielded;

void coroutines()
{
    static char stack[4096];
    getcontext(&inner);
    inner.uc_stack = {stack, 0, sizeof stack};
    makecontext(
        &inner,
        [] {
            for (;; swapcontext(&inner, &outer))
                yielded += work(1000);
        },
        0);
    std::fesetround(FE_UPWARD);
    for (int i = 0; i < 50000; i++)
        swapcontext(&outer, &inner);
    std::printf("%a %d\n", yielded, std::fegetround());
}

void sleeps()
{
    int interrupted = 0;
    for (int i = 0; i < 500; i++) {
        work(200000);
        interrupted += usleep(100) != 0;
    }
    std::printf("%d %d\n", interrupted, getpid() > 0);
}

// As systemd's MemoryDenyWriteExecute does.
void hardened()
{
    const int set_mdwe = 65;
    std::printf("%d\n", prctl(set_mdwe, 1L, 0L, 0L, 0L));
    std::thread([] { std::printf("%a\n", work(100000000)); }).join();
}

void killed()
{
    work(200000000);
    std::raise(SIGKILL);
}

} // namespace

int main(int, char **argv)
{
    const std::map<std::string, void (*)()> habits = {
        {"exceptions", exceptions}, {"timers", timers},         {"jumps", jumps},
        {"faults", faults},         {"reloading", reloading},   {"patching", patching},
        {"generated", generated},   {"forks", forks},           {"churn", churn},
        {"cancelling", cancelling}, {"coroutines", coroutines}, {"sleeps", sleeps},
        {"hardened", hardened},     {"killed", killed}};
    files = argv + 2;
    habits.find(argv[1])->second();
}
