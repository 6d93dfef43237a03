#include "core/stacks/unwind.h"

#include "core/map.h"

static const struct place *find_place(struct unwinder *unwinder, uintptr_t pc)
{
    /* Of a pair, the first is the newer. */
    struct place *place = &unwinder->places[hash_word(pc) % REMEMBERED_PLACES & ~(size_t)1];
    unsigned generation = __atomic_load_n(&modules_generation, __ATOMIC_ACQUIRE);
    for (int way = 0; way < 2; way++)
        if (pc && place[way].pc == pc && place[way].generation == generation)
            return &place[way];
    place[1] = place[0];
    struct module *module = modules_find(&unwinder->peeker, pc);
    uintptr_t entry = 0;
    place->has_recipe =
        module && cfi_find(&unwinder->peeker, module->frame_index, pc, &place->recipe, &entry);
    place->pc = module || modules_are_scanned() ? pc : 0; /* no scan will say when it is known */
    place->module = module;
    place->entry = entry ? (uint32_t)(entry - module->base) : 0;
    place->generation = generation;
    return place;
}

static bool find_cfa(struct peeker *peeker, const struct place *place,
                     const struct registers *registers, uintptr_t *cfa)
{
    const struct recipe *recipe = &place->recipe;
    if (recipe->cfa_register == CFA_BY_EXPRESSION)
        return cfi_evaluate(peeker, place->module->frame_index + recipe->cfa_value, registers, cfa);
    if (!registers_get(registers, recipe->cfa_register, cfa))
        return false;
    *cfa += recipe->cfa_value;
    return !recipe->is_cfa_stored || peek_word(peeker, *cfa, cfa);
}

static const uint8_t saved[SAVED_COUNT] = {SAVED_REGISTERS};

/* `*value` starts as the CFA. */
static bool recover(struct peeker *peeker, const struct place *place, int slot,
                    const struct registers *registers, uintptr_t *value)
{
    int32_t operand = place->recipe.values[slot];
    uint8_t kind = place->recipe.kinds[slot];
    switch (kind) {
    case RULE_SAME:
        return registers_get(registers, saved[slot], value);
    case RULE_IN_REGISTER:
        return registers_get(registers, (uint64_t)operand, value);
    case RULE_AT_FRAME_POINTER:
        return registers_get(registers, REGISTER_FP, value) &&
               peek_word(peeker, *value + operand, value);
    case RULE_AT_OFFSET:
    case RULE_IS_OFFSET:
        *value += operand;
        return kind == RULE_IS_OFFSET || peek_word(peeker, *value, value);
    case RULE_AT_EXPRESSION:
    case RULE_IS_EXPRESSION:
        return cfi_evaluate(peeker, place->module->frame_index + operand, registers, value) &&
               (kind == RULE_IS_EXPRESSION || peek_word(peeker, *value, value));
    default:
        return false;
    }
}

static enum step follow(struct peeker *peeker, const struct place *place,
                        struct registers *registers)
{
    const int last = SAVED_COUNT - 1;
    uintptr_t cfa = 0, values[SAVED_COUNT];
    uint32_t known = REGISTER_BIT(REGISTER_SP);
    if (place->recipe.kinds[last] == RULE_UNDEFINED)
        return STEP_AT_END;
    if (!place->module || !find_cfa(peeker, place, registers, &cfa))
        return STEP_LOST;
    for (int slot = 0; slot < SAVED_COUNT; slot++) {
        values[slot] = cfa;
        known |=
            recover(peeker, place, slot, registers, &values[slot]) ? REGISTER_BIT(saved[slot]) : 0;
    }
    /* Only the innermost frame may have no size, and only a signal's may lie on another stack. */
    uintptr_t least = registers_sp(registers) + registers->is_returning;
    if (!(known & REGISTER_BIT(saved[last])) || (cfa < least && !place->recipe.is_signal_frame))
        return STEP_LOST;
    for (int slot = 0; slot < SAVED_COUNT; slot++)
        registers->values[saved[slot]] = values[slot];
    registers->values[REGISTER_SP] = cfa;
    registers->known = known;
    registers->pc = registers_plain_address(values[last]);
    registers->is_returning = !place->recipe.is_signal_frame;
    return registers->pc ? STEP_TAKEN : STEP_LOST;
}

enum step unwind_step(struct unwinder *unwinder, struct registers *registers,
                      struct native_frame *frame)
{
    uintptr_t pc = registers->pc - registers->is_returning;
    const struct place *place = find_place(unwinder, pc);
    struct module *module = place->module;
    *frame = (struct native_frame){registers_sp(registers), module,
                                   module ? (uint32_t)(pc - module->base) : 0, place->entry};
    if (place->has_recipe)
        return follow(&unwinder->peeker, place, registers);
    /* The loader's entry point, from which constructors run, does not describe itself. */
    return module && module->role == MODULE_LOADER && registers->is_returning ? STEP_AT_END
                                                                              : STEP_LOST;
}
