/* The names of regions that a runtime gave as symbols. */
#ifndef SEAL_REGION_NAMES_H
#define SEAL_REGION_NAMES_H

/* Returns a new string: `name` with its first word that begins with "_Z" demangled, without a
 * function's return type and parameters. "_ZTS" and a mangled type gives that type. */
char *region_name_readable(const char *name);

#endif
