#include "sources/samples/seal/tables.h"

#include "config/settings.h"
#include "gpu/records.h"
#include "journal/environment.h"
#include "sources/samples/folded_names.h"
#include "sources/samples/seal/thinning.h"
#include "sources/samples/seal/warnings.h"
#include "symbols/code_owner.h"
#include "symbols/function_name.h"
#include "util/alloc.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* For the notes and the operation that may follow the last frame. */
    ROOM_FOR_LEAVES = 4,
    /* Of a rank that was not sampled: the costliest paths that it keeps. */
    PATHS_OF_A_STEP = 200000,
    LEAST_PATHS = 8,
    MOST_PATHS = 2000,
};

#define RARE_CALLERS "(rare callers)"

static const char *const notes[NOTE_COUNT] = {
    [NOTE_PARTIAL] = PARTIAL_PATH,      [NOTE_UNKNOWN_CODE] = UNKNOWN_CODE,
    [NOTE_OPENMP] = "(OpenMP runtime)", [NOTE_OWN] = "(jobprof)",
    [NOTE_COMPILING] = COMPILING,       [NOTE_PYTHON] = PYTHON_INTERPRETER,
    [NOTE_NO_ROOM] = PARTIAL_PATH,
};

/* `binaries` remembers the answer for each JOURNAL_ALIGN bytes. */
static struct binary *binary_of(const struct journal_copy *journal, struct resolver *resolver,
                                struct binary **binaries, const struct frame_key *key)
{
    const struct journal_module *module = frame_module(journal, key);
    if (!module || module->role == MODULE_VDSO)
        return NULL;
    struct binary **known = &binaries[key->owner / JOURNAL_ALIGN];
    return *known ? *known : (*known = resolver_binary(resolver, module));
}

bool samples_hide_folders(const struct rank_input *input)
{
    return !settings_flag(input->settings, KEY_IO_PATHS);
}

static void want_name(const struct journal_copy *journal, struct resolver *resolver,
                      struct binary **binaries, const struct frame_key *key, uint64_t weight)
{
    struct binary *binary = binary_of(journal, resolver, binaries, key);
    if (!binary)
        return;
    /* libc's lines take longer to unpack than all the rest of sealing. */
    if (journal_is_sampled(journal->header) || owner_of_module(binary->path) != CODE_OF_RUNTIME)
        binary_want(binary, key->place, weight);
    else
        binary_want_function(binary, key->place);
}

void samples_want_names(const struct journal_copy *journal, struct resolver *resolver)
{
    struct binary **binaries = xcalloc(journal->size / JOURNAL_ALIGN, sizeof(struct binary *));
    const struct journal_frame *frame;
    for (struct frame_cursor at = {0}; (frame = journal_next_frame(journal, &at));)
        want_name(journal, resolver, binaries, &frame->key, frame->periods + 1);
    const struct journal_call_site *site;
    for (uint32_t at = 0; (site = journal_next(journal, &at, RECORD_CALL_SITE));)
        want_name(journal, resolver, binaries, &site->key, 1);
    free(binaries);
}

/* The samples that fell inside a file or blocking call are part of its time. */
struct plain_call_row {
    struct frame_place place; /* of the call itself */
    int depth;
    enum call_claim claim;
    const char *name; /* while its process is in hand */
    double wall_s, sampled_s;
};

static const struct schema plain_call_schema = {.row_size = sizeof(struct plain_call_row)};

/* Some rows of `plain_calls`: those that a frame made, or the one that it lies inside. */
struct frame_calls {
    uint32_t first, count;
    bool is_inside;
};

struct conversion {
    const struct sealed_process *process;
    const struct journal_copy *journal;
    struct profile *profile;
    struct sample_indexes *indexes;
    struct binary **binaries;
    struct frame_place *places;
    int *depths;               /* for each of those */
    struct frame_calls *calls; /* likewise */
    int depth;                 /* of the place in hand */
    bool hides_folders;
};

static int64_t symbol(struct conversion *c, int64_t module, enum symbol_kind kind, const char *name)
{
    return tree_index_row(&c->indexes->symbols, (struct tree_key){module, kind, name});
}

static void set_line(struct conversion *c, struct frame_place *place, const char *file,
                     int64_t line)
{
    bool is_known = *file && line > 0;
    file = c->hides_folders ? basename(file) : file;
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
        descend_once(c, place, frame_module(c->journal, key) ? "(vdso)" : notes[NOTE_UNKNOWN_CODE]);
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
    int64_t module = symbol(c, NOT_KNOWN, SYMBOL_MODULE, c->hides_folders ? basename(file) : file);
    descend(c, place, symbol(c, module, SYMBOL_PYTHON, name), false);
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

static void (*const adders[FRAME_KIND_COUNT])(struct conversion *, struct frame_place *,
                                              const struct frame_key *) = {
    [FRAME_NATIVE] = add_native,
    [FRAME_PYTHON] = add_python,
    [FRAME_CALL] = add_call,
    [FRAME_NOTE] = add_note};

/* An empty path is like a region's. */
static enum symbol_kind kind_at(const struct conversion *c, const struct frame_place *place)
{
    const struct call_paths *tables = call_paths_in(c->profile);
    return place->path == NOT_KNOWN
               ? SYMBOL_REGION
               : symbol_at(tables, path_at(&tables->paths, place->path)->key.symbol)->key.kind;
}

static void add_row(struct conversion *c, struct frame_place place, uint64_t count, double time_s)
{
    if (kind_at(c, &place) == SYMBOL_REGION)
        descend_to(c, &place, SYMBOL_NOTE, notes[NOTE_OWN]);
    table_append(samples_table(c->profile),
                 &(struct sample_row){c->process->rank->row.rank, place.region, place.path,
                                      place.file, place.line, count_of(count), time_s});
}

static double seconds_of(const struct conversion *c, uint64_t periods)
{
    return (double)periods * c->journal->header->sample_period_ns / 1e9;
}

/* Samples in an MPI call are only counted, as the call's paths bring its time. */
static void add_periods(struct conversion *c, struct frame_place place, uint64_t periods)
{
    if (periods)
        add_row(c, place, periods, kind_at(c, &place) == SYMBOL_MPI ? 0 : seconds_of(c, periods));
}

/* Returns whether that is a frame which has its place already. */
static bool take_place(struct conversion *c, uint32_t frame, struct frame_place *place)
{
    size_t number = journal_frame_number(c->journal, frame);
    *place = c->places[number];
    c->depth = c->depths[number];
    return place->is_known;
}

static void add_timed_call(struct conversion *c, const struct timed_call *call)
{
    static const enum symbol_kind kinds[PATH_KINDS] = {[PATH_OF_MPI] = SYMBOL_MPI,
                                                       [PATH_OF_FILE] = SYMBOL_FILE_CALL,
                                                       [PATH_OF_BLOCKING] = SYMBOL_BLOCKING_CALL};
    struct frame_place place;
    bool has_path = take_place(c, call->frame, &place);
    if (!has_path) {
        const struct journal_node *node = journal_record_at(c->journal, call->node, RECORD_NODE);
        place = place_of_region(c, call->kind == PATH_OF_MPI ? node->parent : call->node);
    }
    if (!has_path || call->is_cut)
        descend_once(c, &place, has_path ? PARTIAL_PATH : RARE_CALLERS);
    if ((!has_path || call->is_cut) && call->site)
        adders[call->site->key.kind](c, &place, &call->site->key);
    descend_to(c, &place, kinds[call->kind], call->name);
    if (call->kind == PATH_OF_MPI) {
        add_row(c, place, 0, call->time_s);
        return;
    }
    struct table *rows = &c->indexes->plain_calls;
    struct frame_calls *made = &c->calls[journal_frame_number(c->journal, call->frame)];
    if (has_path && !made->is_inside && !call->is_cut) {
        made->first = made->count ? made->first : (uint32_t)rows->count;
        made->count = (uint32_t)rows->count + 1 - made->first;
    }
    table_append(rows,
                 &(struct plain_call_row){place, c->depth, call->claim, call->name, call->time_s});
}

/* Returns the row of the call that a frame is the inside of, or NOT_KNOWN. An instruction makes one
 * call, but a line of Python may call anything else in libc too. */
static int64_t call_around(struct conversion *c, const struct journal_frame *frame)
{
    const struct frame_calls *above = &c->calls[journal_frame_number(c->journal, frame->parent)];
    const struct journal_module *module =
        above->count ? frame_module(c->journal, &frame->key) : NULL;
    bool is_own = frame->key.kind == FRAME_NOTE && frame->key.place == NOTE_OWN;
    if (!above->count || !(is_own || (module && module->role == MODULE_SYSTEM)))
        return NOT_KNOWN;
    const struct binary *binary =
        binary_of(c->journal, c->process->rank->input->resolver, c->binaries, &frame->key);
    const struct code_place *known = binary ? binary_place(binary, frame->key.place) : NULL;
    for (uint32_t row = above->first; known && row < above->first + above->count; row++) {
        const struct plain_call_row *call = table_row(&c->indexes->plain_calls, row);
        if (strstr(known->frames[0].function, call->name))
            return row;
    }
    const struct journal_frame *parent = journal_frame_at(c->journal, frame->parent);
    return is_own || above->is_inside || (parent && parent->key.kind == FRAME_NATIVE) ? above->first
                                                                                      : NOT_KNOWN;
}

/* Returns whether the frame lies inside a file or blocking call, which then gets its samples. */
static bool add_to_call(struct conversion *c, const struct journal_frame *frame, uint32_t offset)
{
    int64_t row = call_around(c, frame);
    if (row == NOT_KNOWN)
        return false;
    struct plain_call_row *call = table_row(&c->indexes->plain_calls, (size_t)row);
    size_t number = journal_frame_number(c->journal, offset);
    c->places[number] = call->place;
    c->depths[number] = c->depth = call->depth;
    c->calls[number] = (struct frame_calls){(uint32_t)row, 1, true};
    call->sampled_s += seconds_of(c, frame->periods + frame->cut_periods);
    add_periods(c, call->place, frame->periods + frame->cut_periods);
    return true;
}

static void add_frame(struct conversion *c, const struct journal_frame *frame, uint32_t offset,
                      bool is_rare)
{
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
        descend_once(c, &above, RARE_CALLERS);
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

/* A frame's calls come before the frames below it, which may lie inside them. */
static void add_frames(struct conversion *c)
{
    const struct journal_copy *journal = c->journal;
    struct timed_calls calls = timed_calls_read(c->process);
    bool *is_rare = samples_find_rare_callers(journal, &calls, c->process->rank->input->ranks);
    const struct journal_frame *frame;
    size_t next = 0;
    for (struct frame_cursor at = {0}; (frame = journal_next_frame(journal, &at));) {
        if (!add_to_call(c, frame, at.frame))
            add_frame(c, frame, at.frame, is_rare[journal_frame_number(journal, at.frame)]);
        for (const struct timed_call *call;
             next < calls.paths.count && (call = table_row(&calls.paths, next))->frame <= at.frame;
             next++)
            add_timed_call(c, call);
    }
    while (next < calls.paths.count)
        add_timed_call(c, table_row(&calls.paths, next++));
    claims_add(c->indexes->asked_s, &calls);
    timed_calls_destroy(&calls);
    free(is_rare);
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
                           xcalloc(frames, sizeof *c.depths),
                           xcalloc(frames, sizeof *c.calls),
                           .hides_folders = samples_hide_folders(process->rank->input)};
    indexes->symbols.tree = &call_paths_in(c.profile)->symbols;
    indexes->paths.rows = &call_paths_in(c.profile)->paths;
    indexes->plain_calls.schema = &plain_call_schema;
    const void *record;
    if (journal_is_sampled(header) && header->sample_period_ns) {
        rank->sample_hz = (int64_t)(1e9 / header->sample_period_ns + 0.5);
        rank->has_counters |= header->counters != COUNTERS_OFF;
        add_frames(&c);
        for (uint32_t at = 0; (record = journal_next(journal, &at, RECORD_GPU_TOTALS));)
            if (((const struct journal_gpu_totals *)record)->count)
                add_gpu_work(&c, record);
        for (uint32_t at = 0; (record = journal_next(journal, &at, RECORD_COUNTERS));)
            add_counters(&c, record);
    }
    /* Beside sampled ranks, one with only its calls would make those seem to take more. */
    if (process->rank->input->features & FEATURE_SAMPLE)
        sample_gaps_add_warnings(journal, c.binaries, c.hides_folders, rank->rank, c.profile);
    else
        add_frames(&c);
    free(c.binaries);
    free(c.depths);
    free(c.calls);
    return c.places;
}

static int compare_costliest_first(const void *first, const void *second)
{
    const struct sample_row *a = first, *b = second;
    int order = COMPARE(b->time_s, a->time_s);
    order = order ? order : COMPARE(a->path, b->path);
    return order ? order : COMPARE(a->region, b->region);
}

static void keep_costliest(struct profile *rank, int64_t ranks)
{
    struct table *rows = samples_table(rank);
    size_t most =
        (size_t)fmax(fmin(PATHS_OF_A_STEP / fmax((double)ranks, 1), MOST_PATHS), LEAST_PATHS);
    samples_fold(rows);
    table_sort(rows, compare_costliest_first);
    rows->count = rows->count < most ? rows->count : most;
    call_paths_follow_regions(rank); /* which leaves out the paths and symbols that no row needs */
}

void samples_finish_rank(struct sealed_rank *rank, struct sample_indexes *indexes)
{
    double parts[CLAIM_COUNT];
    claims_settle(indexes->asked_s, &rank->row, parts);
    FOR_EACH_ROW (const struct plain_call_row, call, &indexes->plain_calls) {
        double time_s = call->wall_s * parts[call->claim] - call->sampled_s;
        if (time_s > 0)
            table_append(samples_table(rank->profile),
                         &(struct sample_row){rank->row.rank, call->place.region, call->place.path,
                                              NOT_KNOWN, NOT_KNOWN, 0, time_s});
    }
    table_clear(&indexes->plain_calls);
    tree_index_destroy(&indexes->symbols);
    path_index_destroy(&indexes->paths);
    if (!(rank->input->features & FEATURE_SAMPLE))
        keep_costliest(rank->profile, rank->input->ranks);
}
