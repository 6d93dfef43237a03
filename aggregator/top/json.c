#include "top/print.h"

#include "view/json_stream.h"
#include "view/json_values.h"
#include "view/time_split.h"

#include <math.h>

static json_t *seconds_of(int64_t milliseconds)
{
    return json_of_real(milliseconds < 0 ? NAN : (double)milliseconds / 1e3);
}

static json_t *text_or_null(const char *text)
{
    return *text ? json_of_text(text) : json_null();
}

static void put_activity(json_t *object, const struct activity *activity)
{
    json_put(object, "compute_share", json_of_real(activity->outside));
    json_put(object, "mpi_share", json_of_real(activity->mpi));
    json_put(object, "gpu_share", json_of_real(activity->gpu));
    json_put(object, "cpu_cores", json_of_real(activity->cores));
    json_put(object, "recent_split", json_of_split(&activity->recent));
    json_put(object, "time_split", json_of_split(&activity->so_far));
}

static void put_place(json_t *object, const struct glanced_rank *rank)
{
    const struct waiter *waiter = &rank->waiter;
    json_put(object, "inside", text_or_null(waiter->place));
    json_put(object, "inside_s", seconds_of(*waiter->place ? waiter->inside_ms : NOT_KNOWN));
    json_put(object, "file", waiter_is_in_file(waiter) ? json_of_text(waiter->file) : json_null());
    json_put(object, "regions", text_or_null(rank->path));
    json_put(object, "ended", text_or_null(waiter->ended));
}

static json_t *rank_json(const struct glanced_rank *rank, const struct activity *activity)
{
    json_t *object = json_object();
    json_put(object, "rank", json_of_count(rank->waiter.rank));
    json_put(object, "node", json_of_text(rank->node));
    json_put(object, "recent_s", seconds_of(rank->recent_ms));
    put_activity(object, activity);
    json_put(object, "resident_bytes", json_of_count(rank->resident_bytes));
    put_place(object, rank);
    json_put(object, "peer", json_of_count(rank->waiter.peer));
    json_put(object, "tag", json_of_count(rank->waiter.tag));
    return object;
}

static json_t *group_json(const struct rank_group *group)
{
    json_t *object = json_pack("{s:o}", "ranks", json_of_ranks(&group->ranks));
    put_activity(object, &group->activity);
    json_put(object, "most_resident_bytes", json_of_count(group->most_resident_bytes));
    put_place(object, group->example);
    return object;
}

static void stream_step(struct json_stream *stream, const struct live_step *step)
{
    json_stream_open(stream, NULL, '{');
    json_stream_put(stream, "id", text_or_null(step->step->step));
    json_stream_put(stream, "command", json_of_text(step->step->command));
    json_stream_put(stream, "ranks", json_of_count(step->step->ranks));
    json_stream_put(stream, "nodes", json_of_count((int64_t)step->node_count));
    json_stream_put(stream, "elapsed_s", json_of_real(step->elapsed_s));
    json_stream_put(stream, "hang", json_of_hang(&step->hang));
    json_stream_open(stream, "groups", '[');
    for (size_t i = 0; i < step->group_count; i++)
        json_stream_put(stream, NULL, group_json(&step->groups[i]));
    json_stream_close(stream, ']');
    json_stream_open(stream, "per_rank", '[');
    for (size_t i = 0; i < step->rank_count; i++)
        json_stream_put(stream, NULL, rank_json(&step->ranks[i], &step->activities[i]));
    json_stream_close(stream, ']');
    json_stream_close(stream, '}');
}

void top_print_json(FILE *out, const struct top_screen *screen)
{
    struct json_stream stream = {.out = out};
    json_stream_open(&stream, NULL, '{');
    json_stream_put(&stream, "schema", json_integer(1));
    json_stream_put(&stream, "silent_nodes", json_of_count((int64_t)screen->silent_nodes));
    json_stream_open(&stream, "steps", '[');
    for (size_t i = 0; i < screen->steps->count; i++)
        stream_step(&stream, &screen->steps->all[i]);
    json_stream_close(&stream, ']');
    json_stream_close(&stream, '}');
    fputc('\n', out);
}
