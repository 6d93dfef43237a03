/* pprof's profile.proto, compressed with gzip. Its repeated fields may come in any order, so each
 * string, function and location is written when it is first needed. */
#include "export/protobuf.h"
#include "export/stacks.h"
#include "util/text.h"

#include <stdlib.h>
#include <zlib.h>

/* Field numbers. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME_NS = 9,
    PROFILE_DURATION_NS = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_DEFAULT_TYPE = 14,

    ID = 1, /* of a mapping, a location or a function */
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINED = 10,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

enum {
    FIELDS_BYTES = 128,
    SAMPLE_BYTES = FIELDS_BYTES + 10 * MOST_PATH_DEPTH,
    GZIP_WINDOW = 15 + 16,
};

/* What has been written, each by its key. A row's number is its id, less one but for a string. */
struct written {
    struct table rows;
    struct path_index index;
};

struct pprof {
    struct output *output;
    z_stream zip;
    struct table strings;
    struct tree_index string_index;
    struct written mappings, functions, locations;
    bool has_gpu;
    const struct profile *first;
    int64_t hz; /* of that step */
    double duration_s;
};

static void write_bytes(struct pprof *p, char *bytes, size_t size, int flush)
{
    p->zip.next_in = (Bytef *)bytes;
    p->zip.avail_in = (uInt)size;
    do {
        p->zip.avail_out = 1 << 14;
        p->zip.next_out = (Bytef *)output_room(p->output, p->zip.avail_out);
        deflate(&p->zip, flush);
        p->output->at = (char *)p->zip.next_out;
    } while (!p->zip.avail_out);
}

static void write_message(struct pprof *p, char *start, const char *end, unsigned field)
{
    write_bytes(p, start, (size_t)(enclose(start, end, field) - start), Z_NO_FLUSH);
}

static int64_t string_id(struct pprof *p, const char *text)
{
    size_t count = p->strings.count;
    int64_t id = tree_index_row(&p->string_index, (struct tree_key){NOT_KNOWN, 0, text});
    if (p->strings.count > count) {
        char *printable = text_printable(text),
             *field = xcalloc(FIELDS_BYTES + strlen(printable), 1);
        write_message(p, field, stpcpy(field, printable), PROFILE_STRING);
        free(field);
        free(printable);
    }
    return id;
}

/* Returns whether it is new. */
static bool find_id(struct written *written, struct path_key key, uint64_t *id)
{
    size_t count = written->rows.count;
    *id = (uint64_t)path_index_row(&written->index, key) + 1;
    return written->rows.count > count;
}

/* It says that all is resolved, so that pprof looks for no binary. */
static uint64_t mapping_id(struct pprof *p, const char *module)
{
    uint64_t id, name = (uint64_t)string_id(p, module);
    char fields[FIELDS_BYTES];
    if (find_id(&p->mappings, (struct path_key){(int64_t)name}, &id)) {
        char *at = put_number(put_number(fields, ID, id), MAPPING_FILE, name);
        for (unsigned has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINED; has++)
            at = put_number(at, has, true);
        write_message(p, fields, at, PROFILE_MAPPING);
    }
    return id;
}

static uint64_t location_id(struct pprof *p, const char *name, const char *module, const char *file,
                            int64_t line)
{
    char fields[FIELDS_BYTES];
    uint64_t id, function, mapping = mapping_id(p, module);
    struct path_key key = {.symbol = string_id(p, name), .file = string_id(p, file)};
    if (find_id(&p->functions, key, &function))
        write_message(p, fields,
                      put_number(put_number(put_number(fields, ID, function), FUNCTION_NAME,
                                            (uint64_t)key.symbol),
                                 FUNCTION_FILE, (uint64_t)key.file),
                      PROFILE_FUNCTION);
    if (find_id(&p->locations, (struct path_key){(int64_t)mapping, (int64_t)function, .line = line},
                &id)) {
        char *at = put_number(put_number(fields, LINE_FUNCTION, function), LINE_NUMBER,
                              line > 0 ? (uint64_t)line : 0);
        at = put_number(put_number(enclose(fields, at, LOCATION_LINE), ID, id), LOCATION_MAPPING,
                        mapping);
        write_message(p, fields, at, PROFILE_LOCATION);
    }
    return id;
}

static void write_sample(struct pprof *p, const struct step_stacks *step,
                         const struct sample_row *row)
{
    static char fields[SAMPLE_BYTES];
    const struct call_paths *tables = call_paths_in(step->step);
    char *at = fields;
    for (struct path_key call = {row->path, .file = row->file, .line = row->line};
         call.parent != NOT_KNOWN; call = path_at(&tables->paths, call.parent)->key) {
        const struct tree_key *symbol =
            &symbol_at(tables, path_at(&tables->paths, call.parent)->key.symbol)->key;
        at = put_varint(at, location_id(p, symbol->name, symbol_name(tables, symbol->parent),
                                        symbol_name(tables, call.file), call.line));
    }
    if (step->root)
        at = put_varint(at, location_id(p, step->root, "", "", NOT_KNOWN));
    bool is_on_device = sample_is_on_device(tables, row);
    uint64_t time_ns = (uint64_t)whole_ns(row->time_s);
    uint64_t cpu_ns = symbol_is_timed(sample_kind(tables, row))
                          ? (uint64_t)whole_ns((double)row->count / (double)step->hz)
                          : time_ns;
    char *values = enclose(fields, at, SAMPLE_LOCATIONS);
    at = put_varint(put_varint(values, is_on_device ? 0 : (uint64_t)row->count),
                    is_on_device ? 0 : cpu_ns);
    if (p->has_gpu)
        at = put_varint(at, is_on_device ? time_ns : 0);
    at = put_varint(at, is_on_device ? 0 : time_ns);
    write_message(p, fields, enclose(values, at, SAMPLE_VALUES), PROFILE_SAMPLE);
}

static void write_step(const struct step_stacks *step, void *context)
{
    struct pprof *p = context;
    p->hz = p->first ? p->hz : step->hz;
    p->first = p->first ? p->first : step->step;
    p->duration_s += step_digest(step->step)->elapsed_s;
    mapping_id(p, step_digest(step->step)->executable); /* the first is taken for the program */
    FOR_EACH_ROW (const struct sample_row, row, &step->samples)
        write_sample(p, step, row);
}

static void write_type(struct pprof *p, unsigned field, const char *name, const char *unit)
{
    char fields[FIELDS_BYTES], *at = put_number(fields, TYPE_NAME, (uint64_t)string_id(p, name));
    write_message(p, fields, put_number(at, TYPE_UNIT, (uint64_t)string_id(p, unit)), field);
}

static void write_end(struct pprof *p)
{
    write_type(p, PROFILE_SAMPLE_TYPE, "samples", "count");
    write_type(p, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
    if (p->has_gpu)
        write_type(p, PROFILE_SAMPLE_TYPE, "gpu", "nanoseconds");
    write_type(p, PROFILE_SAMPLE_TYPE, "time", "nanoseconds");
    write_type(p, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
    const struct digest_row *digest = step_digest(p->first);
    char fields[FIELDS_BYTES],
        *at = put_number(fields, PROFILE_DEFAULT_TYPE, (uint64_t)string_id(p, "time"));
    at = put_number(at, PROFILE_PERIOD, (uint64_t)whole_ns(1 / (double)p->hz));
    at = put_number(at, PROFILE_TIME_NS, (uint64_t)whole_ns(digest->start_unix_s));
    at = put_number(at, PROFILE_DURATION_NS, (uint64_t)whole_ns(p->duration_s));
    write_bytes(p, fields, (size_t)(at - fields), Z_FINISH);
}

static int write_pprof(const struct export_request *request, struct output *output, char **contents,
                       struct error *error)
{
    static const struct schema key_schema = {.row_size = sizeof(struct path_key)};
    struct pprof p = {output, .strings.schema = &tree_schema};
    if (deflateInit2(&p.zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return fail(error, "out of memory");
    p.string_index.tree = &p.strings;
    struct written *all[] = {&p.mappings, &p.functions, &p.locations};
    for (size_t i = 0; i < LENGTH_OF(all); i++)
        *all[i] = (struct written){{&key_schema}, {&all[i]->rows}};
    const struct job *job = &request->input->gather.job;
    for (size_t i = 0; i < job->step_count; i++)
        FOR_EACH_ROW (const struct symbol_row, symbol, &call_paths_in(&job->steps[i])->symbols)
            p.has_gpu |= export_wants_step(request, &job->steps[i]) &&
                         symbol_runs_on_device(symbol->key.kind);
    string_id(&p, ""); /* it must be the first */
    int result = stacks_visit(request, write_step, &p, contents, error);
    if (result == 0)
        write_end(&p);
    deflateEnd(&p.zip);
    for (size_t i = 0; i < LENGTH_OF(all); i++) {
        path_index_destroy(&all[i]->index);
        table_clear(&all[i]->rows);
    }
    tree_index_destroy(&p.string_index);
    table_clear(&p.strings);
    return result;
}

const struct export_format pprof_format = {
    "pprof", true, stacks_check, write_pprof,
    "to see it, give it to pprof, as in: go tool pprof -top FILE"};
