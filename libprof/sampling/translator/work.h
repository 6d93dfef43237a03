/* The FLOPs and bytes of one instruction. */
#ifndef SAMPLING_TRANSLATOR_WORK_H
#define SAMPLING_TRANSLATOR_WORK_H

#include "sampling/translator/decode.h"

#include <Zydis/Zydis.h>

struct decoded {
    ZydisDecodedInstruction head;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

void work_start(void);

/* Fills in `work` and `elements`, which are zeroed. */
void work_find(const struct decoded *decoded, struct instruction *instruction);

#endif
