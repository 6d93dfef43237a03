/* The names of regions that a runtime gave as symbols. */
#ifndef SYMBOLS_REGION_NAMES_H
#define SYMBOLS_REGION_NAMES_H

/* Returns a new string: `name` with each word that begins with "_Z" demangled, without a function's
 * return type and parameters. "_ZTS" and a mangled type gives that type. A word is what could be a
 * symbol: letters, digits, '_', '$' and '.'. One that is no mangled name stays as it is.
 *
 * A result that is too long for a region's name is cut, and ends in a hash of the whole. */
char *region_name_readable(const char *name);

#endif
