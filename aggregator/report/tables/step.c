/* The CSV tables about a step as a whole. */
#include "sources/gpu/digest.h"
#include "view/sheet.h"

#include <math.h>

#define LAUNCH_COLUMNS \
    "job_id,job_name,user,account,command,features,mpi_library,ranks,nodes,complete,missing_ranks"

static void write_launch(struct sheet *sheet)
{
    const struct launch_row *launch = sheet->a->launch;
    const struct digest_row *all = sheet->a->digest;
    const char *const texts[] = {launch->job_id,  launch->job_name, launch->user,
                                 launch->account, launch->command,  launch->features,
                                 all->mpi_library};
    for (size_t i = 0; i < LENGTH_OF(texts); i++)
        csv_text(&sheet->csv, texts[i]);
    csv_count(&sheet->csv, launch->ranks);
    csv_count(&sheet->csv, all->nodes);
    csv_count(&sheet->csv, all->complete != 0);
    sheet_ranks(sheet, &sheet->ranks->gaps.missing);
}

#define EFFICIENCY_COLUMNS                                                            \
    "efficiency_parallel,efficiency_load_balance,efficiency_communication,mpi_share," \
    "window_s,mean_compute_s,max_compute_s,slowest_rank,slowest_node"

static void write_efficiency(struct csv *csv, const struct efficiency *e)
{
    const double reals[] = {e->parallel, e->load_balance,   e->communication, e->mpi_share,
                            e->window_s, e->mean_compute_s, e->max_compute_s};
    for (size_t i = 0; i < LENGTH_OF(reals); i++)
        csv_real(csv, reals[i]);
    csv_count(csv, e->slowest_rank);
    csv_text(csv, e->slowest_node);
}

#define RESOURCE_COLUMNS "cpu_s,peak_memory_bytes,peak_memory_rank,read_bytes,written_bytes"

static void write_resources(struct csv *csv, const struct digest_row *all)
{
    csv_real(csv, all->cpu_s);
    csv_count(csv, all->peak_memory_bytes);
    csv_count(csv, all->peak_memory_rank);
    csv_count(csv, all->read_bytes);
    csv_count(csv, all->written_bytes);
}

#define GPU_COLUMNS                                                                      \
    "gpu_efficiency_parallel,gpu_efficiency_load_balance,gpu_efficiency_communication,"  \
    "gpu_efficiency_orchestration,gpu_efficiency_offload,gpu_busy_share,gpu_wait_share," \
    "gpu_used_devices,gpu_idle_devices"

static void write_gpu_efficiency(struct csv *csv, const struct gpu_digest *all)
{
    const struct gpu_efficiency *e = &all->efficiency;
    const double shares[] = {e->parallel, e->load_balance, e->communication, e->orchestration,
                             e->offload,  e->busy_share,   e->wait_share};
    for (size_t i = 0; i < LENGTH_OF(shares); i++)
        csv_real(csv, shares[i]);
    csv_count(csv, all->used > 0 ? all->used : NOT_KNOWN);
    csv_count(csv, all->used > 0 ? all->idle_allotted : NOT_KNOWN);
}

#define SELECTION_COLUMNS                                                       \
    "selected_ranks,region_efficiency_parallel,region_efficiency_load_balance," \
    "region_efficiency_communication,region_efficiency_mpi_share,region_efficiency_slowest_rank"

static void write_selection(struct csv *csv, const struct selection *selection)
{
    const struct efficiency *e = &selection->efficiency;
    const double shares[] = {e->parallel, e->load_balance, e->communication, e->mpi_share};
    csv_count(csv, selection->ranks ? selection->rank_count : NOT_KNOWN);
    for (size_t i = 0; i < LENGTH_OF(shares); i++)
        csv_real(csv, selection->regions ? shares[i] : NAN);
    csv_count(csv, selection->regions ? e->slowest_rank : NOT_KNOWN);
}

static void write_steps(struct sheet *sheet)
{
    const struct digest_row *all = sheet->a->digest;
    struct csv *csv = sheet_start_row(sheet);
    write_launch(sheet);
    const double times[] = {all->start_unix_s, all->elapsed_s, all->paused_s, all->init_s,
                            all->init_pmix_s};
    for (size_t i = 0; i < LENGTH_OF(times); i++)
        csv_real(csv, times[i]);
    write_efficiency(csv, &all->efficiency);
    write_resources(csv, all);
    write_gpu_efficiency(csv, gpu_digest(sheet->a->step));
    write_selection(csv, &sheet->a->step->selection);
    csv_count(csv, all->healthy != 0);
    csv_text(csv, all->verdict);
    csv_end_row(csv);
}

const struct csv_table csv_steps = {
    "steps",
    LAUNCH_COLUMNS
    ",start_unix_s,elapsed_s,paused_s,startup_init_s,startup_pmix_s," EFFICIENCY_COLUMNS
    "," RESOURCE_COLUMNS "," GPU_COLUMNS "," SELECTION_COLUMNS ",healthy,verdict",
    write_steps,
    .needs = NEEDS_RANK_ANALYSIS,
};

static void write_findings(struct sheet *sheet)
{
    const struct table *findings = &sheet->a->step->digest.findings;
    for (size_t i = 0; i < findings->count && i < sheet->top; i++) {
        const struct finding_row *finding = table_row(findings, i);
        struct csv *csv = sheet_start_row(sheet);
        csv_text(csv, finding->rule);
        csv_real(csv, finding->stake_s);
        csv_real(csv, finding->share);
        csv_text(csv, finding->title);
        csv_text(csv, finding->evidence);
        csv_text(csv, finding->next_step);
        csv_end_row(csv);
    }
}

const struct csv_table csv_findings = {"findings", "rule,stake_s,share,title,evidence,next_step",
                                       write_findings};

static void write_endings(struct sheet *sheet)
{
    const struct gaps *gaps = &sheet->ranks->gaps;
    for (size_t i = 0; i < gaps->ending_count; i++) {
        const struct ending *ending = &gaps->endings[i];
        struct csv *csv = sheet_start_row(sheet);
        sheet_ranks(sheet, &ending->ranks);
        csv_text(csv, ending->how);
        sheet_path(sheet, ending->inside);
        csv_real(csv, ending->inside == NOT_KNOWN ? NAN : ending->inside_s);
        csv_end_row(csv);
    }
}

const struct csv_table csv_endings = {"endings", "ranks,how,inside,inside_s", write_endings,
                                      .needs = NEEDS_RANK_ANALYSIS, .json_name = "ended"};

static void write_warnings(struct sheet *sheet)
{
    const struct names *warnings = &sheet->ranks->gaps.warnings;
    for (size_t i = 0; i < warnings->count; i++) {
        csv_text(sheet_start_row(sheet), warnings->items[i]);
        csv_end_row(&sheet->csv);
    }
}

const struct csv_table csv_warnings = {"warnings", "text", write_warnings,
                                       .needs = NEEDS_RANK_ANALYSIS};

static void write_metadata(struct sheet *sheet)
{
    FOR_EACH_ROW (const struct metadata_row, entry, &sheet->a->step->metadata) {
        struct csv *csv = sheet_start_row(sheet);
        csv_text(csv, entry->key);
        csv_text(csv, entry->value);
        csv_end_row(csv);
    }
}

const struct csv_table csv_metadata = {"metadata", "key,value", write_metadata};

static void write_settings(struct sheet *sheet)
{
    FOR_EACH_ROW (const struct setting_row, setting, &sheet->a->step->settings) {
        struct csv *csv = sheet_start_row(sheet);
        csv_text(csv, setting->key);
        csv_text(csv, setting->value);
        csv_text(csv, setting->source);
        csv_end_row(csv);
    }
}

const struct csv_table csv_settings = {"settings", "key,value,source", write_settings};
