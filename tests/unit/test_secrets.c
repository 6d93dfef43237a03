/* Commands and metadata as profiles keep them. */
#include "unit.h"
#include "util/command_line.h"
#include "util/secrets.h"

/* The words have | between them. */
static char *shown(const char *command, bool keeps_arguments)
{
    char *copy = xstrdup(command), *rest = copy, *argv[64] = {0};
    for (size_t count = 0; rest && count < LENGTH_OF(argv) - 1;)
        argv[count++] = strsep(&rest, "|");
    char *line = command_line_of_argv(argv, keeps_arguments);
    free(copy);
    return line;
}

/* Each has %s where a secret goes. */
static const char *const places[] = {
    "app|--token=%s|-v",
    "app|--api-key|%s|in.dat",
    "app|-password|%s",
    "app|--hf_token|%s",
    "app|--clientSecret=%s",
    "java|-Ddb.password=%s|Main",
    "env|AWS_SECRET_ACCESS_KEY=%s|app",
    "env|PGPASSWORD=%s|psql",
    "env|DB_PASS=%s|app",
    "app|postgres://bob:%s@db:5432/runs",
    "app|--url=redis://:%s@cache",
    "git|clone|https://x-access-token:%s@example.org/a.git",
    "wget|https://example.org/f?id=3&access_token=%s&part=2",
    "app|host=db password=%s dbname=runs",
    "curl|-H|Authorization: %s|example.org",
    "curl|--header=X-Api-Key: %s",
    "curl|-u|bob:%s|example.org",
    "curl|--user=bob:%s",
    "app|--config|{\"user\": \"bob\", \"password\": \"%s\"}",
    "mysql|-h|db|-p%s|runs",
    "sshpass|-p|%s|ssh|-p|22|host",
    "docker|login|-p|%s",
    "wandb|login|%s",
    "sh|-c|wandb login %s; ./train",
    "sh|-c|API_TOKEN=%s ./app --steps 3",
    "bash|-lc|export SECRET='%s'; ./app",
    "sh|-c|./app --password \"%s\" -n 2",
    "sh|-c|curl -H \"Authorization: %s\" example.org",
    "sh|-c|curl -H X-Other:Bearer %s example.org",
    "sh|-c|curl -d \"{\\\"token\\\": \\\"%s\\\"}\" example.org",
    "python3|-c|run(['app', '--token', '%s'])",
    "python3|-c|login(token = '%s', n=2)",
};

static char *with_secret(const char *place, const char *secret)
{
    const char *at = strstr(place, "%s");
    return xformat("%.*s%s%s", (int)(at - place), place, secret, at + 2);
}

static char *with_spaces(char *command)
{
    for (char *bar; (bar = strchr(command, '|'));)
        *bar = ' ';
    return command;
}

UNIT_TEST(a_secret_is_masked_and_nothing_else)
{
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        for (int round = 0; round < 100; round++) {
            static const char letters[] = "abcXYZ0189_+!$#%*~^";
            char secret[32] = "Q";
            for (size_t at = 1, length = 4 + random_below(20); at < length; at++)
                secret[at] = letters[random_below(sizeof letters - 1)];
            char *command = with_secret(places[i], secret);
            char *expected = with_spaces(with_secret(places[i], "***"));
            assert_text(shown(command, true), expected);
            free(expected);
            free(command);
        }
    }
}

UNIT_TEST(a_secret_may_hold_what_would_end_another)
{
    static const char *const cases[][2] = {
        {"app|--password|two words|x", "app --password *** x"},
        {"app|--password=a b&c\"d|x", "app --password=*** x"},
        {"app|--password|-a1b2|x", "app --password *** x"},
        {"app|amqp://bob:p@s/s:1@host/v", "app amqp://bob:***@host/v"},
        {"app|a://u:one@h,b://u:two@h", "app a://u:***@h,b://u:***@h"},
        {"sh|-c|app --secret 'a b' c", "sh -c app --secret '***' c"},
        {"sh|-c|app --secret a\\ b c", "sh -c app --secret *** c"},
        {"curl|-H|Authorization: Basic Ym9i", "curl -H Authorization: ***"},
        {"app|--key|9f8e7d6c5b4a39281706", "app --key ***"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        assert_text(shown(cases[i][0], true), cases[i][1]);
}

UNIT_TEST(tokens_are_known_by_their_shape)
{
    static const char *const prefixes[] = {"ghp_", "github_pat_", "glpat-", "hf_",   "sk-",
                                           "AKIA", "xoxb-",       "AIza",   "eyJh.", "sk-proj-"};
    for (size_t i = 0; i < LENGTH_OF(prefixes); i++) {
        char *command =
            xformat("app|%s%s|https://%s%s@host", prefixes[i], "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6",
                    prefixes[i], "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6");
        assert_text(shown(command, true), "app *** https://***@host");
        free(command);
    }
}

UNIT_TEST(the_commands_of_science_stay_as_they_are)
{
    static const char *const commands[] = {
        "lmp|-in|in.lj|-var|x|4|-k|on|g|1|-sf|kk",
        "gmx_mpi|mdrun|-deffnm|md|-npme|2|-pin|on",
        "train.py|--max-tokens|512|--tokenizer|gpt2|--eos_token|</s>|--token-file|~/t",
        "train.py|--use-auth-token|--lr|3e-4|model.pad_token=x|use_auth_token=True",
        "psi4|hf_energy_of_the_water_molecule_with_a_large_basis.in|sk-learn",
        "ffmpeg|-pass|2|--low-pass|butter|--key|name|--sort-key=time",
        "env|PWD=/home/ada|OLDPWD=/tmp|app|--no-password|db",
        "wget|http://host:8080/a@b|ssh://git@host:22/x|user@host:path",
        "docker|run|-u|1000:100|-p|80:80|org/auth:latest",
        "python3|-u|run.py|--passes|3|--author|ada|auth::check",
        "app||x|...",
    };
    for (size_t i = 0; i < LENGTH_OF(commands); i++) {
        char *expected = with_spaces(xstrdup(commands[i]));
        assert_text(shown(commands[i], true), expected);
        free(expected);
    }
}

static char *masked(const char *name, const char *value)
{
    char *copy = xstrdup(value);
    secrets_mask_value(name, &copy);
    return copy;
}

UNIT_TEST(metadata_goes_by_its_name_and_its_value)
{
    assert_text(masked("wandb.apiKey", "abc"), "***");
    assert_text(masked("db", "mysql://u:p@h"), "mysql://u:***@h");
    assert_text(masked("args", "run --token abc -n 2"), "run --token *** -n 2");
    assert_text(masked("seconds_per_token", "0.02"), "0.02");
}

UNIT_TEST(without_arguments_the_program_and_its_script_are_left)
{
    static const char *const cases[][2] = {
        {"./app|a|b", "./app"},
        {"/bin/python3.11|-u|-W|ignore|src/x.py|a", "/bin/python3.11 src/x.py"},
        {"env|A=1|timeout|60|nice|-n|5|python3|-m|pkg.main|a", "python3 pkg.main"},
        {"python3|-m|cProfile|a", "python3 cProfile"},
        {"sh|-c|echo a|b", "sh"},
        {"bash|-ce|echo a", "bash"},
        {"python3|-cprint(1)|a", "python3"},
        {"python3|-|a", "python3"},
        {"bash|-s|a", "bash"},
        {"env|-S|app a|b", "env"},
        {"", ""},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        assert_text(shown(cases[i][0], false), cases[i][1]);
}

UNIT_TEST(wherever_a_command_is_cut_it_says_so_and_shows_no_part_of_a_secret)
{
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        char *tail = with_secret(places[i], "QQQQQQQQ");
        for (int filler = COMMAND_BYTES - 100; filler < COMMAND_BYTES + 3; filler++) {
            char *command = xformat("x|%0*d|%s", filler, 0, tail), *line = shown(command, true);
            assert_null(strchr(line, 'Q'));
            bool says_so = strcmp(line + strlen(line) - 4, " ...") == 0;
            assert_true(says_so == (strlen(command) >= COMMAND_BYTES - 2));
            free(line);
            free(command);
        }
        free(tail);
    }
}

UNIT_TEST(any_text_is_either_masked_or_unchanged)
{
    static const char *const parts[] = {"--token", "=",     ":", "\"", "'",  "\\",
                                        " ",       "://",   "@", "|",  "a",  "-p",
                                        "-c",      "mysql", "&", "?",  "-u", "\xff"};
    for (int round = 0; round < 50000; round++) {
        char command[256] = "";
        for (uint64_t left = random_below(14); left--;)
            snprintf(command + strlen(command), 16, "%s", parts[random_below(LENGTH_OF(parts))]);
        char *line = shown(command, true);
        if (!strstr(line, "***"))
            assert_true(strncmp(line, with_spaces(command), strlen(line)) == 0);
        free(line);
        free(shown(command, false));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_secret_is_masked_and_nothing_else),
        cmocka_unit_test(a_secret_may_hold_what_would_end_another),
        cmocka_unit_test(tokens_are_known_by_their_shape),
        cmocka_unit_test(the_commands_of_science_stay_as_they_are),
        cmocka_unit_test(metadata_goes_by_its_name_and_its_value),
        cmocka_unit_test(without_arguments_the_program_and_its_script_are_left),
        cmocka_unit_test(wherever_a_command_is_cut_it_says_so_and_shows_no_part_of_a_secret),
        cmocka_unit_test(any_text_is_either_masked_or_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
