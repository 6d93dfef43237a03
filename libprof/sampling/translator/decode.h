/* What the translator needs to know of one x86-64 instruction. */
#ifndef SAMPLING_TRANSLATOR_DECODE_H
#define SAMPLING_TRANSLATOR_DECODE_H

#include "sampling/translator/host.h"

enum {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R10 = 10,
    R11,
    REGISTER_COUNT = 16,
    NO_REGISTER = 0xff,
};

#define BIT(number) (1U << (number))

enum flow {
    FLOW_PLAIN,
    FLOW_BRANCH,
    FLOW_SHORT_BRANCH, /* loop and jrcxz, which have no long form */
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
    FLOW_SYSTEM_CALL,
};

enum elements_kind {
    ELEMENTS_FIXED,
    ELEMENTS_BY_MASK,   /* AVX-512's k registers */
    ELEMENTS_BY_VECTOR, /* the sign bits of one */
    ELEMENTS_BY_REPEAT,
};

/* Work that depends on a register. */
struct elements {
    uint8_t kind, source;
    uint8_t lanes, lane_bytes;
    struct block_work work; /* of each */
};

/* An operand that is relative to the instruction pointer. */
struct relative_operand {
    uintptr_t address;
    uint8_t displacement_at; /* 0 if there is none; the ModRM byte comes just before */
    uint8_t bank;            /* 8 if a base register in its place would be one of r8 to r15 */
    uint8_t constant_size;   /* if a copy of so many bytes would serve as well */
    uint8_t lea_register;    /* that just gets the address, or NO_REGISTER */
};

/* A register that gains a constant. */
struct stepping {
    int32_t stride; /* 0 if none does */
    uint8_t translator;
    bool is_narrow; /* of 32 bits */
};

struct instruction {
    uintptr_t pc, target;
    uint8_t length, flow, condition;
    bool overwrites_flags; /* all that `inc` changes, and it reads none */
    bool writes_mask;
    uint16_t used, written; /* general registers */
    uint16_t popped;        /* by a return, beyond its address */
    /* Of an indirect jump or call, for a load of the same operand. */
    uint8_t modrm_at, rex, segment_prefix;
    struct relative_operand relative;
    struct stepping stepping;
    struct block_work work;
    struct elements elements;
};

void decode_start(void);

/* Returns false for what is no instruction, and for one that a copy cannot stand in for. */
bool decode(uintptr_t pc, uintptr_t end, struct instruction *instruction);

static inline void work_add(struct block_work *sum, struct block_work more)
{
    sum->single_flops += more.single_flops;
    sum->double_flops += more.double_flops;
    sum->vector_flops += more.vector_flops;
    sum->bytes += more.bytes;
}

#endif
