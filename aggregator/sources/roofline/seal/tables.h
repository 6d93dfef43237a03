/* A rank's tables for rooflines: what its code did, and what its regions declared. */
#ifndef SOURCES_ROOFLINE_SEAL_TABLES_H
#define SOURCES_ROOFLINE_SEAL_TABLES_H

#include "seal/journal/tables.h"
#include "symbols/resolver.h"
#include "util/cpu_list.h"

/* What is found in one journal before any rank is built, since it needs names and roofs. */
struct counted_process {
    bool is_read;
    struct table work; /* code_work */
    struct cpu_mask cpus;
    double threads; /* on average; for where nothing was counted */
    double busy_s;  /* the time that they took over it */
    int64_t start_ns, end_ns;
};

/* Tells the resolver of the addresses that it will need. */
void counted_process_read(struct counted_process *process, const struct journal_copy *journal,
                          struct resolver *resolver);
void counted_process_destroy(struct counted_process *process);

/* A loop's threads count `cores_per_thread` each. */
void work_add_process(const struct counted_process *counted, const struct sealed_process *process,
                      double cores_per_thread);

void work_add_warnings(const struct journal_copy *journal, int64_t rank, struct profile *profile);

void declared_add_process(const struct sealed_process *process);

/* Once the rank's tree is finished. */
void declared_finish_rank(struct profile *profile);

#endif
