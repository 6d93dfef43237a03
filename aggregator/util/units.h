/* Figures as people read them, in at most nine columns. What was not measured is "n/a". */
#ifndef UTIL_UNITS_H
#define UTIL_UNITS_H

#include <stdint.h>

/* Returned by value, so that several can be arguments of one printf. */
struct figure {
    char text[32];
};

struct figure figure_seconds(double seconds); /* 12.3 ms, 4.20 min */
struct figure figure_bytes(int64_t bytes);    /* 1.50 MiB */
struct figure figure_count(int64_t count);    /* 1,017; 12.3 M */
struct figure figure_percent(double share);   /* 62.5% */
struct figure figure_real(double value);      /* 0.125, 1234 */

/* 12.3 GB/s, in decimal units as links are rated. It may take ten columns. */
struct figure figure_bandwidth(double bytes_per_s);

#endif
