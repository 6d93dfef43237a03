/* The scan of a command line, whose words are the input's lines. getopt_long then reads what is
 * left, as Slurm does, and what it takes for a command or for an option's value must be unchanged.
 */
#include "arguments.h"
#include "fuzz.h"

#include <getopt.h>
#include <stdarg.h>

enum {
    MOST_WORDS = 64,
    LONG = 256,
};

/* Some of Slurm's options of each shape. -W and --wait take a value in srun, and none in sbatch. */
#define SHORT_OPTIONS "+:A:c:I::J:K::k::lN:n:Oo:p:Qt:uv"
static struct option long_options[] = {
    {"wait", no_argument, NULL, LONG},
    {"profile", required_argument, NULL, LONG},
    {"jobprof", required_argument, NULL, LONG},
    {"jobprof-dir", required_argument, NULL, LONG},
    {"job-name", required_argument, NULL, LONG},
    {"comment", required_argument, NULL, LONG},
    {"exclude", required_argument, NULL, LONG},
    {"ntasks", required_argument, NULL, LONG},
    {"ntasks-per-node", required_argument, NULL, LONG},
    {"prolog", required_argument, NULL, LONG},
    {"wait-all-nodes", required_argument, NULL, LONG},
    {"wrap", required_argument, NULL, LONG},
    {"bcast-exclude", required_argument, NULL, LONG},
    {"bcast", optional_argument, NULL, LONG},
    {"exclusive", optional_argument, NULL, LONG},
    {"propagate", optional_argument, NULL, LONG},
    {"label", no_argument, NULL, LONG},
    {"pty", no_argument, NULL, LONG},
    {0},
};

/* The scan never frees the words that it makes, so the linker sends its asprintf here. */
static struct names made;

int __wrap_asprintf(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(text, format, arguments);
    va_end(arguments);
    require(length >= 0);
    names_add(&made, *text);
    return length;
}

struct line {
    const struct names *words; /* as they were typed */
    int argc;
    char **argv;
    bool is_srun;
};

static bool is_unchanged(const struct line *line, int index)
{
    return strcmp(line->argv[index], line->words->items[index]) == 0;
}

/* Returns where the command of the component after `start` begins, or -1 if Slurm might refuse the
 * line or read it otherwise. */
static int read_options(const struct line *line, int start)
{
    const char *letters = line->is_srun ? SHORT_OPTIONS "W:" : SHORT_OPTIONS "W";
    long_options[0].has_arg = line->is_srun ? required_argument : no_argument;
    char **argv = line->argv + start;
    optind = 0;
    for (;;) {
        int index = -1,
            option = getopt_long(line->argc - start, argv, letters, long_options, &index);
        if (option == -1)
            return start + optind;
        if (option == '?' || option == ':')
            return -1;
        /* The short form of a flag may be that of an option which this table lacks, too. */
        if (index >= 0 && long_options[index].has_arg != required_argument &&
            strcspn(argv[optind - 1] + 2, "=") != strlen(long_options[index].name))
            return -1;
        if (optarg == argv[optind - 1])
            require(is_unchanged(line, start + optind - 1));
    }
}

static void check_as_slurm_reads(const struct line *line)
{
    for (int start = 0, at; start < line->argc && (at = read_options(line, start)) >= 0;
         start = at) {
        require(start || arguments_command(line->argc, line->argv, line->is_srun) == at);
        /* A colon ends srun's command. That of sbatch or salloc runs to the end. */
        for (int first = at; at < line->argc; at++) {
            if (strcmp(line->argv[at], ":") == 0 && (line->is_srun || at == first))
                break;
            require(is_unchanged(line, at));
        }
    }
}

static void check_value(const struct line *line, char letter, const char *name)
{
    int command = arguments_command(line->argc, line->argv, line->is_srun);
    require(command >= 1 && command <= line->argc);
    const char *value = arguments_value(line->argc, line->argv, line->is_srun, letter, name);
    bool is_in_line = !value;
    for (int i = 1; i < line->argc && !is_in_line; i++)
        is_in_line = text_ends_with(line->argv[i], value);
    require(is_in_line);
}

static void scan(const struct names *words, bool is_srun, bool rewrite)
{
    struct line line = {words, (int)words->count, xcalloc(words->count + 1, sizeof(char *)),
                        is_srun};
    for (int i = 0; i < line.argc; i++)
        names_add(&made, line.argv[i] = xstrdup(words->items[i]));

    const char *spec = arguments_scan(line.argc, line.argv, is_srun, rewrite);
    free(spec ? xstrdup(spec) : NULL); /* ASan checks that it can be read */
    for (int i = 0; i < line.argc; i++)
        require(is_unchanged(&line, i) || (rewrite && text_starts_with(words->items[i], "--prof") &&
                                           (text_starts_with(line.argv[i], "--jobprof=") ||
                                            text_starts_with(line.argv[i], "--profile="))));
    check_as_slurm_reads(&line);
    check_value(&line, 'J', "job-name");
    check_value(&line, 0, "ntasks-per-node");
    names_destroy(&made);
    free(line.argv);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct names words = {0};
    char *text = fuzz_text(data, size);
    names_add(&words, xstrdup("srun"));
    for (char *rest = text; rest && words.count < MOST_WORDS;)
        names_add(&words, xstrdup(strsep(&rest, "\n")));
    for (int way = 0; way < 4; way++)
        scan(&words, way & 1, way & 2);
    names_destroy(&words);
    free(text);
    return 0;
}
