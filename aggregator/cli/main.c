/* The `jobprof` command: finds the subcommand, and gives help. */
#include "cli/commands.h"
#include "report/report.h"
#include "util/files.h"
#include "util/limits.h"
#include "util/text.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct command *const commands[] = {
    &run_command,     &report_command,   &top_command,     &diff_command,
    &export_command,  &roofline_command, &roofs_command,   &merge_command,
    &config_command,  &doctor_command,   &site_command,    &prune_command,
    &recover_command, &hook_command,     &caliper_command, &probe_command};

static void print_help(FILE *out)
{
    fputs(
        "usage: jobprof COMMAND [ARGUMENT...]\n\n"
        "Tells where a job's time went. Under Slurm, add --profile to srun, sbatch or salloc.\n\n",
        out);
    for (size_t i = 0; i < LENGTH_OF(commands); i++)
        if (commands[i]->purpose)
            fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->purpose);
    fputs("\n`jobprof COMMAND --help` says more.\n", out);
}

int wrong_call(const struct command *command, const char *format, ...)
{
    char complaint[sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    tell_user("%s; see `jobprof %s%s--help`", complaint, command ? command->name : "",
              command ? " " : "");
    return EXIT_WRONG_CALL;
}

int next_option(const struct command *command, int argc, char **argv, const char *letters,
                const struct option *options)
{
    int option = getopt_long(argc, argv, letters, options, NULL);
    if (option == 'h') {
        printf("usage: jobprof %s%s%s\n\n%s", command->name, *command->arguments ? " " : "",
               command->arguments, command->details);
        exit(EXIT_SUCCESS);
    }
    if (option == ':')
        exit(wrong_call(command, "%s needs a value", argv[optind - 1]));
    if (option == '?' && optopt == 'h')
        exit(wrong_call(command, "--help takes no value"));
    if (option == '?' && optopt)
        exit(wrong_call(command, "unknown option -%c", optopt));
    if (option == '?')
        exit(wrong_call(command, "unknown option %s", argv[optind - 1]));
    return option;
}

size_t option_choice(const struct command *command, const char *option, const char *value,
                     const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(value, words[i]) == 0)
            return i;
    char *list = names_join(&(struct names){(char **)words, count - 1}, ", ");
    exit(wrong_call(command, "%s: \"%s\" is not %s or %s", option, value, list, words[count - 1]));
}

size_t option_count(const struct command *command, const char *option, const char *value)
{
    int64_t count;
    if (!text_to_integer(value, &count) || count < 1)
        exit(wrong_call(command, "%s: \"%s\" is not a whole number above 0", option, value));
    return (size_t)count;
}

size_t option_top(const struct command *command, const char *value)
{
    int64_t top = ALL_ROWS;
    if (strcmp(value, "all") != 0 && (!text_to_integer(value, &top) || top < 1))
        exit(wrong_call(command, "--top: \"%s\" is neither a number from 1 up nor \"all\"", value));
    return (size_t)(top < ALL_ROWS ? top : ALL_ROWS);
}

void ignore_write_signals(void)
{
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
}

static int dispatch(int argc, char **argv)
{
    const char *names[LENGTH_OF(commands)];
    for (size_t i = 0; i < LENGTH_OF(commands); i++) {
        if (strcmp(argv[0], commands[i]->name) == 0)
            return commands[i]->run(argc, argv);
        names[i] = commands[i]->purpose ? commands[i]->name : "";
    }
    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0 ||
        strcmp(argv[0], "help") == 0) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[0], "--version") == 0) {
        puts("jobprof " JOBPROF_VERSION);
        return EXIT_SUCCESS;
    }
    int nearest = text_nearest(argv[0], names, LENGTH_OF(names));
    if (nearest >= 0 && *names[nearest])
        return wrong_call(NULL, "unknown command \"%s\" (did you mean \"%s\"?)", argv[0],
                          names[nearest]);
    return wrong_call(NULL, "unknown command \"%s\"", argv[0]);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_WRONG_CALL;
    }
    int status = limits_run_loosened(dispatch, argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        tell_user("cannot write the output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
