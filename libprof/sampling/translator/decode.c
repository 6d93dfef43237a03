#include "sampling/translator/work.h"

#include <stdlib.h>

enum {
    MOST_CONSTANT_BYTES = 64,
    /* A larger one could take 32 bits round between two collections. */
    MOST_NARROW_STRIDE = 16,
};

static ZydisDecoder decoder;

void decode_start(void)
{
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    work_start();
    /* Zydis's own imports are bound on first use, which a signal's handler cannot wait for. */
    struct instruction first;
    decode((uintptr_t)decode_start, UINTPTR_MAX, &first);
}

static uint8_t number_of(ZydisRegister name)
{
    name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15
               ? (uint8_t)(name - ZYDIS_REGISTER_RAX)
               : NO_REGISTER;
}

static uint16_t bit_of(ZydisRegister name)
{
    uint8_t number = number_of(name);
    return number == NO_REGISTER ? 0 : (uint16_t)BIT(number);
}

/* Returns false if it writes what the copies rely on. */
static bool find_registers(const struct decoded *d, struct instruction *instruction)
{
    for (const ZydisDecodedOperand *at = d->operands; at < d->operands + d->head.operand_count;
         at++) {
        if (at->type == ZYDIS_OPERAND_TYPE_MEMORY)
            instruction->used |= bit_of(at->mem.base) | bit_of(at->mem.index);
        if (at->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        instruction->used |= bit_of(at->reg.value);
        if (!(at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        instruction->written |= bit_of(at->reg.value);
        ZydisRegisterClass class = ZydisRegisterGetClass(at->reg.value);
        instruction->writes_mask |= class == ZYDIS_REGCLASS_MASK;
        if (instruction->flow == FLOW_PLAIN &&
            (class == ZYDIS_REGCLASS_SEGMENT || class == ZYDIS_REGCLASS_IP))
            return false;
    }
    instruction->writes_mask |= d->head.meta.category == ZYDIS_CATEGORY_XSAVE;
    return true;
}

static uint8_t bank_of(const ZydisDecodedInstruction *head)
{
    switch (head->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        return head->raw.vex.B ? 0 : 8;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return head->raw.evex.B ? 0 : 8;
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return head->raw.xop.B ? 0 : 8;
    default:
        return head->raw.rex.B ? 8 : 0;
    }
}

static bool find_relative_operand(const struct decoded *d, struct instruction *instruction)
{
    const ZydisDecodedInstruction *head = &d->head;
    bool has_one = (head->attributes & ZYDIS_ATTRIB_HAS_MODRM) && head->raw.modrm.mod == 0 &&
                   head->raw.modrm.rm == RBP && head->raw.disp.size == 32;
    if (!has_one)
        return true;
    struct relative_operand *relative = &instruction->relative;
    *relative = (struct relative_operand){
        .address = instruction->pc + head->length + (uintptr_t)head->raw.disp.value,
        .displacement_at = head->raw.disp.offset,
        .bank = bank_of(head),
        .lea_register = head->mnemonic == ZYDIS_MNEMONIC_LEA && head->operand_width == 64
                            ? number_of(d->operands[0].reg.value)
                            : NO_REGISTER};
    for (const ZydisDecodedOperand *at = d->operands; at < d->operands + head->operand_count; at++)
        if (at->type == ZYDIS_OPERAND_TYPE_MEMORY && at->mem.base == ZYDIS_REGISTER_RIP &&
            at->mem.type == ZYDIS_MEMOP_TYPE_MEM && at->mem.segment == ZYDIS_REGISTER_DS &&
            !(at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
            at->size <= MOST_CONSTANT_BYTES * 8 && head->mnemonic != ZYDIS_MNEMONIC_BT)
            relative->constant_size = (uint8_t)(at->size / 8);
    return head->address_width == 64;
}

static int64_t stride_of(const struct decoded *d)
{
    const ZydisDecodedOperand *source = &d->operands[1];
    switch (d->head.mnemonic) {
    case ZYDIS_MNEMONIC_INC:
        return 1;
    case ZYDIS_MNEMONIC_DEC:
        return -1;
    case ZYDIS_MNEMONIC_ADD:
        return source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? source->imm.value.s : 0;
    case ZYDIS_MNEMONIC_SUB:
        return source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? -source->imm.value.s : 0;
    case ZYDIS_MNEMONIC_LEA:
        return d->head.address_width == 64 && !source->mem.index &&
                       number_of(source->mem.base) == number_of(d->operands[0].reg.value)
                   ? source->mem.disp.value
                   : 0;
    default:
        return 0;
    }
}

static struct stepping stepping_of(const struct decoded *d)
{
    const ZydisDecodedOperand *translator = &d->operands[0];
    if (!d->head.operand_count || translator->type != ZYDIS_OPERAND_TYPE_REGISTER ||
        translator->size < 32)
        return (struct stepping){0};
    int64_t stride = stride_of(d);
    bool is_narrow = translator->size == 32;
    if (llabs(stride) > (is_narrow ? MOST_NARROW_STRIDE : INT32_MAX))
        stride = 0;
    return (struct stepping){(int32_t)stride, number_of(translator->reg.value), is_narrow};
}

static bool overwrites_flags(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_COMISS:
    case ZYDIS_MNEMONIC_COMISD:
    case ZYDIS_MNEMONIC_UCOMISS:
    case ZYDIS_MNEMONIC_UCOMISD:
    case ZYDIS_MNEMONIC_VCOMISS:
    case ZYDIS_MNEMONIC_VCOMISD:
    case ZYDIS_MNEMONIC_VUCOMISS:
    case ZYDIS_MNEMONIC_VUCOMISD:
        return true;
    default:
        return false;
    }
}

/* These trap at their own address, or change what a thread is. */
static bool must_run_in_place(const ZydisDecodedInstruction *head)
{
    switch (head->mnemonic) {
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_XEND:
    case ZYDIS_MNEMONIC_XABORT:
    case ZYDIS_MNEMONIC_WRFSBASE:
    case ZYDIS_MNEMONIC_WRPKRU:
        return true;
    case ZYDIS_MNEMONIC_SYSCALL:
        return false;
    default:
        return head->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
               head->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
    }
}

static enum flow flow_of(const ZydisDecodedInstruction *head)
{
    bool is_direct = head->raw.imm[0].is_relative;
    switch (head->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return is_direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_SYSCALL:
        return FLOW_SYSTEM_CALL;
    default:
        return !is_direct ? FLOW_PLAIN : head->opcode >= 0xe0 ? FLOW_SHORT_BRANCH : FLOW_BRANCH;
    }
}

static bool find_transfer(const struct decoded *d, struct instruction *instruction)
{
    const ZydisDecodedInstruction *head = &d->head;
    if (head->raw.imm[0].is_relative)
        instruction->target = instruction->pc + head->length + head->raw.imm[0].value.u;
    instruction->condition = head->opcode & 0xf;
    if (instruction->flow == FLOW_RETURN)
        instruction->popped = (uint16_t)head->raw.imm[0].value.u;
    instruction->modrm_at = head->raw.modrm.offset;
    instruction->rex = (uint8_t)(head->raw.rex.X << 1 | head->raw.rex.B);
    instruction->segment_prefix = head->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS   ? 0x64
                                  : head->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS ? 0x65
                                                                                   : 0;
    /* Vendors differ on 16-bit transfers. A call of __tls_get_addr is padded with such prefixes. */
    bool is_narrow = !head->raw.rex.W && (head->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE);
    bool is_indirect =
        instruction->flow == FLOW_INDIRECT_JUMP || instruction->flow == FLOW_INDIRECT_CALL;
    return !is_narrow && (!is_indirect || head->address_width == 64);
}

bool decode(uintptr_t pc, uintptr_t end, struct instruction *instruction)
{
    struct decoded d;
    size_t room = end - pc < ZYDIS_MAX_INSTRUCTION_LENGTH ? end - pc : ZYDIS_MAX_INSTRUCTION_LENGTH;
    if (ZYAN_FAILED(
            ZydisDecoderDecodeFull(&decoder, (const void *)pc, room, &d.head, d.operands)) ||
        must_run_in_place(&d.head) || d.head.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX)
        return false;
    *instruction = (struct instruction){.pc = pc,
                                        .length = d.head.length,
                                        .flow = flow_of(&d.head),
                                        .overwrites_flags = overwrites_flags(d.head.mnemonic),
                                        .stepping = stepping_of(&d)};
    work_find(&d, instruction);
    return (instruction->flow == FLOW_PLAIN || find_transfer(&d, instruction)) &&
           find_registers(&d, instruction) && find_relative_operand(&d, instruction);
}
