/* One table of the report, as CSV. */
#ifndef REPORT_TABLES_CSV_H
#define REPORT_TABLES_CSV_H

#include "report/report.h"

/* Fails, naming the tables, if there is none of that name. `name` may be NULL. */
int csv_check_table(const char *name, struct error *error);

report_printer report_csv;

#endif
