/* The JSON report's parts on sampled call paths. */
#ifndef SOURCES_SAMPLES_VIEWS_JSON_H
#define SOURCES_SAMPLES_VIEWS_JSON_H

#include "view/json_stream.h"
#include "view/json_values.h"

/* Puts "functions" and "sampling". */
void json_stream_samples(struct json_stream *stream, const struct analysis *a, size_t most);

/* Puts "cycles" and "instructions" of one of the tree's rows. */
void json_put_counters(json_t *object, const struct profile *step, int64_t node);

#endif
