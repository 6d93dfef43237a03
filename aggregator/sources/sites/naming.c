#include "sources/sites/naming.h"

#include "sources/samples/seal/tables.h"
#include "symbols/code_owner.h"
#include "symbols/function_name.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

/* The most telling of the places seen so far, which come from the innermost outwards. */
struct choice {
    struct site_key key;
    enum code_owner owner;
    bool is_made;
    struct frame_key nameless; /* if the function has no name: where it is */
};

static bool is_better(const struct choice *choice, enum code_owner owner)
{
    /* Of a runtime's frames, the outermost is the call that the user knows. */
    return !choice->is_made || owner < choice->owner ||
           (owner == CODE_OF_RUNTIME && choice->owner == CODE_OF_RUNTIME);
}

static void consider_python(const struct journal_copy *journal, const struct frame_key *key,
                            struct choice *choice)
{
    const struct journal_code *code = journal_record_at(journal, key->owner, RECORD_CODE);
    if (!code)
        return;
    const char *name = (const char *)(code + 1), *file = name + code->file_at;
    enum code_owner owner = owner_of_python_function(name, file);
    int64_t line = (int32_t)key->place > 0 ? (int32_t)key->place : NOT_KNOWN;
    if (is_better(choice, owner))
        *choice = (struct choice){{.function = name,
                                   .module = basename(file),
                                   .file = line == NOT_KNOWN ? "" : file,
                                   .line = line,
                                   .offset = NOT_KNOWN,
                                   .naming = NAMED_BY_LINE},
                                  owner,
                                  true};
}

static enum site_naming why_no_line(const struct binary *binary, const char *path)
{
    if (module_is_installed(path) || owner_of_module(path) == CODE_OF_RUNTIME)
        return NAMED_AS_INSTALLED;
    return binary && (binary->state == BINARY_WITHOUT_LINES || binary->state == BINARY_WHOLE)
               ? NAMED_WITHOUT_LINE
               : NAMED_WITHOUT_FILE;
}

static void consider_native(const struct sealed_process *process, const struct frame_key *key,
                            struct choice *choice)
{
    static const struct source_frame unknown = {"", ""};
    const struct journal_module *module = frame_module(process->journal, key);
    if (!module)
        return;
    const char *path = (const char *)(module + 1);
    struct resolver *resolver = process->rank->input->resolver;
    const struct binary *binary = resolver ? resolver_binary(resolver, module) : NULL;
    const struct code_place *known = binary ? binary_place(binary, key->place) : NULL;
    enum code_owner of_module =
        module->role == MODULE_PLAIN ? owner_of_module(path) : CODE_OF_RUNTIME;
    for (uint32_t i = known ? known->frame_count : 1; i--;) {
        const struct source_frame *frame = known ? &known->frames[i] : &unknown;
        enum code_owner owner = owner_of_native_function(frame->function, frame->file);
        owner = owner > of_module ? owner : of_module;
        bool has_line = *frame->file && frame->line > 0;
        if (is_better(choice, owner))
            *choice = (struct choice){
                {.function = frame->function + (strcmp(frame->function, OPENMP_BODY) == 0),
                 .module = basename(path),
                 .file = has_line ? frame->file : "",
                 .line = has_line ? frame->line : NOT_KNOWN,
                 .offset = has_line ? NOT_KNOWN : (int64_t)key->place,
                 .naming = has_line ? NAMED_BY_LINE : why_no_line(binary, path)},
                owner,
                true,
                *key};
    }
}

static void consider(const struct sealed_process *process, const struct frame_key *key,
                     struct choice *choice)
{
    if (key->kind == FRAME_PYTHON)
        consider_python(process->journal, key, choice);
    else
        consider_native(process, key, choice);
}

static void consider_path(const struct sealed_process *process, uint32_t offset,
                          struct choice *choice)
{
    const struct journal_frame *frame;
    while ((!choice->is_made || choice->owner != CODE_OF_PROGRAM) &&
           (frame = journal_frame_at(process->journal, offset))) {
        consider(process, &frame->key, choice);
        offset = frame->parent < offset ? frame->parent : 0;
    }
}

int64_t site_of_call(const struct sealed_process *process, const struct timed_call *call,
                     struct site_index *sites)
{
    static const enum site_kind kinds[PATH_KINDS] = {[PATH_OF_MPI] = SITE_OF_MPI,
                                                     [PATH_OF_FILE] = SITE_OF_FILE,
                                                     [PATH_OF_BLOCKING] = SITE_OF_BLOCKING};
    struct choice choice = {site_of_others(0, "")};
    if (call->site)
        consider(process, &call->site->key, &choice);
    else if (!call->is_cut)
        consider_path(process, call->frame, &choice);
    struct site_key key = choice.key;
    key.kind = kinds[call->kind];
    key.call = call->name;
    if (call->site && !choice.is_made) /* mpi4py ends MPI as the interpreter exits */
        key.function = call->site->key.kind == FRAME_NOTE && call->site->key.place == NOTE_PYTHON
                           ? PYTHON_INTERPRETER
                           : UNKNOWN_CODE;
    key.file = samples_hide_folders(process->rank->input) ? basename(key.file) : key.file;
    char *by_offset = *key.function ? NULL
                                    : function_name_by_offset(key.module, choice.nameless.entry,
                                                              choice.nameless.place);
    key.function = by_offset ? by_offset : key.function;
    int64_t row = site_index_row(sites, &key);
    free(by_offset);
    return row;
}
