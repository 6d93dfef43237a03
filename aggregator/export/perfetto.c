/* Perfetto's protobuf trace: a stream of packets that hold track descriptors and track events. Each
 * rank is a sequence of its own, with its own interned names. */
#include "export/protobuf.h"
#include "export/timeline.h"

#include <stdlib.h>

/* Field numbers and values, from Perfetto's protos/perfetto/trace. */
enum {
    TRACE_PACKET = 1,

    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_TRACK_DESCRIPTOR = 60,
    STATE_CLEARED = 1,
    NEEDS_STATE = 2,

    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_OF_THREAD = 4,
    TRACK_PARENT_UUID = 5,
    TRACK_COUNTER = 8,
    TRACK_ORDER_RANK = 12,
    TRACK_PROCESS_ORDERING = 19,
    ORDERING_EXPLICIT = 1,

    PROCESS_PID = 1,
    PROCESS_NAME = 6,
    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,

    INTERNED_CATEGORIES = 1,
    INTERNED_NAMES = 2,
    INTERNED_IID = 1,
    INTERNED_TEXT = 2,

    EVENT_CATEGORY_IIDS = 3,
    EVENT_ANNOTATIONS = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_IID = 10,
    EVENT_TRACK_UUID = 11,
    EVENT_DOUBLE_COUNTER_VALUE = 44,
    EVENT_FLOW_IDS = 47,
    EVENT_TERMINATING_FLOW_IDS = 48,
    TYPE_BEGIN = 1,
    TYPE_END = 2,
    TYPE_INSTANT = 3,
    TYPE_COUNTER = 4,

    ANNOTATION_BOOL = 2,
    ANNOTATION_INTEGER = 4,
    ANNOTATION_NAME = 10,
};

enum {
    FLOW_FIELD_BYTES = 2 + 8,
    FIELDS_BYTES = 256, /* more than any message takes, but for names and leaving arrows */
};

/* Writes a packet of the fields from `start` to `end`, and frees them. */
static void write_packet(struct output *output, char *start, char *end, uint32_t sequence,
                         unsigned flags)
{
    end = put_number(end, PACKET_SEQUENCE_ID, sequence);
    end = enclose(start, flags ? put_number(end, PACKET_SEQUENCE_FLAGS, flags) : end, TRACE_PACKET);
    output_bytes(output, start, (size_t)(end - start));
    free(start);
}

static void write_start(struct output *output)
{
    char *start = xcalloc(FIELDS_BYTES, 1), *at = put_number(start, TRACK_UUID, 0);
    at = put_number(at, TRACK_PROCESS_ORDERING, ORDERING_EXPLICIT);
    write_packet(output, start, enclose(start, at, PACKET_TRACK_DESCRIPTOR), 1, STATE_CLEARED);
}

static void write_process(struct output *output, const struct process *process)
{
    char *start = xcalloc(FIELDS_BYTES + strlen(process->name), 1);
    char *at = put_text(put_number(start, PROCESS_PID, process->id), PROCESS_NAME, process->name);
    at = put_number(enclose(start, at, TRACK_PROCESS), TRACK_UUID, process->id);
    at = enclose(start, put_number(at, TRACK_ORDER_RANK, process->id), PACKET_TRACK_DESCRIPTOR);
    write_packet(output, start, at, process->id, STATE_CLEARED);
}

static void write_lane(struct output *output, const struct lane *lane)
{
    char *start = xcalloc(FIELDS_BYTES + strlen(lane->name), 1), *at;
    if (lane->is_thread) {
        at = put_number(put_number(start, THREAD_PID, lane->process->id), THREAD_TID, lane->id);
        at = enclose(start, put_text(at, THREAD_NAME, lane->name), TRACK_OF_THREAD);
    } else {
        at = put_text(start, TRACK_NAME, lane->name);
    }
    at = put_number(put_number(at, TRACK_UUID, lane->id), TRACK_PARENT_UUID, lane->process->id);
    write_packet(output, start, enclose(start, at, PACKET_TRACK_DESCRIPTOR), lane->process->id, 0);
}

static char *put_interned(char *start, unsigned field, uint32_t id, const char *text)
{
    char *at = put_text(put_number(start, INTERNED_IID, id), INTERNED_TEXT, text);
    return enclose(start, at, field);
}

/* A label's id serves for its name and for its category. */
static void intern(struct output *output, const struct process *process, struct label *label)
{
    char *start = xcalloc(FIELDS_BYTES + strlen(label->name) + strlen(label->category), 1);
    char *at = put_interned(start, INTERNED_CATEGORIES, label->id, label->category);
    at = put_interned(at, INTERNED_NAMES, label->id, label->name);
    write_packet(output, start, enclose(start, at, PACKET_INTERNED_DATA), process->id, NEEDS_STATE);
    label->spelling = xcalloc(FIELDS_BYTES, 1);
    at = put_number(label->spelling, EVENT_CATEGORY_IIDS, label->id);
    label->spelling_size = (size_t)(put_number(at, EVENT_NAME_IID, label->id) - label->spelling);
}

static char *put_flag(char *start, const char *name)
{
    char *at = put_number(put_text(start, ANNOTATION_NAME, name), ANNOTATION_BOOL, true);
    return enclose(start, at, EVENT_ANNOTATIONS);
}

static char *put_argument(char *start, const struct argument *argument)
{
    char *at = put_text(start, ANNOTATION_NAME, argument->name);
    return enclose(start, put_number(at, ANNOTATION_INTEGER, (uint64_t)argument->value),
                   EVENT_ANNOTATIONS);
}

/* Writes an event's packet, but for `more` bytes of the event's own fields, which must follow. */
static inline void write_event(struct output *output, const struct lane *lane, int64_t time_ns,
                               unsigned type, const char *fields, size_t size, size_t more)
{
    char event[16], head[FIELDS_BYTES];
    size_t event_size =
        (size_t)(put_number(put_number(event, EVENT_TYPE, type), EVENT_TRACK_UUID, lane->id) -
                 event);
    char *at = put_number(head, PACKET_TIMESTAMP, (uint64_t)time_ns);
    at = put_number(at, PACKET_SEQUENCE_ID, lane->process->id);
    if (type != TYPE_END)
        at = put_number(at, PACKET_SEQUENCE_FLAGS, NEEDS_STATE);
    at = mempcpy(put_length(at, PACKET_TRACK_EVENT, event_size + size + more), event, event_size);
    size_t head_size = (size_t)(at - head);
    at = output_room(output, 2 * (size_t)FIELDS_BYTES);
    at = mempcpy(put_length(at, TRACE_PACKET, head_size + size + more), head, head_size);
    output->at = mempcpy(at, fields, size);
}

static void write_begin(struct output *output, const struct lane *lane, const struct slice *slice)
{
    struct label *label = slice->label;
    if (!label->spelling)
        intern(output, lane->process, label);
    char fields[FIELDS_BYTES], *at = mempcpy(fields, label->spelling, label->spelling_size);
    if (slice->is_cut)
        at = put_flag(at, "cut");
    if (slice->is_clipped)
        at = put_flag(at, "clipped");
    if (slice->is_partial)
        at = put_flag(at, "partial");
    for (size_t i = 0; i < slice->argument_count; i++)
        at = put_argument(at, &slice->arguments[i]);
    if (slice->arriving_arrow)
        at = put_fixed(at, EVENT_TERMINATING_FLOW_IDS, slice->arriving_arrow);
    write_event(output, lane, slice->begin_ns,
                slice->end_ns == slice->begin_ns ? TYPE_INSTANT : TYPE_BEGIN, fields,
                (size_t)(at - fields), slice->arrows * FLOW_FIELD_BYTES);
    for (uint64_t i = 0; i < slice->arrows; i++)
        output->at = put_fixed(output_room(output, FLOW_FIELD_BYTES), EVENT_FLOW_IDS,
                               slice->first_arrow + i);
}

static void write_end(struct output *output, const struct lane *lane, int64_t end_ns)
{
    write_event(output, lane, end_ns, TYPE_END, "", 0, 0);
}

static void write_value(struct output *output, const struct lane *lane, bool is_first,
                        int64_t time_ns, double value)
{
    if (is_first) {
        char *start = xcalloc(FIELDS_BYTES + strlen(lane->name), 1);
        char *at = put_length(put_text(start, TRACK_NAME, lane->name), TRACK_COUNTER, 0);
        at = put_number(put_number(at, TRACK_UUID, lane->id), TRACK_PARENT_UUID, lane->process->id);
        write_packet(output, start, enclose(start, at, PACKET_TRACK_DESCRIPTOR), lane->process->id,
                     0);
    }
    uint64_t bits;
    char field[FLOW_FIELD_BYTES];
    memcpy(&bits, &value, sizeof bits);
    write_event(output, lane, time_ns, TYPE_COUNTER, field,
                (size_t)(put_fixed(field, EVENT_DOUBLE_COUNTER_VALUE, bits) - field), 0);
}

static int write_trace(const struct export_request *request, struct output *output, char **contents,
                       struct error *error)
{
    static const struct timeline_writer writer = {
        write_start, write_process, write_lane, write_begin, write_end, NULL, write_value};
    return timeline_export(request, &writer, output, contents, error);
}

const struct export_format perfetto_format = {"perfetto", true, timeline_check, write_trace,
                                              TIMELINE_ADVICE};
