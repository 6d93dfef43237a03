/* The report as one web page. */
#ifndef REPORT_HTML_H
#define REPORT_HTML_H

#include "report/report.h"

report_printer report_html;

/* Writes it beside a new profile.h5, if the job's settings ask for that. Trouble is told, and goes
 * no further. An older page of ours is removed in any case, and a file that is not ours stays. */
void report_html_save(const char *folder, struct job *job);

#endif
