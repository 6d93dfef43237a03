/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "util/error.h"

#include <getopt.h>

enum {
    EXIT_WRONG_CALL = 2,
};

struct command {
    const char *name;
    const char *arguments;
    const char *purpose; /* NULL for one that users do not call */
    const char *details;
    int (*run)(int argc, char **argv);
};

#define SITE_OPTION_HELP "  --site FILE  the site's file (default: the one in plugstack.conf)\n"

extern const struct command run_command, report_command, diff_command, export_command,
    merge_command, site_command, config_command, doctor_command, prune_command, recover_command,
    hook_command, caliper_command, roofline_command, roofs_command, top_command, probe_command;

/* Prints the complaint and where to find help. Returns EXIT_WRONG_CALL. */
int wrong_call(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);

/* As getopt_long, with `letters` beginning ":h" or "+:h". It exits for --help and a wrong option.
 */
int next_option(const struct command *command, int argc, char **argv, const char *letters,
                const struct option *options);

/* Returns the place of an option's value among `words`. For any other, it exits with a complaint.
 */
size_t option_choice(const struct command *command, const char *option, const char *value,
                     const char *const *words, size_t count);

/* Returns an option's value, which must be a whole number above 0. It exits likewise. */
size_t option_count(const struct command *command, const char *option, const char *value);

/* The same for --top, which also takes "all". */
size_t option_top(const struct command *command, const char *value);

/* Keeps a full quota or a closed pipe an error to report, not a signal to die of. */
void ignore_write_signals(void);

#endif
