/* The unwinder: against libdw's reading of the same tables, and on rubbish. */
#include "core/stacks/unwind.h"
#include "unit.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static struct unwinder unwinder;

static void pass_over(const struct elf_object *object, struct module *module)
{
    (void)object, (void)module;
}

static int start(void **state)
{
    peek_init(&unwinder.peeker, (uintptr_t)state);
    if (!modules_start())
        return -1;
    modules_scan(pass_over);
    return !peek_works();
}

static struct module *libc_module(void)
{
    peek_begin(&unwinder.peeker, 0);
    struct module *libc =
        modules_find(&unwinder.peeker, (uintptr_t)dlsym(RTLD_NEXT, "gnu_get_libc_version"));
    assert_non_null(libc);
    assert_int_equal(libc->role, MODULE_SYSTEM);
    return libc;
}

static void assert_same_rules(const struct recipe *recipe, Dwarf_Frame *frame)
{
    static const uint8_t saved[SAVED_COUNT] = {SAVED_REGISTERS};
    Dwarf_Op room[3], *ops;
    size_t count;
    assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
    if (recipe->cfa_register != CFA_BY_EXPRESSION && !recipe->is_cfa_stored) {
        assert_true(count == 1 && ops->atom == DW_OP_bregx);
        assert_int_equal(recipe->cfa_register, ops->number);
        assert_int_equal(recipe->cfa_value, (int64_t)ops->number2);
    }
    for (int slot = 0; slot < SAVED_COUNT; slot++) {
        assert_int_equal(dwarf_frame_register(frame, saved[slot], room, &ops, &count), 0);
        bool is_at_offset = count && ops->atom == DW_OP_call_frame_cfa &&
                            (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst));
        assert_int_equal(recipe->kinds[slot] == RULE_AT_OFFSET, is_at_offset);
        if (is_at_offset)
            assert_int_equal(recipe->values[slot], count == 2 ? (int64_t)ops[1].number : 0);
    }
}

UNIT_TEST(recipes_are_those_that_libdw_finds)
{
    const struct module *libc = libc_module();
    elf_version(EV_CURRENT);
    int fd = open(libc->path, O_RDONLY), found = 0;
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    for (int round = 0; round < 50000; round++) {
        uintptr_t address = random_below(libc->frame_index - libc->base), entry = 0;
        struct recipe recipe;
        Dwarf_Frame *frame = NULL;
        bool has_recipe =
            cfi_find(&unwinder.peeker, libc->frame_index, libc->base + address, &recipe, &entry);
        assert_int_equal(has_recipe, dwarf_cfi_addrframe(cfi, address, &frame) == 0);
        if (has_recipe)
            assert_same_rules(&recipe, frame);
        found += has_recipe;
        free(frame);
    }
    assert_true(found > 20000);
    dwarf_cfi_end(cfi);
    elf_end(elf);
    close(fd);
}

static uintptr_t rubbish(const struct module *libc, uintptr_t memory, size_t size)
{
    uint64_t kind = random_below(3);
    return kind == 0   ? libc->base + random_below(libc->frame_index - libc->base)
           : kind == 1 ? memory + random_below(2 * size)
                       : random_below(UINT64_MAX);
}

/* Returns memory with none in reach of a 32-bit offset. The unwinder reads whatever is mapped, and
 * ASan would object if that were freed memory. */
static char *lone_memory(size_t size)
{
    const size_t reach = (size_t)1 << 32;
    char *hole = mmap(NULL, 2 * reach + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(hole != MAP_FAILED);
    assert_int_equal(mprotect(hole + reach, size, PROT_READ | PROT_WRITE), 0);
    return hole + reach;
}

UNIT_TEST(no_registers_and_no_stack_cause_a_fault)
{
    const size_t size = 64 << 10;
    const struct module *libc = libc_module();
    uintptr_t *stack = (uintptr_t *)lone_memory(size);
    for (size_t i = 0; i < size / sizeof *stack; i++)
        stack[i] = rubbish(libc, (uintptr_t)stack, size);
    int steps = 0;
    for (int round = 0; round < 50000; round++) {
        struct registers registers = {.pc = rubbish(libc, 0, 1), .known = UINT32_MAX};
        struct native_frame frame;
        for (int i = 0; i < REGISTER_COUNT; i++)
            registers.values[i] = rubbish(libc, (uintptr_t)stack, size) & ~(uintptr_t)7;
        for (int depth = 0; depth < 100 && unwind_step(&unwinder, &registers, &frame) == STEP_TAKEN;
             depth++)
            steps++;
    }
    assert_true(steps > 1000);
}

UNIT_TEST(no_tables_cause_a_fault)
{
    /* An index of one function, its common part, and its description. */
    static const uint8_t sound[] = {
        1,    0x1b, 3,    0x3b, 0,    0,    0, 0, 1,  0,    0, 0,    0,  0,    0,    0,
        40,   0,    0,    0,    16,   0,    0, 0, 0,  0,    0, 0,    1,  'z',  'R',  0,
        1,    0x78, 16,   1,    0x1b, 0x0c, 7, 8, 20, 0,    0, 0,    24, 0,    0,    0,
        0xd0, 0xff, 0xff, 0xff, 64,   0,    0, 0, 0,  0x0f, 3, 0x77, 8,  0x06, 0x90, 1};
    const size_t size = 64 << 10;
    uint8_t *table = (uint8_t *)lone_memory(size) + size - sizeof sound;
    int found = 0;
    for (int round = 0; round < 200000; round++) {
        memcpy(table, sound, sizeof sound);
        for (uint64_t changes = round ? 1 + random_below(4) : 0; changes--;)
            table[random_below(sizeof sound)] = (uint8_t)random_below(256);
        struct recipe recipe;
        uintptr_t entry, value = 0, index = (uintptr_t)table;
        struct registers registers = {.values[7] = index, .known = UINT32_MAX};
        bool has_recipe = cfi_find(&unwinder.peeker, index, index + 8, &recipe, &entry);
        if (has_recipe && recipe.cfa_register == CFA_BY_EXPRESSION)
            found += cfi_evaluate(&unwinder.peeker, index + recipe.cfa_value, &registers, &value);
        assert_true(round || value == 1);
    }
    assert_true(found > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recipes_are_those_that_libdw_finds),
        cmocka_unit_test(no_registers_and_no_stack_cause_a_fault),
        cmocka_unit_test(no_tables_cause_a_fault),
    };
    return cmocka_run_group_tests(tests, start, NULL);
}
