/* Steps through a function of many idioms, in place and as a copy. At every instruction of the
 * copy, the state that it claims for the program must be one that the original had, in the same
 * order. */
#include "sampling/translator/cache.h"

#include "unit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_STATES = 8192,
    STATUS_FLAGS = 0x8d5,
    TRAP_FLAG = 0x100,
};

extern const struct translator_module jobprof_translator_module;
static const struct translator_module *const module = &jobprof_translator_module;

/* `stepped` gives every register a value, and sets the trap flag while `subject` runs. Its argument
 * has a bit for AVX2 and one for AVX-512. */
void stepped(long features);
extern const uint8_t subject[], subject_end[], subject_call[], subject_call_end[], constants[],
    constants_end[];
__asm__(
    ".intel_syntax noprefix\n"
    ".section .rodata\n.p2align 6\n"
    "constants: .double 1.5, 2.5, 3.5, 4.5\n"
    "mask: .quad -1, 0, -1, -1\n"
    "constants_end:\n"
    ".data\n"
    "variable: .quad 0\nbuffer: .zero 128\npointer: .quad leaf\ncases: .quad case_0, case_1\n"
    ".text\n"
    "stepped:\n"
    ".irp r,rbx,rbp,r12,r13,r14,r15\n push \\r\n.endr\n"
    ".irp r,rax,rbx,rcx,rdx,rsi,rbp,r8,r9,r10,r11,r12,r13,r14\n mov \\r,7\n.endr\n"
    "   mov r15,rdi; mov [rip+variable],rax; cmp eax,eax\n"
    "   pushfq; or qword ptr [rsp],0x100; popfq\n"
    "   call subject\n"
    "   pushfq; and qword ptr [rsp],~0x100; popfq\n"
    ".irp r,r15,r14,r13,r12,rbp,rbx\n pop \\r\n.endr\n"
    "   ret\n"
    "subject: jmp 1f\n"
    /* Loops on themselves: up, down in 32 bits, and with no register that counts. */
    "1: xor eax,eax; xorpd xmm0,xmm0\n"
    "2: addsd xmm0,[rip+constants]; add [rip+variable],rax; add rax,3; cmp rax,30; jne 2b\n"
    "   mov ecx,6\n"
    "2: mulps xmm0,xmm0; dec ecx; jnz 2b\n"
    "   mov edx,64\n"
    "2: shr edx,1; jnz 2b\n"
    /* Flags and the red zone live across blocks, calls and returns. */
    "   mov r12d,4\n"
    "3: mov [rsp-64],r12; mov al,0x7f; add al,r12b; jmp 2f\n"
    "2: seto bl; call leaf; adc r8,[rsp-64]; call [rip+pointer]; adc r8,0\n"
    "   lea r9,[rip+leaf]; call r9; push 5; call popping\n"
    "   mov r10d,r12d; and r10d,1; lea r11,[rip+cases]; jmp [r11+r10*8]\n"
    "case_0: imul r13,[rip+variable],3; jmp 2f\n"
    "case_1: add dword ptr [rip+variable],0x12345; mov ah,[rip+variable]\n"
    "2: mov ecx,2\n"
    "4: lea r14,[r14+r14]; loop 4b\n"
    "   jrcxz 2f; ud2\n"
    "2: lea rdi,[rip+buffer]; mov ecx,3; mov al,0x7f; add al,r12b; rep stosq; seto bl\n"
    "   mov eax,39\n"
    "subject_call: syscall; mov ecx,1; mov r11d,1\n"
    "subject_call_end: test r15d,1; jz 2f\n"
    "   vmovdqa ymm9,[rip+mask]; stc; vmaskmovpd ymm1,ymm9,[rip+constants]; adc r8,0; vzeroupper\n"
    "2: test r15d,2; jz 2f\n"
    "   kmovw k3,r12d; stc; vaddpd zmm1{k3},zmm1,zmm1; vmulpd zmm1{k3},zmm1,zmm1; adc r8,0\n"
    "   vzeroupper\n"
    "2: dec r12d; jnz 3b\n"
    "   ret\n"
    "leaf: stc; ret\n"
    "popping: ret 8\n"
    "subject_end:\n"
    ".att_syntax\n");

static struct {
    mcontext_t states[MOST_STATES];
    size_t count, at, wrong, steps_in_copies;
    struct translator_face *translator; /* NULL while the original's states are noted */
    bool has_entered;
    unsigned seed; /* if not 0, the thread is moved out and in again now and then */
    uint64_t instructions, single_flops, double_flops;
} run;

static bool find_source(void *context, uintptr_t pc, struct code_source *source)
{
    (void)context;
    *source = (struct code_source){{(uintptr_t)subject, (uintptr_t)subject_end},
                                   {(uintptr_t)constants, (uintptr_t)constants_end},
                                   (uintptr_t)subject};
    return range_holds(source->code, pc, 1);
}

static void *get_memory(void *context, size_t size)
{
    (void)context;
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void book(void *context, struct counted_block *block, uint64_t count)
{
    (void)context;
    run.instructions += count * block->shape.instructions;
    run.single_flops += count * block->shape.work.single_flops;
    run.double_flops += count * block->shape.work.double_flops;
}

static bool is_same(const mcontext_t *a, const mcontext_t *b, bool flags_matter)
{
    const uint8_t *pc = (const uint8_t *)a->gregs[REG_RIP];
    bool is_in_call = pc >= subject_call && pc < subject_call_end;
    for (int reg = REG_R8; reg <= REG_RIP; reg++)
        if (a->gregs[reg] != b->gregs[reg] && !(is_in_call && (reg == REG_RCX || reg == REG_R11)))
            return false;
    return !flags_matter || !((a->gregs[REG_EFL] ^ b->gregs[REG_EFL]) & STATUS_FLAGS);
}

static bool is_in_subject(const mcontext_t *state)
{
    const uint8_t *pc = (const uint8_t *)state->gregs[REG_RIP];
    return pc >= subject && pc < subject_end;
}

/* The flags are dead after a count's `inc`, until the instruction that overwrites them. */
static void check(mcontext_t *registers)
{
    mcontext_t own = *registers;
    bool is_in_copy = module->look(run.translator, &own) == IN_COPY;
    /* The original has no step just after a system call. */
    if (!is_in_subject(&own) || own.gregs[REG_RIP] == (greg_t)subject_call + 2)
        return;
    run.steps_in_copies += is_in_copy;
    static greg_t with_dead_flags;
    const uint8_t *pc = (const uint8_t *)registers->gregs[REG_RIP];
    if (is_in_copy && pc - 7 >= ((struct cache *)run.translator)->code &&
        memcmp(pc - 7, "\x48\xff\x05", 3) == 0)
        with_dead_flags = own.gregs[REG_RIP];
    else if (with_dead_flags != own.gregs[REG_RIP])
        with_dead_flags = 0;
    size_t next = run.at;
    while (next < run.count && next < run.at + 3 &&
           !is_same(&run.states[next], &own, !with_dead_flags))
        next++; /* a system call hides a step or two */
    if (next < run.count && next < run.at + 3)
        run.at = next;
    else
        run.wrong++;
}

static void on_step(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
    if (!run.translator) {
        if (is_in_subject(registers) && run.count < MOST_STATES)
            run.states[run.count++] = *registers;
        return;
    }
    check(registers);
    int dice = run.seed ? rand_r(&run.seed) % 100 : 99;
    if (dice == 0)
        module->invalidate(run.translator);
    if (dice < 4)
        module->leave(run.translator, registers);
    if (is_in_subject(registers) && (!run.has_entered || run.seed)) {
        run.has_entered = true;
        module->advance(run.translator, registers);
    }
    if (dice % 7 == 1) /* 99 is one of them */
        module->collect(run.translator, registers);
}

static void on_request(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    module->advance(run.translator, &((ucontext_t *)context)->uc_mcontext);
}

static long features(void)
{
    return (__builtin_cpu_supports("avx2") ? 1 : 0) | (__builtin_cpu_supports("avx512f") ? 2 : 0);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

/* The rounds are alike down to the stack pointer. */
UNIT_TEST(a_copy_has_the_originals_states_and_counts)
{
    static struct translator_host ours = {find_source, book, get_memory};
    ours.request.si_signo = SIGURG;
    ours.request.si_code = SI_QUEUE;
    assert_int_equal(module->start(&ours), FLOPS_OFF);
    handle(SIGTRAP, on_step);
    handle(SIGURG, on_request);
    struct translator_face *translator = module->create(NULL);
    translator->pid = translator->tid = getpid();
    translator->is_open = true;

    for (unsigned round = 0; round < 12; round++) {
        run.translator = round ? translator : NULL;
        run.seed = round > 2 ? round : 0;
        run.at = run.steps_in_copies = run.has_entered = 0;
        run.instructions = run.single_flops = run.double_flops = 0;
        stepped(features());
        if (!round)
            continue;
        module->collect(translator, NULL);
        assert_int_equal(run.wrong, 0);
        assert_int_equal(run.at, run.count - 1);
        assert_true(run.steps_in_copies > run.count);
        assert_false(translator->is_inside);
        if (run.seed)
            continue;
        /* The first jump only leads in. Each of four turns has two more steps for its string
         * instruction, and one fewer for its system call. */
        assert_int_equal(run.instructions, run.count - 1 - 4);
        assert_int_equal(run.single_flops, 6 * 4);
        assert_int_equal(run.double_flops, 10 + (features() & 2 ? 2 * (1 + 2 + 1 + 1) : 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_has_the_originals_states_and_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
