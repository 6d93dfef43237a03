#include "sources/samples/seal/tables.h"

#include "gpu/records.h"
#include "sources/samples/seal/thinning.h"
#include "sources/samples/seal/warnings.h"
#include "symbols/function_name.h"
#include "util/alloc.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* For the notes and the operation that may follow the last frame. */
    ROOM_FOR_LEAVES = 4,
};

static const char *const notes[NOTE_COUNT] = {
    [NOTE_PARTIAL] = PARTIAL_PATH,      [NOTE_UNKNOWN_CODE] = "(unknown code)",
    [NOTE_OPENMP] = "(OpenMP runtime)", [NOTE_OWN] = "(jobprof)",
    [NOTE_COMPILING] = COMPILING,       [NOTE_PYTHON] = "(Python interpreter)",
    [NOTE_NO_ROOM] = PARTIAL_PATH,
};

static const struct journal_module *module_of(const struct journal_copy *journal,
                                              const struct frame_key *key)
{
    return key->kind == FRAME_NATIVE ? journal_record_at(journal, key->owner, RECORD_MODULE) : NULL;
}

/* `binaries` remembers the answer for each JOURNAL_ALIGN bytes. */
static struct binary *binary_of(const struct journal_copy *journal, struct resolver *resolver,
                                struct binary **binaries, const struct frame_key *key)
{
    const struct journal_module *module = module_of(journal, key);
    if (!module || module->role == MODULE_VDSO)
        return NULL;
    struct binary **known = &binaries[key->owner / JOURNAL_ALIGN];
    return *known ? *known : (*known = resolver_binary(resolver, module));
}

void samples_want_names(const struct journal_copy *journal, struct resolver *resolver)
{
    struct binary **binaries = xcalloc(journal->size / JOURNAL_ALIGN, sizeof(struct binary *));
    const struct journal_frame *frame;
    for (struct frame_cursor at = {0}; (frame = journal_next_frame(journal, &at));) {
        struct binary *binary = binary_of(journal, resolver, binaries, &frame->key);
        if (binary)
            binary_want(binary, frame->key.place, frame->periods + 1);
    }
    free(binaries);
}

struct conversion {
    const struct sealed_process *process;
    const struct journal_copy *journal;
    struct profile *profile;
    struct sample_indexes *indexes;
    struct binary **binaries;
    struct frame_place *places;
    int *depths; /* for each of those */
    int depth;   /* of the place in hand */
};

static int64_t symbol(struct conversion *c, int64_t module, enum symbol_kind kind, const char *name)
{
    return tree_index_row(&c->indexes->symbols, (struct tree_key){module, kind, name});
}

static void set_line(struct conversion *c, struct frame_place *place, const char *file,
                     int64_t line)
{
    bool is_known = *file && line > 0;
    place->file = is_known ? symbol(c, NOT_KNOWN, SYMBOL_FILE, file) : NOT_KNOWN;
    place->line = is_known ? line : NOT_KNOWN;
}

static void descend(struct conversion *c, struct frame_place *place, int64_t callee,
                    bool is_inlined)
{
    if (c->depth < MOST_PATH_DEPTH - ROOM_FOR_LEAVES ||
        symbol_at(call_paths_in(c->profile), callee)->key.kind >= SYMBOL_NOTE) {
        if (c->depth++ < MOST_PATH_DEPTH)
            place->path = path_index_row(
                &c->indexes->paths,
                (struct path_key){place->path, callee, place->file, place->line, is_inlined});
    }
    place->file = place->line = NOT_KNOWN;
}

static void descend_to(struct conversion *c, struct frame_place *place, enum symbol_kind kind,
                       const char *name)
{
    descend(c, place, symbol(c, NOT_KNOWN, kind, name), false);
}

static const char *name_at(const struct conversion *c, const struct frame_place *place)
{
    const struct call_paths *tables = call_paths_in(c->profile);
    return place->path == NOT_KNOWN
               ? ""
               : symbol_name(tables, path_at(&tables->paths, place->path)->key.symbol);
}

/* One note stands for a run of frames. */
static void descend_once(struct conversion *c, struct frame_place *place, const char *note)
{
    if (strcmp(name_at(c, place), note) != 0)
        descend_to(c, place, SYMBOL_NOTE, note);
}

/* A path shows its parallel regions itself. */
static struct frame_place place_of_region(struct conversion *c, uint32_t region)
{
    struct frame_place place = {sealed_row(c->process, region), NOT_KNOWN, NOT_KNOWN, NOT_KNOWN,
                                true};
    const char *names[MOST_TREE_DEPTH];
    c->depth = 0;
    for (size_t i = 0, depth = tree_path(&c->profile->tree, place.region, names); i < depth; i++)
        if (!text_starts_with(names[i], "omp:"))
            descend_to(c, &place, SYMBOL_REGION, names[i]);
    return place;
}

static void add_function(struct conversion *c, struct frame_place *place, int64_t module,
                         const struct source_frame *frame, bool is_inlined)
{
    const char *caller = name_at(c, place);
    bool is_in_body = text_ends_with(caller, OPENMP_BODY);
    char *name =
        strcmp(frame->function, OPENMP_BODY) == 0 && !is_in_body
            ? xformat("%s" OPENMP_BODY, caller)
            : xstrdup(strcmp(frame->function, OPENMP_BODY) == 0 ? caller : frame->function);
    /* Clang makes two functions of a body. */
    if (!is_in_body || strcmp(name, caller) != 0)
        descend(c, place, symbol(c, module, SYMBOL_NATIVE, name), is_inlined);
    set_line(c, place, frame->file, frame->line);
    free(name);
}

static bool is_of_static_cuda_runtime(const char *name)
{
    return text_starts_with(name, "__cudart") || text_starts_with(name, "libcudart_static_");
}

static void add_native(struct conversion *c, struct frame_place *place, const struct frame_key *key)
{
    const struct binary *binary =
        binary_of(c->journal, c->process->rank->input->resolver, c->binaries, key);
    if (!binary) {
        descend_once(c, place, module_of(c->journal, key) ? "(vdso)" : notes[NOTE_UNKNOWN_CODE]);
        return;
    }
    const struct code_place *known = binary_place(binary, key->place);
    struct source_frame outermost = known ? known->frames[0] : (struct source_frame){"", ""};
    if (is_of_static_cuda_runtime(outermost.function))
        return;
    int64_t module = symbol(c, NOT_KNOWN, SYMBOL_MODULE, basename(binary->path));
    char *by_offset = *outermost.function
                          ? NULL
                          : function_name_by_offset(basename(binary->path), key->entry, key->place);
    outermost.function = by_offset ? by_offset : outermost.function;
    add_function(c, place, module, &outermost, false);
    for (uint32_t i = 1; known && i < known->frame_count; i++)
        if (*known->frames[i].function)
            add_function(c, place, module, &known->frames[i], true);
    free(by_offset);
}

static void add_python(struct conversion *c, struct frame_place *place, const struct frame_key *key)
{
    const struct journal_code *code = journal_record_at(c->journal, key->owner, RECORD_CODE);
    if (!code)
        return;
    const char *name = (const char *)(code + 1), *file = name + code->file_at;
    if (text_starts_with(file, "<frozen importlib.")) { /* as Python's tracebacks leave them out */
        descend_once(c, place, "(import)");
        return;
    }
    descend(c, place, symbol(c, symbol(c, NOT_KNOWN, SYMBOL_MODULE, file), SYMBOL_PYTHON, name),
            false);
    set_line(c, place, file, (int32_t)key->place);
}

static void add_call(struct conversion *c, struct frame_place *place, const struct frame_key *key)
{
    const struct journal_node *node = journal_record_at(c->journal, key->owner, RECORD_NODE);
    bool is_of_gpu = node && (node->kind == NODE_GPU_CALL || node->kind == NODE_GPU_WAIT);
    /* A static runtime's own function may have been shown. */
    if (node && strcmp(name_at(c, place), journal_node_name(node)) != 0)
        descend_to(c, place, is_of_gpu ? SYMBOL_GPU_CALL : SYMBOL_MPI, journal_node_name(node));
}

static void add_note(struct conversion *c, struct frame_place *place, const struct frame_key *key)
{
    descend_to(c, place, SYMBOL_NOTE,
               notes[key->place < NOTE_COUNT ? key->place : NOTE_UNKNOWN_CODE]);
    if (key->place == NOTE_COMPILING)
        descend_to(c, place, SYMBOL_COMPILER, basename(c->journal->header->command));
}

static void add_row(struct conversion *c, struct frame_place place, uint64_t count, double time_s)
{
    if (place.path == NOT_KNOWN ||
        symbol_at(call_paths_in(c->profile),
                  path_at(c->indexes->paths.rows, place.path)->key.symbol)
                ->key.kind == SYMBOL_REGION)
        descend_to(c, &place, SYMBOL_NOTE, notes[NOTE_OWN]);
    table_append(samples_table(c->profile),
                 &(struct sample_row){c->process->rank->row.rank, place.region, place.path,
                                      place.file, place.line, count_of(count), time_s});
}

static void add_periods(struct conversion *c, struct frame_place place, uint64_t periods)
{
    if (periods)
        add_row(c, place, periods, (double)periods * c->journal->header->sample_period_ns / 1e9);
}

/* Returns whether that is a frame which has its place already. */
static bool take_place(struct conversion *c, uint32_t frame, struct frame_place *place)
{
    size_t number = journal_frame_number(c->journal, frame);
    *place = c->places[number];
    c->depth = c->depths[number];
    return place->is_known;
}

static void add_frame(struct conversion *c, const struct journal_frame *frame, uint32_t offset,
                      bool is_rare)
{
    static void (*const adders[FRAME_KIND_COUNT])(struct conversion *, struct frame_place *,
                                                  const struct frame_key *) = {
        [FRAME_NATIVE] = add_native,
        [FRAME_PYTHON] = add_python,
        [FRAME_CALL] = add_call,
        [FRAME_NOTE] = add_note};
    struct frame_place place;
    enum frame_kind kind = frame->key.kind;
    if (kind == FRAME_ROOT)
        place = place_of_region(c, frame->key.owner);
    else if (!take_place(c, frame->parent, &place))
        return;
    struct frame_place above = place;
    int depth_above = c->depth;
    is_rare &= kind != FRAME_ROOT && kind != FRAME_NOTE;
    if (kind != FRAME_ROOT && (!is_rare || frame->periods || frame->cut_periods))
        adders[kind](c, &place, &frame->key);
    int depth = c->depth;
    add_periods(c, place, frame->periods);
    if (frame->cut_periods) {
        struct frame_place cut = place;
        descend_to(c, &cut, SYMBOL_NOTE, PARTIAL_PATH);
        add_periods(c, cut, frame->cut_periods);
    }
    c->depth = is_rare ? depth_above : depth;
    if (is_rare)
        descend_once(c, &above, "(rare callers)");
    c->places[journal_frame_number(c->journal, offset)] = is_rare ? above : place;
    c->depths[journal_frame_number(c->journal, offset)] = c->depth;
}

static void add_gpu_work(struct conversion *c, const struct journal_gpu_totals *totals)
{
    static const enum symbol_kind kinds[GPU_KIND_COUNT] = {
        [GPU_KERNEL] = SYMBOL_KERNEL, [GPU_COPY] = SYMBOL_COPY, [GPU_MEMSET] = SYMBOL_MEMSET};
    const struct journal_gpu_name *name =
        journal_record_at(c->journal, totals->name, RECORD_GPU_NAME);
    struct frame_place place;
    if (!take_place(c, totals->frame, &place)) {
        place = place_of_region(c, totals->region);
        descend_to(c, &place, SYMBOL_NOTE, PARTIAL_PATH);
    }
    char *readable = function_name_readable((const char *)(name + 1));
    descend_to(c, &place, kinds[name->kind], readable);
    add_row(c, place, totals->count, totals->ns > 0 ? (double)totals->ns / 1e9 : 0);
    free(readable);
}

static void add_counters(struct conversion *c, const struct journal_counters *counters)
{
    int64_t node = sealed_row(c->process, counters->node);
    if (node != NOT_KNOWN && counters->cycles)
        table_append(counters_table(c->profile),
                     &(struct counter_row){node, count_of(counters->cycles),
                                           count_of(counters->instructions)});
}

struct frame_place *samples_add_process(const struct sealed_process *process,
                                        struct sample_indexes *indexes)
{
    const struct journal_copy *journal = process->journal;
    struct rank_row *rank = &process->rank->row;
    const struct journal_header *header = journal->header;
    size_t frames = journal_frame_numbers(journal);
    struct conversion c = {process,
                           journal,
                           process->rank->profile,
                           indexes,
                           xcalloc(journal->size / JOURNAL_ALIGN, sizeof(struct binary *)),
                           xcalloc(frames, sizeof *c.places),
                           xcalloc(frames, sizeof *c.depths)};
    const void *record;
    if (journal_is_sampled(header) && header->sample_period_ns) {
        rank->sample_hz = (int64_t)(1e9 / header->sample_period_ns + 0.5);
        rank->has_counters |= header->counters != COUNTERS_OFF;
        bool *is_rare = samples_find_rare_callers(journal, process->rank->input->ranks);
        for (struct frame_cursor at = {0}; (record = journal_next_frame(journal, &at));)
            add_frame(&c, record, at.frame, is_rare[journal_frame_number(journal, at.frame)]);
        free(is_rare);
        for (uint32_t at = 0; (record = journal_next(journal, &at, RECORD_GPU_TOTALS));)
            if (((const struct journal_gpu_totals *)record)->count)
                add_gpu_work(&c, record);
        for (uint32_t at = 0; (record = journal_next(journal, &at, RECORD_COUNTERS));)
            add_counters(&c, record);
    }
    sample_gaps_add_warnings(journal, c.binaries, rank->rank, c.profile);
    free(c.binaries);
    free(c.depths);
    return c.places;
}
