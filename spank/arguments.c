#include "arguments.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Slurm 22.05 to 26.05. A wrong guess about a newer option only stops the scan early. */
static const char short_options_with_value[] = "ABCDFGJLMNSTabcdeimnopqrtwx";
static const char short_options_with_attached_value[] = "IKk";
static const char options_with_value[] =
    " accel-bind account acctg-freq array autocomplete batch bb bbf bcast-exclude begin chdir"
    " cluster cluster-constraint clusters comment constraint container container-id container-type"
    " context core-spec cores-per-socket cpu-bind cpu-freq cpu_bind cpus-per-gpu cpus-per-task"
    " deadline delay-boot dependency distribution epilog error exclude export export-file extra"
    " extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task gres"
    " gres-flags het-group hint ignore-signals input job-name jobid jobprof jobprof-dir"
    " kill-on-invalid-dep licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu"
    " mem-per-gpu mem-update mincpus mpi msg-timeout network nodefile nodelist nodes ntasks"
    " ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket ntasks-per-tres open-mode"
    " output pack-group partition power prefer priority prolog qos relative reservation resources"
    " runtime"
    " segment signal slurmd-debug sockets-per-node switches task-epilog task-prolog tasks-per-node"
    " thread-spec threads threads-per-core time time-min tmp treewidth tres-bind tres-per-task uid"
    " wait-all-nodes wckey wrap ";
/* Options without a value whose names begin one of those above. */
static const char flags_that_look_abbreviated[] = " bcast wait ";

static const char *const slurm_words[] = {"none", "all", "task", "energy", "lustre", "network"};
enum {
    SLURM_WORD_COUNT = sizeof slurm_words / sizeof *slurm_words
};

/* Whether a name in `list` is `name`, or with `abbreviated` begins with it. */
static bool is_listed(const char *list, const char *name, bool abbreviated)
{
    size_t length = strlen(name);
    for (const char *at = list; (at = strchr(at, ' ')) && at[1]; at++)
        if (strncmp(at + 1, name, length) == 0 && (abbreviated || at[1 + length] == ' '))
            return !strchr(name, ' ');
    return false;
}

/* Returns the letter in a word such as -ln4 that has a value, or the word's end. */
static const char *letter_with_value(const char *option, bool is_srun)
{
    const char *letter = option + 1;
    for (; *letter && !strchr(short_options_with_attached_value, *letter); letter++)
        if (strchr(short_options_with_value, *letter) || (is_srun && *letter == 'W'))
            return letter;
    return letter + strlen(letter);
}

static bool takes_next_word(const char *option, bool is_srun)
{
    if (option[1] == '-') {
        const char *name = option + 2;
        if (is_listed(flags_that_look_abbreviated, name, false))
            return is_srun && strcmp(name, "wait") == 0;
        return is_listed(options_with_value, name, true);
    }
    return strlen(letter_with_value(option, is_srun)) == 1;
}

static bool is_word(const char *item, size_t length, const char *word)
{
    return length == strlen(word) && strncasecmp(item, word, length) == 0;
}

static bool is_slurm_word(const char *item, size_t length)
{
    for (size_t i = 0; i < SLURM_WORD_COUNT; i++)
        if (is_word(item, length, slurm_words[i]))
            return true;
    return false;
}

/* Slurm looks for its words anywhere in the value, so `tasks` has always been valid. */
static bool slurm_accepts(const char *item, size_t length)
{
    for (size_t i = 0; i < SLURM_WORD_COUNT; i++)
        for (size_t at = 0, size = strlen(slurm_words[i]); at + size <= length; at++)
            if (strncasecmp(item + at, slurm_words[i], size) == 0)
                return true;
    return false;
}

static const char *next_item(const char *item)
{
    const char *comma = strchr(item, ',');
    return comma ? comma + 1 : NULL;
}

static bool is_made_of_slurm_words(const char *value)
{
    for (const char *item = value; item; item = next_item(item))
        if (!is_slurm_word(item, strcspn(item, ",")))
            return false;
    return true;
}

const char *arguments_spec_of_slurm_value(const char *value)
{
    if (strcasestr(value, "none"))
        return "none";
    return strcasestr(value, "all") || strcasestr(value, "task") ? "default" : NULL;
}

/* Divides a value's items between Slurm and jobprof. Each buffer has room for all, and one more. */
static void divide(const char *value, char *slurms, char *ours)
{
    bool names_file = strpbrk(value, "./") != NULL;
    for (const char *item = value; item; item = next_item(item)) {
        size_t length = strcspn(item, ",");
        char *list = (names_file ? is_slurm_word : slurm_accepts)(item, length) ? slurms : ours;
        size_t used = strlen(list);
        if (used && length)
            list[used++] = ',';
        memcpy(list + used, item, length);
        list[used + length] = '\0';
    }
}

static char *option_with(const char *option, const char *value)
{
    char *word = NULL;
    return asprintf(&word, "%s=%s", option, value) < 0 ? NULL : word;
}

/* Deals with `--profile=value` in `*word`; the value is "" for the bare option. */
static const char *take_value(char **word, const char *value)
{
    size_t size = strlen(value) + sizeof "default";
    char *slurms = calloc(2, size);
    if (!slurms)
        return NULL;
    char *ours = slurms + size;
    divide(value, slurms, ours);
    const char *spec = arguments_spec_of_slurm_value(slurms);

    if (*ours || !*slurms) {
        if (!*ours)
            memcpy(ours, "default", sizeof "default");
        char *own_option = option_with("--jobprof", ours);
        char *slurm_option = *slurms ? option_with("--profile", slurms) : own_option;
        if (own_option && slurm_option) {
            *word = slurm_option;
            if (!spec || strcmp(spec, "none") != 0)
                spec = strchr(own_option, '=') + 1;
        }
    }
    free(slurms);
    return spec; /* NOLINT(clang-analyzer-unix.Malloc): it lasts as long as argv */
}

/* Returns what follows the name of `--profile`, or an abbreviation of it; NULL for other words. */
static const char *after_profile_option(const char *word)
{
    size_t length = strcspn(word, "=");
    return length >= strlen("--prof") && strncmp(word, "--profile", length) == 0 ? word + length
                                                                                 : NULL;
}

const char *arguments_scan(int argc, char **argv, bool is_srun, bool rewrite)
{
    const char *spec = NULL;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i], *next = i + 1 < argc ? argv[i + 1] : NULL;
        if (!word)
            break;
        if (strcmp(word, ":") == 0) /* the next component of a heterogeneous job */
            continue;
        if (word[0] != '-' || !word[1] || strcmp(word, "--") == 0) {
            /* srun's command ends at a lone colon, and another component's options follow. */
            while (is_srun && i < argc && argv[i] && strcmp(argv[i], ":") != 0)
                i++;
            if (!is_srun || i == argc || !argv[i])
                break;
            continue;
        }

        const char *rest = after_profile_option(word), *found = NULL;
        if (rest && !*rest && next && (!rewrite || is_made_of_slurm_words(next)))
            found = arguments_spec_of_slurm_value(argv[++i]);
        else if (rest && rewrite)
            found = take_value(&argv[i], *rest ? rest + 1 : "");
        else if (rest && *rest)
            found = arguments_spec_of_slurm_value(rest + 1);
        else if (strncmp(word, "--jobprof=", strlen("--jobprof=")) == 0)
            found = strchr(word, '=') + 1;
        else if (strcmp(word, "--jobprof") == 0 && next)
            found = argv[++i];
        else if (takes_next_word(word, is_srun))
            i++;
        spec = found ? found : spec;
    }
    return spec;
}

/* After a scan, a bare --profile is left only in front of Slurm's own words. */
static int words_of_option(const char *word, bool is_srun)
{
    const char *rest = after_profile_option(word);
    return 1 + ((rest && !*rest) || takes_next_word(word, is_srun));
}

int arguments_command(int argc, char **argv, bool is_srun)
{
    int i = 1;
    while (i < argc && argv[i][0] == '-' && argv[i][1] && strcmp(argv[i], "--") != 0)
        i += words_of_option(argv[i], is_srun);
    return i >= argc ? argc : i + (strcmp(argv[i], "--") == 0);
}

bool arguments_have(int argc, char **argv, bool is_srun, const char *name, size_t least_letters)
{
    int end = arguments_command(argc, argv, is_srun);
    for (int i = 1; i < end; i += words_of_option(argv[i], is_srun)) {
        size_t length = strcspn(argv[i], "=");
        if (length >= 2 + least_letters && argv[i][1] == '-' &&
            strncmp(argv[i] + 2, name, length - 2) == 0)
            return true;
    }
    return false;
}

const char *arguments_value(int argc, char **argv, bool is_srun, char letter, const char *name)
{
    const char *value = NULL;
    int end = arguments_command(argc, argv, is_srun);
    for (int i = 1; i < end; i += words_of_option(argv[i], is_srun)) {
        const char *word = argv[i], *next = i + 1 < argc ? argv[i + 1] : NULL;
        size_t length = strcspn(word, "=");
        if (word[1] == '-' && is_word(word + 2, length - 2, name))
            value = word[length] ? word + length + 1 : next;
        else if (word[1] != '-' && letter && *(word = letter_with_value(word, is_srun)) == letter)
            value = word[1] ? word + 1 : next;
    }
    return value;
}
