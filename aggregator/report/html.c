#include "report/html.h"

void report_html_save(const char *folder, struct job *job)
{
    (void)folder, (void)job;
}

int report_html(FILE *out, struct job *job, const struct report_options *options,
                struct error *error)
{
    (void)out, (void)job, (void)options;
    return fail(error, "there is no HTML report yet");
}
