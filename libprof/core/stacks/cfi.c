#include "core/stacks/cfi.h"

#include "core/stacks/bytes.h"

enum {
    /* Version 1, and the only encodings that linkers give an index with a table. */
    INDEX_FORM = 0x3b031b01,
    INDEX_HEAD_BYTES = 12,
    POINTER_FROM_ITSELF = 0x10,
    MOST_REMEMBERED = 4,
};

enum instruction {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_1,
    CFA_ADVANCE_2,
    CFA_ADVANCE_4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEFINE,
    CFA_DEFINE_REGISTER,
    CFA_DEFINE_OFFSET,
    CFA_DEFINE_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_SIGNED,
    CFA_DEFINE_SIGNED,
    CFA_DEFINE_OFFSET_SIGNED,
    CFA_VALUE_OFFSET,
    CFA_VALUE_OFFSET_SIGNED,
    CFA_VALUE_EXPRESSION,
    CFA_NEGATE_RETURN_STATE = 0x2d,
    CFA_ARGUMENTS_SIZE = 0x2e,
    /* These hold an operand in their six low bits. */
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

struct machine {
    struct byte_reader code;
    uintptr_t index, location;
    uint64_t code_factor, data_factor;
    uint8_t pointer_encoding;
    bool has_augmentation;
    unsigned remembered_count;
    struct recipe now, initial, remembered[MOST_REMEMBERED];
};

static uintptr_t read_pointer(struct byte_reader *reader, uint8_t encoding)
{
    uintptr_t base = (encoding & 0x70) == POINTER_FROM_ITSELF ? (uintptr_t)reader->at : 0;
    unsigned form = encoding & 7, size = form ? 1U << (form - 1) : sizeof base;
    bool is_signed = encoding & 8;
    reader->has_failed |= form > 4;
    if (form == 1 || reader->has_failed)
        return base + bytes_varying(reader, is_signed);
    return base +
           (is_signed ? (uintptr_t)bytes_signed(reader, size) : bytes_unsigned(reader, size));
}

/* Returns the last description that starts at or before `pc`, or 0. */
static uintptr_t search_index(struct peeker *peeker, uintptr_t index, uintptr_t pc)
{
    if (!peek_allows(peeker, index, INDEX_HEAD_BYTES) || PEEK_AS(uint32_t, index) != INDEX_FORM)
        return 0;
    uintptr_t found = 0;
    for (size_t low = 0, high = PEEK_AS(uint32_t, index + 8); low < high;) {
        size_t middle = low + (high - low) / 2;
        uintptr_t pair = index + INDEX_HEAD_BYTES + 8 * middle;
        if (!peek_allows(peeker, pair, 8))
            return 0;
        if (index + PEEK_AS(int32_t, pair) <= pc) {
            found = index + PEEK_AS(int32_t, pair + 4);
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static struct byte_reader open_record(struct peeker *peeker, uintptr_t address)
{
    if (!peek_allows(peeker, address, 4) ||
        !peek_allows(peeker, address + 4, PEEK_AS(uint32_t, address)))
        return (struct byte_reader){.has_failed = true};
    const uint8_t *start = (const uint8_t *)address + 4;
    return (struct byte_reader){start, start + PEEK_AS(uint32_t, address)};
}

/* Reads what many functions have in common, up to its instructions. */
static bool read_common_part(struct machine *m)
{
    struct byte_reader *code = &m->code;
    if (bytes_unsigned(code, 4) != 0)
        return false;
    uint8_t version = bytes_next(code);
    struct byte_reader letters = *code;
    while (bytes_next(code))
        continue;
    m->code_factor = bytes_varying(code, false);
    m->data_factor = bytes_varying(code, true);
    (void)(version == 1 ? bytes_next(code) : bytes_varying(code, false));
    uint8_t letter = bytes_next(&letters);
    if (!(m->has_augmentation = letter == 'z'))
        return !letter && !code->has_failed;
    uint64_t size = bytes_varying(code, false);
    struct byte_reader data = *code;
    bytes_skip(code, size);
    while ((letter = bytes_next(&letters))) {
        if (letter == 'R')
            m->pointer_encoding = bytes_next(&data);
        else if (letter == 'P')
            read_pointer(&data, bytes_next(&data));
        else if (letter == 'L')
            bytes_next(&data);
        m->now.is_signal_frame |= letter == 'S';
    }
    return !code->has_failed && !data.has_failed;
}

/* Returns -1 for a register that no caller relies on. */
static int slot_of(uint64_t number)
{
    static const uint8_t saved[SAVED_COUNT] = {SAVED_REGISTERS};
    int slot = SAVED_COUNT - 1;
    while (slot >= 0 && saved[slot] != number)
        slot--;
    return slot;
}

static int32_t narrow(struct machine *m, uint64_t value)
{
    m->code.has_failed |= (int64_t)value != (int32_t)value;
    return (int32_t)value;
}

static void set_rule(struct machine *m, uint64_t number, enum rule_kind kind, uint64_t value)
{
    int slot = slot_of(number);
    if (slot >= 0) {
        m->now.kinds[slot] = kind;
        m->now.values[slot] = narrow(m, value);
    }
}

static void restore_rule(struct machine *m, uint64_t number)
{
    int slot = slot_of(number);
    if (slot >= 0)
        set_rule(m, number, m->initial.kinds[slot], (uint64_t)(int64_t)m->initial.values[slot]);
}

static uint64_t take_number(struct machine *m)
{
    return bytes_varying(&m->code, false);
}

static uint64_t take_offset(struct machine *m, bool is_signed)
{
    return bytes_varying(&m->code, is_signed) * m->data_factor;
}

static uint64_t take_expression(struct machine *m)
{
    uint64_t place = (uintptr_t)m->code.at - m->index;
    bytes_skip(&m->code, take_number(m));
    return place;
}

/* Realigned frames, which vector code has many of, need two expressions. Reading those at each
 * sample would cost a system call, so they become rules. */
static bool take_place_by_frame_pointer(struct machine *m, bool is_loaded, uint64_t *offset)
{
    enum {
        OP_DEREF = 0x06,
        OP_FROM_REGISTER_0 = 0x70
    };
    struct byte_reader ahead = m->code;
    uint64_t size = bytes_varying(&ahead, false);
    const uint8_t *start = ahead.at;
    bool fits = bytes_next(&ahead) == OP_FROM_REGISTER_0 + REGISTER_FP;
    *offset = bytes_varying(&ahead, true);
    fits &= (!is_loaded || bytes_next(&ahead) == OP_DEREF) && (uint64_t)(ahead.at - start) == size;
    if (fits)
        m->code = ahead;
    return fits;
}

static void take_cfa_expression(struct machine *m)
{
    uint64_t offset;
    m->now.is_cfa_stored = take_place_by_frame_pointer(m, true, &offset);
    m->now.cfa_register = m->now.is_cfa_stored ? REGISTER_FP : CFA_BY_EXPRESSION;
    m->now.cfa_value = narrow(m, m->now.is_cfa_stored ? offset : take_expression(m));
}

static void take_cfa_register(struct machine *m)
{
    uint64_t number = take_number(m);
    m->code.has_failed |= number >= REGISTER_COUNT;
    m->now.cfa_register = (uint8_t)number;
    m->now.is_cfa_stored = false;
}

/* Returns false if the instruction is not about one register. */
static bool run_on_register(struct machine *m, uint8_t op)
{
    uint64_t number = take_number(m), offset;
    if (op == CFA_EXPRESSION && take_place_by_frame_pointer(m, false, &offset))
        set_rule(m, number, RULE_AT_FRAME_POINTER, offset);
    else if (op == CFA_OFFSET_EXTENDED || op == CFA_OFFSET_SIGNED)
        set_rule(m, number, RULE_AT_OFFSET, take_offset(m, op == CFA_OFFSET_SIGNED));
    else if (op == CFA_VALUE_OFFSET || op == CFA_VALUE_OFFSET_SIGNED)
        set_rule(m, number, RULE_IS_OFFSET, take_offset(m, op == CFA_VALUE_OFFSET_SIGNED));
    else if (op == CFA_EXPRESSION || op == CFA_VALUE_EXPRESSION)
        set_rule(m, number, op == CFA_EXPRESSION ? RULE_AT_EXPRESSION : RULE_IS_EXPRESSION,
                 take_expression(m));
    else if (op == CFA_UNDEFINED || op == CFA_SAME_VALUE)
        set_rule(m, number, op == CFA_UNDEFINED ? RULE_UNDEFINED : RULE_SAME, 0);
    else if (op == CFA_REGISTER)
        set_rule(m, number, RULE_IN_REGISTER, take_number(m));
    else if (op == CFA_RESTORE_EXTENDED)
        restore_rule(m, number);
    else
        return op == CFA_ARGUMENTS_SIZE;
    return true;
}

static bool run_plain(struct machine *m, uint8_t op)
{
    switch (op) {
    case CFA_NOP:
    case CFA_NEGATE_RETURN_STATE:
        return true;
    case CFA_SET_LOC:
        m->location = read_pointer(&m->code, m->pointer_encoding);
        return true;
    case CFA_ADVANCE_1:
    case CFA_ADVANCE_2:
    case CFA_ADVANCE_4:
        m->location += bytes_unsigned(&m->code, 1U << (op - CFA_ADVANCE_1)) * m->code_factor;
        return true;
    case CFA_REMEMBER_STATE:
        if (m->remembered_count == MOST_REMEMBERED)
            return false;
        m->remembered[m->remembered_count++] = m->now;
        return true;
    case CFA_RESTORE_STATE:
        if (!m->remembered_count)
            return false;
        m->now = m->remembered[--m->remembered_count];
        return true;
    case CFA_DEFINE:
    case CFA_DEFINE_SIGNED:
        take_cfa_register(m);
        m->now.cfa_value = narrow(m, op == CFA_DEFINE ? take_number(m) : take_offset(m, true));
        return true;
    case CFA_DEFINE_REGISTER:
        take_cfa_register(m);
        return true;
    case CFA_DEFINE_OFFSET:
    case CFA_DEFINE_OFFSET_SIGNED:
        m->now.cfa_value =
            narrow(m, op == CFA_DEFINE_OFFSET ? take_number(m) : take_offset(m, true));
        return true;
    case CFA_DEFINE_EXPRESSION:
        take_cfa_expression(m);
        return true;
    default:
        return run_on_register(m, op);
    }
}

static bool run_until(struct machine *m, uintptr_t pc)
{
    while (bytes_are_left(&m->code) && m->location <= pc) {
        uint8_t op = bytes_next(&m->code), operand = op & 0x3f;
        if ((op & 0xc0) == CFA_ADVANCE)
            m->location += operand * m->code_factor;
        else if ((op & 0xc0) == CFA_OFFSET)
            set_rule(m, operand, RULE_AT_OFFSET, take_offset(m, false));
        else if ((op & 0xc0) == CFA_RESTORE)
            restore_rule(m, operand);
        else if (!run_plain(m, op))
            return false;
    }
    return !m->code.has_failed;
}

bool cfi_find(struct peeker *peeker, uintptr_t index, uintptr_t pc, struct recipe *recipe,
              uintptr_t *entry)
{
    struct byte_reader own = open_record(peeker, search_index(peeker, index, pc));
    uintptr_t common = (uintptr_t)own.at;
    common -= bytes_unsigned(&own, 4);
    if (own.has_failed)
        return false;
    struct machine m = {.code = open_record(peeker, common), .index = index};
    if (!read_common_part(&m))
        return false;
    uintptr_t start = read_pointer(&own, m.pointer_encoding);
    uintptr_t size = read_pointer(&own, m.pointer_encoding & 0x0f);
    if (m.has_augmentation)
        bytes_skip(&own, bytes_varying(&own, false));
    if (own.has_failed || pc - start >= size)
        return false;
    *entry = m.location = start;
    if (!run_until(&m, pc))
        return false;
    m.initial = m.now;
    m.code = own;
    if (!run_until(&m, pc))
        return false;
    *recipe = m.now;
    return true;
}
