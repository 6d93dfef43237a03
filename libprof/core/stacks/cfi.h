/* Call frame information: what a module's .eh_frame says about one instruction. Nothing in it is
 * trusted. It takes no lock, and little stack. */
#ifndef CORE_STACKS_CFI_H
#define CORE_STACKS_CFI_H

#include "core/stacks/peek.h"
#include "core/stacks/registers.h"

/* Where the caller's value of a register is. The CFA is the stack pointer before the call. */
enum rule_kind {
    RULE_SAME,
    RULE_UNDEFINED,
    RULE_AT_OFFSET, /* from the CFA */
    RULE_IS_OFFSET,
    RULE_IN_REGISTER,
    RULE_AT_FRAME_POINTER, /* and an offset */
    RULE_AT_EXPRESSION,    /* which lies so many bytes from the index */
    RULE_IS_EXPRESSION,
};

enum {
    CFA_BY_EXPRESSION = UINT8_MAX
};

struct recipe {
    int32_t cfa_value, values[SAVED_COUNT];
    uint8_t cfa_register, kinds[SAVED_COUNT];
    bool is_cfa_stored; /* at the address that the register and the value give */
    bool is_signal_frame;
};

/* `index` is the module's .eh_frame_hdr. Returns false if `pc` has no recipe. `*entry` is set if
 * the function is known, even then. */
bool cfi_find(struct peeker *peeker, uintptr_t index, uintptr_t pc, struct recipe *recipe,
              uintptr_t *entry);

/* Evaluates the DWARF expression that lies at `address`, after its length. The stack starts with
 * `*value` on it. */
bool cfi_evaluate(struct peeker *peeker, uintptr_t address, const struct registers *registers,
                  uintptr_t *value);

#endif
