/* The JSON report's parts on sampled call paths. */
#ifndef REPORT_JSON_SAMPLES_H
#define REPORT_JSON_SAMPLES_H

#include "report/json_stream.h"
#include "report/json_values.h"

/* Puts "functions" and "sampling". */
void json_stream_samples(struct json_stream *stream, const struct analysis *a, size_t most);

/* Puts "cycles" and "instructions" of one of the tree's rows. */
void json_put_counters(json_t *object, const struct profile *step, int64_t node);

#endif
