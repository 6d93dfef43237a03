/* Rank files whose traces contradict themselves and each other: matched, followed along their
 * chains, reported and exported. The input is a `struct choice`, and then any `struct change`s. */
#include "../unit/waits/simulated.h"
#include "export/format.h"
#include "fuzz.h"
#include "report/report.h"

#include <jansson.h>

#define FOLDER "profile"

struct choice {
    uint8_t ranks, script, steps, ranks_of_a_node;
};

struct change {
    uint8_t rank, target, row, field, way, amount;
};

struct field {
    size_t at, size;
};

#define FIELD(type, name)                                           \
    {                                                               \
        offsetof(struct type, name), sizeof((struct type *)0)->name \
    }

static const struct field exchange_fields[] = {FIELD(exchange, kind),
                                               FIELD(exchange, class),
                                               FIELD(exchange, flags),
                                               FIELD(exchange, communicator),
                                               FIELD(exchange, peer),
                                               FIELD(exchange, tag),
                                               FIELD(exchange, number),
                                               FIELD(exchange, bytes),
                                               FIELD(exchange, received),
                                               FIELD(exchange, posted.begin_ns),
                                               FIELD(exchange, posted.end_ns),
                                               FIELD(exchange, posted.node),
                                               FIELD(exchange, posted.tid),
                                               FIELD(exchange, completed.begin_ns),
                                               FIELD(exchange, completed.end_ns),
                                               FIELD(exchange, completed.node),
                                               FIELD(exchange, completed.site),
                                               FIELD(exchange, completed.tid),
                                               FIELD(exchange, spun_from_ns),
                                               FIELD(exchange, polled_ns),
                                               FIELD(exchange, polled_from_ns)},
                          event_fields[] = {FIELD(trace_event, begin_unix_ns),
                                            FIELD(trace_event, duration_ns),
                                            FIELD(trace_event, node)},
                          communicator_fields[] = {FIELD(traced_communicator, id),
                                                   FIELD(traced_communicator, size),
                                                   FIELD(traced_communicator, rank),
                                                   FIELD(traced_communicator, remote_size),
                                                   FIELD(traced_communicator, remote_leader)};

/* Values stay small enough for the simulation to add its clocks' shifts. */
static void change_row(struct table *table, const struct field *fields, size_t count,
                       struct change change)
{
    static const int64_t extremes[] = {0, 1, -1, 2, INT32_MAX, UINT32_MAX, MOST_EXCHANGE_TIME};
    if (!table->count)
        return;
    struct field field = fields[change.field % count];
    char *bytes = (char *)table_row(table, change.row % table->count) + field.at;
    int64_t value = 0, step = (int64_t)(int8_t)change.amount;
    memcpy(&value, bytes, field.size);
    int way = change.way % 5;
    value = way == 0   ? extremes[change.amount % LENGTH_OF(extremes)]
            : way == 1 ? value ^ INT64_C(1) << change.amount % 40
                       : value + step * (way == 2   ? 1
                                         : way == 3 ? US
                                                    : 100 * MS);
    value = value < -1 ? -1 : value > MOST_EXCHANGE_TIME ? MOST_EXCHANGE_TIME : value;
    memcpy(bytes, &value, field.size);
}

static void apply(struct simulation *sim, struct change change)
{
    struct sim_rank *own = &sim->ranks[change.rank % sim->size];
    if (change.target < 180)
        change_row(&own->sides, exchange_fields, LENGTH_OF(exchange_fields), change);
    else if (change.target < 220)
        change_row(&own->events, event_fields, LENGTH_OF(event_fields), change);
    else if (change.target < 245)
        change_row(&own->tables.communicators, communicator_fields, LENGTH_OF(communicator_fields),
                   change);
    else if (change.target < 250)
        own->full_ns = own->now_ns - 10 * US * change.amount;
    else
        own->is_missing = own != sim->ranks;
}

static char *write_ranks(const uint8_t *data, size_t size)
{
    struct choice choice;
    memcpy(&choice, data, sizeof choice);
    struct simulation *sim = sim_create(3 + choice.ranks % 3);
    sim_random_script(sim, choice.script, 1 + choice.steps % 24);
    for (int rank = 0; rank < sim->size; rank++) {
        struct sim_rank *own = &sim->ranks[rank];
        own->node = rank / (1 + choice.ranks_of_a_node % sim->size);
        own->shift_ns = 1500 * MS * own->node;
        sim_finish_rank(sim, rank);
    }
    struct change change;
    for (size_t at = sizeof choice; at + sizeof change <= size; at += sizeof change) {
        memcpy(&change, data + at, sizeof change);
        apply(sim, change);
    }
    char *step_folder = sim_write(sim, FOLDER);
    sim_destroy(sim);
    return step_folder;
}

static void check_report(struct job *job)
{
    struct buffer json;
    struct error error;
    require(report_json(buffer_open(&json), job, &(struct report_options){0}, &error) == 0);
    json_t *parsed = json_loads(buffer_close(&json), JSON_REJECT_DUPLICATES, NULL);
    require(json_array_size(json_object_get(parsed, "steps")) == 1);
    json_decref(parsed);
    free(json.text);
}

/* It may refuse a trace, but what it writes must be whole. */
static void check_export(const struct export_input *input)
{
    struct export_request request = {input, .ranks = "all", .to_ns = INT64_MAX};
    if (export_write(&chrome_format, &request, FOLDER "/trace.json", false, &(struct error){{0}}) <
        0)
        return;
    json_t *parsed = json_load_file(FOLDER "/trace.json", 0, NULL);
    require(parsed);
    json_decref(parsed);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    fuzz_enter_scratch();
    setenv("TMPDIR", ".", 1);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < sizeof(struct choice))
        return 0;
    char *step_folder = write_ranks(data, size);
    struct export_input input;
    require(export_input_open(&input, FOLDER, &(struct error){{0}}) == 0);
    check_report(&input.gather.job);
    check_export(&input);
    export_input_destroy(&input);
    folder_remove(step_folder);
    folder_remove(FOLDER);
    require(!is_folder(FOLDER));
    free(step_folder);
    return 0;
}
