#include "sampling/translator/work.h"

#include <string.h>

/* What a mnemonic's name says. */
struct meaning {
    uint8_t flops;      /* for each lane */
    uint8_t lane_bytes; /* of the numbers that it computes with */
    bool is_packed;
    bool moves_lanes; /* a mask keeps it from touching the memory of the others */
    uint8_t index_bytes;
};

static struct meaning meanings[ZYDIS_MNEMONIC_MAX_VALUE + 1];

/* Whether the first `length` letters of `name` are among `words`, which each end in a space. */
static bool is_among(const char *name, size_t length, const char *words)
{
    for (const char *end; (end = strchr(words, ' ')); words = end + 1)
        if ((size_t)(end - words) == length && strncmp(name, words, length) == 0)
            return true;
    return false;
}

/* The operations are those that Intel's FP_ARITH events count. */
static struct meaning arithmetic_of(const char *name)
{
    size_t length = strlen(name);
    if (is_among(name, length,
                 "fadd faddp fiadd fsub fsubp fsubr fsubrp fisub fisubr fmul fmulp fimul fdiv "
                 "fdivp fdivr fdivrp fidiv fidivr fsqrt "))
        return (struct meaning){1, sizeof(double)};
    if (length < 4 || !strchr("sp", name[length - 2]) || !strchr("sd", name[length - 1]))
        return (struct meaning){0};
    const char *stem = name + (*name == 'v');
    size_t stem_length = (size_t)(name + length - 2 - stem);
    while (stem_length && strchr("12348", stem[stem_length - 1]))
        stem_length--;
    uint8_t flops = is_among(stem, stem_length, "fmadd fmsub fnmadd fnmsub fmaddsub fmsubadd dp ")
                        ? 2
                        : is_among(stem, stem_length,
                                   "add sub mul div sqrt min max rcp rsqrt addsub hadd hsub ");
    return (struct meaning){flops, name[length - 1] == 's' ? sizeof(float) : sizeof(double),
                            name[length - 2] == 'p'};
}

static struct meaning meaning_of(const char *name)
{
    struct meaning meaning = arithmetic_of(name);
    const char *gather = strstr(name, "gather"), *scatter = strstr(name, "scatter");
    if (gather || scatter)
        meaning.index_bytes = (gather ? gather[6] : scatter[7]) == 'd' ? 4 : 8;
    meaning.moves_lanes = meaning.flops || gather || scatter || strstr(name, "expand") ||
                          strstr(name, "compress") ||
                          (strncmp(name, "vmov", 4) == 0 && !strstr(name, "dup"));
    return meaning;
}

void work_start(void)
{
    for (int mnemonic = 1; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++)
        meanings[mnemonic] = meaning_of(ZydisMnemonicGetString(mnemonic));
}

static unsigned register_bytes(ZydisRegister name)
{
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name) / 8;
}

static bool is_vector(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operand->reg.value >= ZYDIS_REGISTER_XMM0 && operand->reg.value <= ZYDIS_REGISTER_ZMM31;
}

static unsigned first_vector_bytes(const struct decoded *d)
{
    for (int i = 0; i < d->head.operand_count; i++)
        if (is_vector(&d->operands[i]))
            return register_bytes(d->operands[i].reg.value);
    return 0;
}

static bool moves_no_data(const ZydisDecodedInstruction *head)
{
    switch (head->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_CLDEMOTE:
        return true;
    default:
        return head->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
    }
}

static bool is_masked_move(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_VMASKMOVPS || mnemonic == ZYDIS_MNEMONIC_VMASKMOVPD ||
           mnemonic == ZYDIS_MNEMONIC_VPMASKMOVD || mnemonic == ZYDIS_MNEMONIC_VPMASKMOVQ;
}

static void find_mask(const struct decoded *d, const struct meaning *meaning,
                      struct elements *elements)
{
    const ZydisDecodedInstruction *head = &d->head;
    bool is_vex_gather = meaning->index_bytes && head->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX;
    if (head->attributes & ZYDIS_ATTRIB_HAS_REP) {
        elements->kind = ELEMENTS_BY_REPEAT;
    } else if (is_vex_gather || is_masked_move(head->mnemonic)) {
        elements->kind = ELEMENTS_BY_VECTOR;
        elements->source =
            (uint8_t)ZydisRegisterGetId(d->operands[is_vex_gather ? 2 : 1].reg.value);
    } else if (meaning->moves_lanes && head->avx.mask.reg > ZYDIS_REGISTER_K0) {
        elements->kind = ELEMENTS_BY_MASK;
        elements->source = (uint8_t)(head->avx.mask.reg - ZYDIS_REGISTER_K0);
    }
}

static void add_flops(const struct decoded *d, const struct meaning *meaning,
                      struct instruction *instruction)
{
    struct elements *elements = &instruction->elements;
    unsigned lanes = meaning->is_packed ? first_vector_bytes(d) / meaning->lane_bytes : 1;
    struct block_work *work = elements->kind ? &elements->work : &instruction->work;
    uint32_t flops = meaning->flops * (elements->kind ? 1 : lanes);
    *(meaning->lane_bytes == sizeof(float) ? &work->single_flops : &work->double_flops) = flops;
    work->vector_flops = meaning->is_packed ? flops : 0;
    elements->lanes = (uint8_t)lanes;
}

static void add_bytes(const struct decoded *d, const struct meaning *meaning,
                      const ZydisDecodedOperand *memory, struct instruction *instruction)
{
    struct elements *elements = &instruction->elements;
    unsigned ways = !!(memory->actions & ZYDIS_OPERAND_ACTION_MASK_READ) +
                    !!(memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
    unsigned bytes = memory->size / 8, lanes = memory->element_count;
    if (memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB && meaning->index_bytes && bytes) {
        unsigned indexes = register_bytes(memory->mem.index) / meaning->index_bytes;
        lanes = first_vector_bytes(d) / bytes;
        lanes = indexes < lanes ? indexes : lanes;
        bytes *= lanes;
    } else if (is_masked_move(d->head.mnemonic)) {
        bool is_wide = d->head.mnemonic == ZYDIS_MNEMONIC_VMASKMOVPD ||
                       d->head.mnemonic == ZYDIS_MNEMONIC_VPMASKMOVQ;
        lanes = bytes / (is_wide ? 8 : 4);
    } else if (elements->kind == ELEMENTS_BY_REPEAT) {
        lanes = 1;
    }
    /* A broadcast reads its one number whatever the mask is. */
    if (!elements->kind || !lanes || (meaning->flops && lanes != elements->lanes)) {
        instruction->work.bytes += ways * bytes;
        return;
    }
    elements->lanes = (uint8_t)lanes;
    elements->lane_bytes = (uint8_t)(bytes / lanes);
    elements->work.bytes += ways * elements->lane_bytes;
}

void work_find(const struct decoded *d, struct instruction *instruction)
{
    const struct meaning *meaning = &meanings[d->head.mnemonic];
    if (moves_no_data(&d->head))
        return;
    find_mask(d, meaning, &instruction->elements);
    if (meaning->flops)
        add_flops(d, meaning, instruction);
    for (const ZydisDecodedOperand *at = d->operands; at < d->operands + d->head.operand_count;
         at++)
        if (at->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (at->mem.type == ZYDIS_MEMOP_TYPE_MEM || at->mem.type == ZYDIS_MEMOP_TYPE_VSIB))
            add_bytes(d, meaning, at, instruction);
    if (!instruction->elements.lanes)
        instruction->elements.kind = ELEMENTS_FIXED;
}
