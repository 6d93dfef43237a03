/* Offers jobprof's modules to Kokkos and ITT, which ask `getenv` for the path of a tool.
 *
 * The library answers those calls itself. Variables that were really set would do harm: releases of
 * Kokkos read different ones, warn about the old one, and abort if the user's tool is in the other.
 */
#ifndef ANNOTATIONS_TOOLS_H
#define ANNOTATIONS_TOOLS_H

void tools_find_original(void);

#endif
