#include "caliper/outputs.h"

#include "caliper/reports.h"
#include "export/cali.h"
#include "export/format.h"
#include "journal/environment.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *metadata_value(const struct profile *step, const char *key)
{
    FOR_EACH_ROW (const struct metadata_row, row, &step->metadata)
        if (strcmp(row->key, key) == 0)
            return row->value;
    return NULL;
}

/* As in Caliper, %NAME% stands for a value of the metadata. */
static char *expand(const struct flush *flush, const struct profile *step, const char *pattern)
{
    struct buffer path;
    FILE *out = buffer_open(&path);
    for (const char *at = pattern; *at; at++) {
        const char *end = *at == '%' ? strchr(at + 1, '%') : NULL;
        char *key = end ? xstrndup(at + 1, (size_t)(end - at - 1)) : NULL;
        const char *value = key ? metadata_value(step, key) : NULL;
        bool is_rank = key && strcmp(key, "mpi.rank") == 0;
        if (is_rank)
            fprintf(out, "%" PRId64, flush->rank == NOT_KNOWN ? 0 : flush->rank);
        else if (value)
            fputs(value, out);
        else
            fputc(*at, out);
        at = is_rank || value ? end : at;
        free(key);
    }
    return buffer_close(&path);
}

/* Returns -1 for a file. */
static int stream_named(const char *name)
{
    return strcmp(name, "stdout") == 0   ? STDOUT_FILENO
           : strcmp(name, "stderr") == 0 ? STDERR_FILENO
                                         : -1;
}

static int make_folder_of(const char *path, struct error *error)
{
    const char *slash = strrchr(path, '/');
    char *folder = slash && slash > path ? xstrndup(path, (size_t)(slash - path)) : NULL;
    int result = folder ? folder_create(folder, error) : 0;
    free(folder);
    return result;
}

/* In one write, so that the reports of several ranks do not mix. */
static int write_report(const struct flush *flush, const struct profile *step, const char *path,
                        struct error *error)
{
    struct buffer report;
    reports_print(buffer_open(&report), flush, step);
    buffer_close(&report);
    int mode = flush_flag(flush, "output.append", true) ? O_APPEND : O_TRUNC;
    int fd = stream_named(path) >= 0 ? dup(stream_named(path))
                                     : open(path, O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666);
    int cause = fd < 0 || file_write_all(fd, report.text, report.size) < 0 ? errno : 0;
    if (fd >= 0 && close(fd) < 0 && !cause)
        cause = errno;
    free(report.text);
    return cause ? fail(error, "%s: %s", path, strerror(cause)) : 0;
}

static int write_export(const struct flush *flush, const struct export_format *format,
                        const struct export_input *input, const char *path, struct error *error)
{
    if (stream_named(path) == STDERR_FILENO)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    const struct export_request request = {input, .ranks = "all", .to_ns = INT64_MAX,
                                           .wants_file_metrics = flush_shows(flush, FEATURE_IO)};
    return export_write(format, &request, stream_named(path) >= 0 ? "-" : path, false, error);
}

/* Returns NULL for a config that prints a report. */
static const struct export_format *format_of(const struct flush *flush, const char *config)
{
    bool names_json = text_ends_with(flush_text(flush, "output", ""), ".json");
    if (strcmp(config, "event-trace") == 0)
        return names_json ? &chrome_format : &perfetto_format;
    if (!text_ends_with(config, "-profile"))
        return NULL;
    const char *format = flush_text(flush, "output.format", names_json ? "json-split" : "cali");
    return strcmp(format, "cali") == 0 ? &cali_format : &hatchet_format;
}

static char *path_of(const struct flush *flush, const char *config,
                     const struct export_format *format, const struct profile *step)
{
    const char *stem = format == &perfetto_format         ? "event_trace"
                       : text_starts_with(config, "cuda") ? "cuda_profile"
                       : text_starts_with(config, "rocm") ? "rocm_profile"
                                                          : "region_profile";
    const char *ending = format == &perfetto_format ? "pftrace"
                         : format == &cali_format   ? "cali"
                                                    : "json";
    char *usual = xformat("%s%s.%s", stem, flush->rank == NOT_KNOWN ? "" : "-%mpi.rank%", ending);
    const char *name = flush_text(flush, "output", format ? usual : "stderr");
    const char *folder =
        stream_named(name) < 0 && *name != '/' ? flush_text(flush, "outdir", "") : "";
    char *pattern = xformat("%s%s%s", folder, *folder ? "/" : "", name);
    char *path = expand(flush, step, pattern);
    free(pattern);
    free(usual);
    return path;
}

int outputs_write(const struct flush *flush, const char *step_folder, struct error *error)
{
    struct export_input input = {0};
    int result = export_input_open(&input, step_folder, error);
    if (result == 0) {
        const struct profile *step = input.gather.job.steps;
        const char *config = flush_text(flush, "config", "");
        const struct export_format *format = format_of(flush, config);
        char *path = path_of(flush, config, format, step);
        if ((result = make_folder_of(path, error)) == 0)
            result = format ? write_export(flush, format, &input, path, error)
                            : write_report(flush, step, path, error);
        free(path);
    }
    export_input_destroy(&input);
    return result;
}
