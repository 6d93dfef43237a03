#include "core/stacks/python.h"

#include "core/map.h"
#include "core/process.h"
#include "core/stacks/bytes.h"
#include "core/stacks/frames.h"
#include "core/stacks/python_layouts.h"
#include "journal/filters.h"

static struct {
    const struct python_layout *layout; /* NULL until there is an interpreter */
    struct module module;
    void *(*this_thread)(void);
    int (*is_running)(void);
    uintptr_t code_type;
} python;

static struct map codes = MAP_OF(uint32_t); /* the hash of a name and a file -> record */

static const struct python_layout *layout_of(const struct elf_object *object)
{
    const unsigned long *version = elf_address(object, "Py_Version");
    const char *runtime = elf_address(object, "_PyRuntime");
    for (size_t i = 0; version && runtime && i < sizeof python_layouts / sizeof *python_layouts;
         i++) {
        const struct python_layout *layout = &python_layouts[i];
        if (*version >> 16 == (3U << 8 | layout->minor) &&
            (layout->thread_activation || !PEEK_AS(uint64_t, runtime + RUNTIME_FREE_THREADED)))
            return layout;
    }
    return NULL;
}

void python_examine(struct peeker *peeker, const struct elf_object *object, struct module *module)
{
    void *this_thread = elf_address(object, "PyGILState_GetThisThreadState");
    if (!this_thread)
        return;
    const struct python_layout *layout = layout_of(object);
    /* A program that has the interpreter built in keeps its own frames. */
    if (!layout)
        module->role = MODULE_UNKNOWN_PYTHON;
    else if (patterns_match("python*,libpython*", module_file_name(module->path), false))
        module->role = MODULE_PYTHON;
    if (!layout || (python.layout && module_is_loaded(peeker, &python.module)))
        return;
    __atomic_store_n(&python.layout, NULL, __ATOMIC_SEQ_CST);
    python.module = *module;
    python.this_thread = (void *(*)(void))this_thread;
    python.is_running = (int (*)(void))elf_address(object, "Py_IsInitialized");
    /* A program that refers to it may have a copy of its own, to which the loader has bound all. */
    python.code_type = elf_bound_address(object, "PyCode_Type");
    __atomic_store_n(&python.layout, layout, __ATOMIC_RELEASE);
}

/* Gives 0 where there is no memory. */
static uintptr_t word_at(struct peeker *peeker, uintptr_t address)
{
    uintptr_t word = 0;
    peek_word(peeker, address, &word);
    return word;
}

static bool marks_entry_frames(const struct python_layout *layout)
{
    return layout->minor == 11;
}

uintptr_t python_top(struct peeker *peeker)
{
    const struct python_layout *layout = __atomic_load_n(&python.layout, __ATOMIC_ACQUIRE);
    if (!layout || !module_is_loaded(peeker, &python.module))
        return 0;
    uintptr_t top = (uintptr_t)python.this_thread();
    if (top && layout->thread_activation)
        top = word_at(peeker, top + layout->thread_activation);
    return top && !marks_entry_frames(layout) ? word_at(peeker, top + layout->current_frame) : top;
}

static size_t put_utf8(char *out, uint32_t letter)
{
    size_t more = (letter >= 0x80) + (letter >= 0x800) + (letter >= 0x10000);
    *out = (char)(more ? (0xff80 >> more | letter >> 6 * more) : letter);
    for (size_t i = 1; i <= more; i++)
        out[i] = (char)(0x80 | (letter >> 6 * (more - i) & 0x3f));
    return more + 1;
}

/* Writes as much of a string as fits in JOURNAL_NAME_MAX bytes, and a NUL. Returns its length. */
static size_t read_text(struct peeker *peeker, uintptr_t text, char *out)
{
    uintptr_t state = word_at(peeker, text + TEXT_STATE),
              letters = word_at(peeker, text + OBJECT_LENGTH);
    unsigned width = state >> TEXT_WIDTH_SHIFT & 7;
    text += state & TEXT_IS_ASCII ? python.layout->ascii_text : python.layout->wide_text;
    letters = letters < JOURNAL_NAME_MAX ? letters : JOURNAL_NAME_MAX;
    size_t length = 0;
    if ((state & TEXT_IS_COMPACT) && width <= 4 && peek_allows(peeker, text, letters * width)) {
        struct byte_reader bytes = {(const uint8_t *)text, (const uint8_t *)text + letters * width};
        while (bytes_are_left(&bytes) && length + 4 <= JOURNAL_NAME_MAX) {
            uint32_t letter = (uint32_t)bytes_unsigned(&bytes, width);
            length += put_utf8(out + length, letter && letter <= 0x10ffff ? letter : '?');
        }
    }
    out[length] = '\0';
    return length;
}

static int read_line_step(struct byte_reader *table)
{
    unsigned value = 0;
    for (unsigned shift = 0, byte = 0x40; (byte & 0x40) && shift < 30; shift += 6) {
        byte = bytes_next(table);
        value |= (byte & 0x3f) << shift;
    }
    return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* An entry of the table begins with a byte that has its form and how many instructions it spans. */
static uint32_t find_line(struct peeker *peeker, uintptr_t code, intptr_t instruction)
{
    enum {
        FIRST_SHORT_STEP = 10,
        FIRST_LONG_STEP = 13,
        NO_LINE = 15
    };
    uint32_t line = PEEK_AS(uint32_t, code + python.layout->code_first_line);
    uintptr_t lines = PEEK_AS(uintptr_t, code + CODE_LINES),
              size = word_at(peeker, lines + OBJECT_LENGTH);
    if (!peek_allows(peeker, lines + BYTES_DATA, size))
        return line;
    struct byte_reader table = {(const uint8_t *)lines + BYTES_DATA,
                                (const uint8_t *)lines + BYTES_DATA + size};
    while (instruction >= 0 && bytes_are_left(&table)) {
        unsigned head = bytes_next(&table), form = head >> 3 & 15;
        if (!(head & 0x80))
            continue;
        if (form >= FIRST_LONG_STEP && form != NO_LINE)
            line += (uint32_t)read_line_step(&table);
        else if (form >= FIRST_SHORT_STEP && form != NO_LINE)
            line += form - FIRST_SHORT_STEP;
        instruction -= (head & 7) + 1;
    }
    return line;
}

/* `text` holds the name and then the file. */
static uint32_t code_record(const char *text, size_t file_at, size_t size)
{
    if (!stacks_lock())
        return 0;
    uint64_t key = hash_text(text, size, 0);
    uint32_t *known = map_find(&codes, key), offset = known ? *known : 0;
    struct journal_code *record = known ? NULL : frames_append(sizeof *record + size);
    if (record) {
        record->file_at = (uint32_t)file_at;
        memcpy(record + 1, text, size);
        journal_publish(&record->record, RECORD_CODE);
        offset = process_offset_of(record);
        if ((known = map_put(&codes, key)))
            *known = offset;
    }
    process_unlock();
    return offset;
}

/* Returns 0 for a frame of the interpreter's own. The frame is readable. */
static uintptr_t code_of(struct peeker *peeker, uintptr_t frame)
{
    const struct python_layout *layout = python.layout;
    if (!marks_entry_frames(layout) &&
        PEEK_AS(uint8_t, frame + layout->frame_entry) >= FIRST_OWNER_ON_STACK)
        return 0;
    uintptr_t code = PEEK_AS(uintptr_t, frame + layout->frame_code) & ~(uintptr_t)3; /* a tag */
    return peek_allows(peeker, code, layout->code_instructions) &&
                   PEEK_AS(uintptr_t, code + OBJECT_TYPE) == python.code_type
               ? code
               : 0;
}

/* Returns false for a frame that runs none of the program's code, or is being set up. */
static bool read_frame(struct python_reader *reader, struct peeker *peeker, uintptr_t frame,
                       struct frame_key *key)
{
    const struct python_layout *layout = python.layout;
    uintptr_t code = code_of(peeker, frame);
    if (!code)
        return false;
    uintptr_t name = PEEK_AS(uintptr_t, code + CODE_NAME),
              file = PEEK_AS(uintptr_t, code + CODE_FILE);
    uintptr_t instruction = PEEK_AS(uintptr_t, frame + layout->frame_instruction);
    if (name == file) /* the interpreter's own, which returns from __init__ */
        return false;
    /* Generated code may come to the very addresses of what went before. */
    size_t file_at = read_text(peeker, name, reader->text) + 1;
    uint64_t hash =
        hash_text(reader->text, file_at,
                  hash_word(hash_word(instruction) ^ file) ^ PEEK_AS(uintptr_t, code + CODE_LINES));
    struct python_line *line = &reader->lines[hash % REMEMBERED_LINES];
    if (line->hash != hash || !line->code) {
        size_t size = file_at + read_text(peeker, file, reader->text + file_at) + 1;
        intptr_t distance = (intptr_t)(instruction - code - layout->code_instructions);
        *line = (struct python_line){hash, code_record(reader->text, file_at, size),
                                     find_line(peeker, code, distance / 2)};
    }
    *key = (struct frame_key){line->code ? FRAME_PYTHON : FRAME_UNFINISHED, line->code, line->line};
    return true;
}

size_t python_read(struct python_reader *reader, struct peeker *peeker, uintptr_t top,
                   struct python_frame *frames, size_t most)
{
    const struct python_layout *layout = python.layout;
    if (!top || !layout)
        return 0;
    bool marks_entries = marks_entry_frames(layout);
    uintptr_t frame = marks_entries ? word_at(peeker, top + layout->current_frame) : top;
    size_t count = 0, placed = 0;
    for (size_t steps = 0;
         count < most && steps < 2 * most && peek_allows(peeker, frame, layout->frame_entry + 1U);
         steps++, frame = PEEK_AS(uintptr_t, frame + layout->frame_previous)) {
        uint8_t entry = PEEK_AS(uint8_t, frame + layout->frame_entry);
        bool is_on_stack = !marks_entries && entry >= FIRST_OWNER_ON_STACK;
        if (read_frame(reader, peeker, frame, &frames[count].key))
            count++;
        if (!(marks_entries ? entry : is_on_stack))
            continue;
        while (placed < count)
            frames[placed++].on_stack = marks_entries ? top : frame;
        top = marks_entries ? word_at(peeker, top + ACTIVATION_PREVIOUS) : 0;
    }
    while (placed < count)
        frames[placed++].on_stack = UINTPTR_MAX;
    return count;
}

static uintptr_t first_frame(struct peeker *peeker)
{
    uintptr_t top = python_top(peeker);
    return top && marks_entry_frames(python.layout)
               ? word_at(peeker, top + python.layout->current_frame)
               : top;
}

uintptr_t python_innermost_frame(void)
{
    /* An interpreter that ends frees the frames of its other threads. */
    bool is_running = __atomic_load_n(&python.layout, __ATOMIC_ACQUIRE) && python.is_running &&
                      python.is_running();
    return is_running ? first_frame(PEEK_ANYTHING) : 0;
}

uintptr_t python_outer_frame(uintptr_t frame)
{
    return PEEK_AS(uintptr_t, frame + python.layout->frame_previous);
}

uint64_t python_place(uintptr_t frame)
{
    enum {
        HASHED_BYTES = 24
    };
    const struct python_layout *layout = python.layout;
    uintptr_t code = code_of(PEEK_ANYTHING, frame);
    if (!code)
        return 0;
    uintptr_t file = PEEK_AS(uintptr_t, code + CODE_FILE),
              lines = PEEK_AS(uintptr_t, code + CODE_LINES);
    uint64_t hash = hash_word(PEEK_AS(uintptr_t, frame + layout->frame_instruction)) ^ file;
    /* Other code may come to the very same addresses, so what lies there counts too. */
    hash = hash_word(hash) ^ PEEK_AS(uint64_t, PEEK_AS(uintptr_t, code + CODE_NAME) + TEXT_HASH);
    hash = hash_word(hash) ^ PEEK_AS(uint32_t, code + layout->code_first_line);
    size_t size = PEEK_AS(size_t, lines + OBJECT_LENGTH);
    hash = hash_text((const char *)lines + BYTES_DATA, size < HASHED_BYTES ? size : HASHED_BYTES,
                     hash_word(hash) ^ size);
    uint32_t state = PEEK_AS(uint32_t, file + TEXT_STATE);
    size_t length = state & TEXT_IS_COMPACT ? PEEK_AS(size_t, file + OBJECT_LENGTH) : 0;
    size = length < HASHED_BYTES ? length : HASHED_BYTES;
    file += state & TEXT_IS_ASCII ? layout->ascii_text : layout->wide_text;
    return hash_text((const char *)file + length - size, size, hash);
}

const char *python_describe(struct python_reader *reader, struct peeker *peeker, uintptr_t frame,
                            struct frame_key *key)
{
    /* What the reader remembers may be of earlier code with the same name and addresses. */
    memset(reader->lines, 0, sizeof reader->lines);
    if (!read_frame(reader, peeker, frame, key))
        return NULL;
    read_text(peeker, PEEK_AS(uintptr_t, code_of(peeker, frame) + CODE_FILE), reader->text);
    return reader->text;
}

void python_forget_records(struct python_reader *reader)
{
    if (codes.count)
        codes = (struct map)MAP_OF(uint32_t);
    if (python.layout && reader)
        memset(reader->lines, 0, sizeof reader->lines);
}
