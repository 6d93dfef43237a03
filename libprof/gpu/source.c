/* GPU work as a source. */
#include "core/pruned.h"
#include "core/rules.h"
#include "gpu/cuda/clients.h"
#include "gpu/records.h"
#include "gpu/rocm/enlist.h"

static void note_taken_variables(struct journal_header *header)
{
    process_note_if_taken(ENV_CUDA_INJECTION, CUDA_MODULE);
    /* Only at the start: ocl-icd cuts the list short as it reads it. */
    if (header->identity.is_first)
        process_note_if_taken(ENV_OPENCL_LAYERS, OPENCL_MODULE);
}

static const struct record_rules records[] = {
    {RECORD_GPU_DEVICE,
     {{RULE_SAME, SPAN(journal_gpu_device, index, allotted)},
      {RULE_SAME, SPAN(journal_gpu_device, backend, model)},
      {RULE_ADD, SPAN(journal_gpu_device, busy_ns, kernel_ns)}}},
    {RECORD_GPU_NAME,
     {{RULE_SAME, FIELD(journal_gpu_name, kind)},
      {RULE_SAME, REST(journal_gpu_name)},
      {RULE_ADD_WHOLE, FIELD(journal_gpu_name, durations)}}},
    {RECORD_GPU_TOTALS,
     {{RULE_REFERS, SPAN(journal_gpu_totals, name, frame)},
      {RULE_SAME, FIELD(journal_gpu_totals, stream)},
      {RULE_ADD, SPAN(journal_gpu_totals, count, ns)},
      {RULE_LEAST, FIELD(journal_gpu_totals, shortest_ns)},
      {RULE_MOST, FIELD(journal_gpu_totals, longest_ns)},
      {RULE_ADD_REAL, FIELD(journal_gpu_totals, squares)},
      {RULE_ADD, FIELD(journal_gpu_totals, bytes)},
      {RULE_LEAST, FIELD(journal_gpu_totals, least_bytes)},
      {RULE_MOST, FIELD(journal_gpu_totals, most_bytes)}},
     .refers_to_items = true},
    {0},
};

static void reconcile(unsigned type, void *sum, void *more)
{
    struct journal_gpu_totals *a = sum, *b = more;
    if (type == RECORD_GPU_TOTALS)
        a->squares += squares_between(a->count, a->ns, b->count, b->ns);
}

static bool prune(struct journal_record *record, const struct pruned *pruned)
{
    struct journal_gpu_totals *totals = (void *)record;
    if (record->type == RECORD_GPU_TOTALS)
        totals->region = pruned_region(pruned->copy, totals->region);
    return pruned->keeps_device_work || record->type == RECORD_GPU_NAME;
}

const struct source_hooks gpu_hooks = {
    .features = FEATURE_GPU,
    .bindings = {&rocm_binding, &cupti_binding},
    .journal_created = note_taken_variables,
    .records = records,
    .reconcile = reconcile,
    .prune = prune,
};
