/* The report as one web page. */
#ifndef REPORT_HTML_HTML_H
#define REPORT_HTML_HTML_H

#include "report/report.h"

report_printer report_html;

#endif
