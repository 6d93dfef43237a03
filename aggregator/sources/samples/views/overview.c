/* Labelled lines on samples, for the overview and the summary. */
#include "sources/samples/views/views.h"

#include "sources/samples/summary.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    TOP_IN_A_LINE = 3,
    NAME_COLUMNS_IN_A_LINE = 40,
};

static void print_top_symbols(FILE *out, const char *label, const struct sampling *s,
                              const struct symbol_summary *symbols, size_t count)
{
    struct buffer line;
    buffer_open(&line);
    for (size_t i = 0; i < count && i < TOP_IN_A_LINE && symbols[i].row->totals.self.sum > 0; i++) {
        const struct symbol_row *row = symbols[i].row;
        char *name =
            text_shortened(row->key.kind == SYMBOL_MODULE ? basename(row->key.name) : row->key.name,
                           NAME_COLUMNS_IN_A_LINE);
        fprintf(line.stream, "%s%s %s", i ? ", " : "", name,
                figure_percent(row->totals.self.sum / s->whole_s).text);
        free(name);
    }
    if (*buffer_close(&line))
        print_line(out, label, "%s (of the threads' time)", line.text);
    free(line.text);
}

void print_top_functions(FILE *out, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    print_top_symbols(out, "Top code", samples_summary(a), samples_summary(a)->functions,
                      samples_summary(a)->function_count);
}

void print_sampling_answer(FILE *out, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    const struct sampling *s = samples_summary(a);
    int64_t ranks = samples_digest(a->step)->ranks;
    if (!s->tables)
        return;
    if (s->samples)
        print_line(out, "Samples",
                   "%s at %s Hz on %s rank%s, for %s of CPU time; %s with a partial call path",
                   figure_count(s->samples).text, figure_count(samples_digest(a->step)->hz).text,
                   figure_count(ranks).text, plural(ranks), figure_seconds(s->cpu_s).text,
                   figure_count(s->partial_samples).text);
    else
        print_line(out, "Samples", "none: a thread takes one in each %s of CPU time",
                   figure_seconds(1 / (double)samples_digest(a->step)->hz).text);
    print_top_symbols(out, "Modules", s, s->modules, s->module_count);
    if (s->compiling)
        print_line(out, "Compiling",
                   "%s of the CPU time was in compilers; rank %" PRId64 " had most, %s",
                   figure_percent((double)s->compiling->totals.samples / (double)s->samples).text,
                   s->compiling->totals.total.max_rank,
                   figure_seconds(s->compiling->totals.total.max).text);
    if (s->counters == COUNTERS_UNAVAILABLE)
        print_line(
            out, "Counters",
            "cycles and instructions are unavailable: the kernel offers no hardware counters");
}
