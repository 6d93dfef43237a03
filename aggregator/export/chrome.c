/* Chrome's trace event format: a JSON array of events, one to a line, with times in microseconds.
 * It knows only threads, so every lane is one. */
#include "export/digits.h"
#include "export/timeline.h"

#include <inttypes.h>
#include <stdlib.h>

#define OPENING "{\"displayTimeUnit\":\"ns\",\"traceEvents\":["

enum {
    FIELDS_BYTES = 512 /* more than an event takes without its label */
};

/* Returns the text as a JSON string. It escapes all control characters, for a terminal's sake. */
static char *quoted(const char *text)
{
    char *result = xcalloc(strlen(text) + 1, 6), *at = result;
    *at++ = '"';
    for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
        if (next[0] == 0xc2 && next[1] < 0xa0)
            at += sprintf(at, "\\u%04x", *++next);
        else if (*next < 0x20 || *next == 0x7f)
            at += sprintf(at, "\\u%04x", *next);
        else if (*next == '"' || *next == '\\')
            at += sprintf(at, "\\%c", *next);
        else
            *at++ = (char)*next;
    }
    *at = '"';
    return result;
}

static inline char *put_microseconds(char *at, int64_t time_ns)
{
    unsigned fraction = (unsigned)(time_ns % 1000);
    at = put_integer(at, (uint64_t)time_ns / 1000);
    *at++ = '.';
    *at++ = (char)('0' + fraction / 100);
    *at++ = (char)('0' + fraction / 10 % 10);
    *at++ = (char)('0' + fraction % 10);
    return at;
}

static inline char *put_place(char *at, const struct lane *lane, int64_t time_ns)
{
    at = put_integer(put_text(at, "\"pid\":"), lane->process->id);
    at = put_integer(put_text(at, ",\"tid\":"), lane->id);
    return put_microseconds(put_text(at, ",\"ts\":"), time_ns);
}

static void write_start(struct output *output)
{
    output_text(output, OPENING);
}

/* `kind` is "process" or "thread". */
static void write_metadata(struct output *output, const char *kind, uint32_t pid, uint32_t tid,
                           const char *name)
{
    char *head = xformat("{\"ph\":\"M\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"name\":\"%s", pid,
                         tid, kind);
    char *string = quoted(name);
    bool is_first = output_size(output) == strlen(OPENING);
    char *lines = xformat("%s\n%s_name\",\"args\":{\"name\":%s}},\n"
                          "%s_sort_index\",\"args\":{\"sort_index\":%" PRIu32 "}}",
                          is_first ? "" : ",", head, string, head, tid);
    output_text(output, lines);
    free(lines);
    free(string);
    free(head);
}

static void write_process(struct output *output, const struct process *process)
{
    write_metadata(output, "process", process->id, process->id, process->name);
}

static void write_lane(struct output *output, const struct lane *lane)
{
    write_metadata(output, "thread", lane->process->id, lane->id, lane->name);
}

/* Either end of an arrow binds to the slice that encloses its time. */
static inline void write_arrow(struct output *output, const struct lane *lane,
                               const struct slice *slice, const char *phase, uint64_t id)
{
    char *at = output_room(output, FIELDS_BYTES);
    at = slice->is_message ? put_text(at, ",\n{\"name\":\"message\",\"cat\":\"message\",")
                           : put_text(at, ",\n{\"name\":\"launch\",\"cat\":\"launch\",");
    at = put_integer(put_text(put_place(put_text(at, phase), lane, slice->begin_ns), ",\"id\":"),
                     id);
    output->at = put_text(at, "}");
}

static inline char *put_arguments(char *at, const struct slice *slice)
{
    if (!slice->is_cut && !slice->is_clipped && !slice->is_partial && !slice->argument_count)
        return at;
    at = put_text(at, ",\"args\":{");
    at = slice->is_cut ? put_text(at, "\"cut\":true,") : at;
    at = slice->is_clipped ? put_text(at, "\"clipped\":true,") : at;
    at = slice->is_partial ? put_text(at, "\"partial\":true,") : at;
    for (size_t i = 0; i < slice->argument_count; i++) {
        at = put_text(put_text(put_text(at, "\""), slice->arguments[i].name), "\":");
        at = put_text(put_integer(at, (uint64_t)slice->arguments[i].value), ",");
    }
    at[-1] = '}';
    return at;
}

static void write_slice(struct output *output, const struct lane *lane, const struct slice *slice)
{
    struct label *label = slice->label;
    if (!label->spelling) {
        char *name = quoted(label->name);
        label->spelling = xformat(",\n{\"name\":%s,\"cat\":\"%s\",", name, label->category);
        label->spelling_size = strlen(label->spelling);
        free(name);
    }
    output_bytes(output, label->spelling, label->spelling_size);
    char *at = put_place(output_room(output, FIELDS_BYTES), lane, slice->begin_ns);
    if (slice->end_ns == slice->begin_ns)
        at = put_text(at, ",\"ph\":\"i\",\"s\":\"t\"");
    else
        at = put_microseconds(put_text(at, ",\"ph\":\"X\",\"dur\":"),
                              slice->end_ns - slice->begin_ns);
    output->at = put_text(put_arguments(at, slice), "}");
    for (uint64_t i = 0; i < slice->arrows; i++)
        write_arrow(output, lane, slice, "\"ph\":\"s\",", slice->first_arrow + i);
    if (slice->arriving_arrow)
        write_arrow(output, lane, slice, "\"ph\":\"f\",\"bp\":\"e\",", slice->arriving_arrow);
}

static void write_value(struct output *output, const struct lane *lane, bool is_first,
                        int64_t time_ns, double value)
{
    (void)is_first;
    char *at = output_room(output, 2 * (size_t)FIELDS_BYTES);
    at += sprintf(at, ",\n{\"name\":\"%s\",\"ph\":\"C\",\"args\":{\"value\":%.9g},", lane->name,
                  value);
    output->at = put_text(put_place(at, lane, time_ns), "}");
}

static void write_finish(struct output *output)
{
    output_text(output, "\n]}\n");
}

static int write_trace(const struct export_request *request, struct output *output, char **contents,
                       struct error *error)
{
    static const struct timeline_writer writer = {
        write_start, write_process, write_lane, write_slice, NULL, write_finish, write_value};
    return timeline_export(request, &writer, output, contents, error);
}

const struct export_format chrome_format = {"chrome", false, timeline_check, write_trace,
                                            TIMELINE_ADVICE};
