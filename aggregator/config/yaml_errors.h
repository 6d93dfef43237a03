/* Turns libyaml's errors into what the writer of the file did, and can do about it. */
#ifndef CONFIG_YAML_ERRORS_H
#define CONFIG_YAML_ERRORS_H

#include <yaml.h>

/* Returns the complaint of a parser that has failed on these bytes, and its place, from 1. */
char *yaml_explain(const yaml_parser_t *parser, const char *bytes, size_t size, size_t *line,
                   size_t *column);

/* Returns what is wrong with text without quotes that a word processor or a web page has touched,
 * or NULL. As it is valid YAML, it would otherwise be misread in silence. */
const char *yaml_plain_text_fault(const char *text);

#endif
