#include "report/csv.h"

int csv_check_table(const char *name, struct error *error)
{
    (void)name;
    return fail(error, "there are no CSV tables yet");
}

char *csv_table_names(void)
{
    return xstrdup("");
}

int report_csv(FILE *out, struct job *job, const struct report_options *options,
               struct error *error)
{
    (void)out, (void)job;
    return csv_check_table(options->table, error);
}
