/* Turns libyaml's errors into what the writer of the file did, and can do about it. */
#ifndef CONFIG_YAML_ERRORS_H
#define CONFIG_YAML_ERRORS_H

#include <yaml.h>

/* Returns the complaint of a parser that has failed on these bytes, and its place, from 1. */
char *yaml_explain(const yaml_parser_t *parser, const char *bytes, size_t size, size_t *line,
                   size_t *column);

#endif
