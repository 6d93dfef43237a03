/* The DWARF expressions that call frames use: for realigned stacks, linkage tables and signals. */
#include "core/stacks/bytes.h"
#include "core/stacks/cfi.h"

enum {
    STACK_WORDS = 8,
    MOST_EXPRESSION_BYTES = 127, /* so that its length is one byte */
};

enum operation {
    OP_DEREF = 0x06,
    OP_CONST_1_UNSIGNED = 0x08, /* and so on, signed and wider by turns */
    OP_CONST_8_SIGNED = 0x0f,
    OP_CONST_UNSIGNED = 0x10,
    OP_CONST_SIGNED = 0x11,
    OP_DUP = 0x12,
    OP_DROP = 0x13,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_OR = 0x21,
    OP_PLUS = 0x22,
    OP_PLUS_CONST = 0x23,
    OP_SHL = 0x24,
    OP_SHR = 0x25,
    OP_GE = 0x2a,
    OP_LITERAL_0 = 0x30,
    OP_FROM_REGISTER_0 = 0x70,
    OP_RANGE = 32, /* of either of the last two */
};

struct stack {
    uintptr_t words[STACK_WORDS];
    unsigned count;
};

static bool push(struct stack *stack, uintptr_t word)
{
    if (stack->count == STACK_WORDS)
        return false;
    stack->words[stack->count++] = word;
    return true;
}

static bool combine(uint8_t op, uintptr_t *left, uintptr_t right)
{
    if (op == OP_AND)
        *left &= right;
    else if (op == OP_OR)
        *left |= right;
    else if (op == OP_PLUS || op == OP_MINUS)
        *left += op == OP_PLUS ? right : -right;
    else if (op == OP_MUL)
        *left *= right;
    else if (op == OP_SHL || op == OP_SHR)
        *left = right >= 64 ? 0 : op == OP_SHL ? *left << right : *left >> right;
    else if (op == OP_GE)
        *left = (intptr_t)*left >= (intptr_t)right;
    else
        return op == OP_DROP;
    return true;
}

static bool run(struct peeker *peeker, struct byte_reader *code, const struct registers *registers,
                struct stack *stack)
{
    uint8_t op = bytes_next(code);
    uintptr_t *top = &stack->words[stack->count - 1], value;
    if (op >= OP_LITERAL_0 && op < OP_LITERAL_0 + OP_RANGE)
        return push(stack, op - OP_LITERAL_0);
    if (op >= OP_FROM_REGISTER_0 && op < OP_FROM_REGISTER_0 + OP_RANGE)
        return registers_get(registers, op - OP_FROM_REGISTER_0, &value) &&
               push(stack, value + bytes_varying(code, true));
    if (op >= OP_CONST_1_UNSIGNED && op <= OP_CONST_8_SIGNED) {
        unsigned size = 1U << (op - OP_CONST_1_UNSIGNED) / 2;
        return push(stack,
                    op & 1 ? (uintptr_t)bytes_signed(code, size) : bytes_unsigned(code, size));
    }
    if (op == OP_CONST_UNSIGNED || op == OP_CONST_SIGNED)
        return push(stack, bytes_varying(code, op == OP_CONST_SIGNED));
    if (op == OP_DUP)
        return push(stack, *top);
    if (op == OP_DEREF)
        return peek_word(peeker, *top, top);
    if (op == OP_PLUS_CONST)
        return combine(OP_PLUS, top, bytes_varying(code, false));
    return --stack->count && combine(op, top - 1, *top);
}

bool cfi_evaluate(struct peeker *peeker, uintptr_t address, const struct registers *registers,
                  uintptr_t *value)
{
    const uint8_t *start = (const uint8_t *)address;
    if (!peek_allows(peeker, address, 1) || *start > MOST_EXPRESSION_BYTES ||
        !peek_allows(peeker, address + 1, *start))
        return false;
    struct byte_reader code = {start + 1, start + 1 + *start};
    struct stack stack = {{*value}, 1};
    while (bytes_are_left(&code))
        if (!run(peeker, &code, registers, &stack))
            return false;
    *value = stack.words[stack.count - 1];
    return !code.has_failed;
}
