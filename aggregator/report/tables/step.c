/* The views of a step as a whole. */
#include "analysis/efficiency.h"
#include "analysis/time_split.h"
#include "report/tables/tables.h"
#include "view/time_split.h"

static void launch_columns(struct listing *out, const void *item)
{
    const struct analysis *a = item;
    SHOW_TEXT(out, "id", a->launch->step_id, .only = IN_JSON);
    SHOW_TEXT(out, "job_id", a->launch->job_id);
    SHOW_TEXT(out, "job_name", a->launch->job_name);
    SHOW_TEXT(out, "user", a->launch->user);
    SHOW_TEXT(out, "account", a->launch->account);
    SHOW_TEXT(out, "command", a->launch->command);
    SHOW_TEXT(out, "features", a->launch->features, .only = IN_TABLE);
    SHOW_TEXT(out, "mpi_library", a->digest->mpi_library);
    SHOW_COUNT(out, "ranks", a->launch->ranks);
    SHOW_COUNT(out, "nodes", a->digest->nodes);
    SHOW_FLAG(out, "complete", a->digest->complete);
    SHOW_RANKS(out, "missing_ranks", &out->sheet->ranks->gaps.missing);
}

static void efficiency_columns(struct listing *out, const void *item)
{
    const struct efficiency *e = item;
    SHOW_WITHIN(SHOW_SHARE, out, "efficiency", "parallel", e->parallel);
    SHOW_WITHIN(SHOW_SHARE, out, "efficiency", "load_balance", e->load_balance);
    SHOW_WITHIN(SHOW_SHARE, out, "efficiency", "communication", e->communication);
    SHOW_SHARE(out, "mpi_share", e->mpi_share);
    SHOW_SECONDS(out, "window_s", e->window_s);
    SHOW_SECONDS(out, "mean_compute_s", e->mean_compute_s);
    SHOW_SECONDS(out, "max_compute_s", e->max_compute_s);
    SHOW_NUMBER(out, "slowest_rank", e->slowest_rank);
    SHOW_TEXT(out, "slowest_node", e->slowest_node);
}

static const struct efficiency *inside(const struct selection *selection)
{
    static const struct efficiency unknown = {.load_balance = NAN,
                                              .communication = NAN,
                                              .parallel = NAN,
                                              .mpi_share = NAN,
                                              .slowest_rank = NOT_KNOWN};
    return selection->regions ? &selection->efficiency : &unknown;
}

static void selection_columns(struct listing *out, const void *item)
{
    const struct selection *s = item;
    SHOW_COUNT(out, "selected_ranks", s->ranks ? s->rank_count : NOT_KNOWN);
    SHOW_WITHIN(SHOW_SHARE, out, "region_efficiency", "parallel", inside(s)->parallel);
    SHOW_WITHIN(SHOW_SHARE, out, "region_efficiency", "load_balance", inside(s)->load_balance);
    SHOW_WITHIN(SHOW_SHARE, out, "region_efficiency", "communication", inside(s)->communication);
    SHOW_WITHIN(SHOW_SHARE, out, "region_efficiency", "mpi_share", inside(s)->mpi_share);
    SHOW_WITHIN(SHOW_NUMBER, out, "region_efficiency", "slowest_rank", inside(s)->slowest_rank);
}

static void step_columns(struct listing *out, const void *item)
{
    const struct digest_row *all = item;
    launch_columns(out, out->a);
    SHOW_SECONDS(out, "start_unix_s", all->start_unix_s);
    SHOW_SECONDS(out, "elapsed_s", all->elapsed_s);
    SHOW_SECONDS(out, "paused_s", all->paused_s);
    SHOW_WITHIN(SHOW_SECONDS, out, "startup", "init_s", all->init_s);
    SHOW_WITHIN(SHOW_SECONDS, out, "startup", "pmix_s", all->init_pmix_s);
    SHOW_ALL(out, efficiency_columns, &all->efficiency);
    SHOW_SECONDS(out, "cpu_s", all->cpu_s);
    SHOW_BYTES(out, "peak_memory_bytes", all->peak_memory_bytes);
    SHOW_NUMBER(out, "peak_memory_rank", all->peak_memory_rank);
    SHOW_BYTES(out, "read_bytes", all->read_bytes);
    SHOW_BYTES(out, "written_bytes", all->written_bytes);
    SOURCES_CALL(views, inner_step_columns, out, all);
    SHOW_ALL(out, selection_columns, &out->a->step->selection);
    SHOW_FLAG(out, "healthy", all->healthy);
    SHOW_TEXT(out, "verdict", all->verdict);
    SHOW_WITHIN(SHOW_SHARE, out, "efficiency", "serialisation", all->efficiency.serialisation);
    SHOW_WITHIN(SHOW_SHARE, out, "efficiency", "transfer", all->efficiency.transfer);
}

static void add_step(struct listing *out)
{
    view_add(out, out->a->digest);
}

const struct view steps_view = {"steps", step_columns, .rows = add_step, .only = IN_TABLE,
                                .needs = NEEDS_RANK_ANALYSIS};

static const struct spread *part_stat(const struct split_stats *split, enum split_part part)
{
    return isnan(split->parts[part].sum) ? NULL : &split->parts[part];
}

json_t *json_of_split_stats(const struct split_stats *split)
{
    json_t *object = json_object();
    for (enum split_part part = 0; part < SPLIT_PARTS; part++)
        json_put(object, part_words(part).seconds_key,
                 part_stat(split, part) ? json_of_stat(&split->parts[part]) : json_null());
    return object;
}

static void part_columns(struct listing *out, const void *item)
{
    const enum split_part *part = item;
    const struct split_stats *split = VIEW_PART(out, &out->a->digest->split);
    SHOW_TEXT(out, "part", part_words(*part).key);
    SHOW_TEXT(out, "name", part_words(*part).name);
    SHOW_SHARE(out, "share", share_of(split->parts[*part].sum, split->life.sum));
    SHOW_STAT(out, "time_s", part_stat(split, *part), .title = "");
}

/* A table has every part. Text has those that can be seen, from the largest down. */
static void add_parts(struct listing *out)
{
    const double least_share = 0.0005;
    struct time_split mean = split_of_step(&out->a->digest->split);
    enum split_part parts[SPLIT_PARTS];
    size_t count = parts_by_time(&mean, parts);
    for (enum split_part part = 0; out->format == IN_TABLE && part < SPLIT_PARTS; part++)
        view_add(out, &part);
    for (size_t i = 0; out->format == IN_TEXT && i < count; i++)
        if (out->a->digest->split.parts[parts[i]].max >= least_share * split_total_s(&mean))
            view_add(out, &parts[i]);
}

static struct table *digest_of(const struct profile *step)
{
    return (struct table *)&step->digest.overview;
}

const struct view time_split_view = {
    "time_split",
    part_columns,
    digest_of,
    add_parts,
    .only = IN_TABLE,
    .title = "Time split (time per rank)",
    .text = "name share:10 time_min_s:10 time_mean_s:10 time_max_s:10 time_max_rank:10",
};

static void finding_columns(struct listing *out, const void *item)
{
    const struct finding_row *finding = item;
    SHOW_TEXT(out, "rule", finding->rule);
    SHOW_SECONDS(out, "stake_s", finding->stake_s);
    SHOW_SHARE(out, "share", finding->share);
    SHOW_TEXT(out, "title", finding->title, .is_long = true);
    SHOW_TEXT(out, "evidence", finding->evidence, .is_long = true);
    SHOW_TEXT(out, "next_step", finding->next_step, .is_long = true);
    SHOW_FLAG(out, "is_risk", finding->is_risk);
}

/* A whole report has them all, as they are its answer. */
static void add_findings(struct listing *out)
{
    if (out->format != IN_TABLE)
        out->top = MOST_FINDINGS;
    FOR_EACH_ROW (const struct finding_row, finding, &out->a->step->digest.findings)
        view_add_top(out, finding);
}

static struct table *findings_of(const struct profile *step)
{
    return (struct table *)&step->digest.findings;
}

const struct view findings_view = {"findings", finding_columns, findings_of, add_findings,
                                   .only = IN_TABLE | IN_PAGE};

static void ending_columns(struct listing *out, const void *item)
{
    const struct ending *ending = item;
    SHOW_RANKS(out, "ranks", &ending->ranks);
    SHOW_TEXT(out, "how", ending->how);
    SHOW_PATH(out, "inside", ending->inside);
    SHOW_SECONDS(out, "inside_s", ending->inside == NOT_KNOWN ? NAN : ending->inside_s);
}

static void add_endings(struct listing *out)
{
    const struct gaps *gaps = &out->sheet->ranks->gaps;
    for (size_t i = 0; i < gaps->ending_count; i++)
        view_add(out, &gaps->endings[i]);
}

const struct view endings_view = {"endings",
                                  ending_columns,
                                  .rows = add_endings,
                                  .only = IN_TABLE,
                                  .needs = NEEDS_RANK_ANALYSIS,
                                  .alias = "ended"};

static void warning_columns(struct listing *out, const void *item)
{
    const struct sentence_row *warning = item;
    SHOW_TEXT(out, "text", warning->text);
    SHOW_TEXT(out, "code", warning->code);
}

static void add_warnings(struct listing *out)
{
    FOR_EACH_ROW (const struct sentence_row, warning, &out->sheet->ranks->gaps.warnings)
        view_add(out, warning);
}

const struct view warnings_view = {"warnings", warning_columns, .rows = add_warnings,
                                   .only = IN_TABLE, .needs = NEEDS_RANK_ANALYSIS};

static void metadata_columns(struct listing *out, const void *item)
{
    const struct metadata_row *entry = item;
    SHOW_TEXT(out, "key", entry->key);
    SHOW_TEXT(out, "value", entry->value, .is_long = true);
}

CORE_TABLE(metadata)

const struct view metadata_view = {"metadata", metadata_columns, metadata_of,
                                   .only = IN_TABLE | IN_PAGE};

static void setting_columns(struct listing *out, const void *item)
{
    const struct setting_row *setting = item;
    SHOW_TEXT(out, "key", setting->key);
    SHOW_TEXT(out, "value", setting->value, .is_long = true);
    SHOW_TEXT(out, "source", setting->source, .title = "from");
}

CORE_TABLE(settings)

const struct view settings_view = {"settings", setting_columns, settings_of,
                                   .only = IN_TABLE | IN_PAGE};
