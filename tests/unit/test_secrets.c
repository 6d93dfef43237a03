/* Commands and metadata as profiles keep them. */
#include "unit.h"
#include "util/command_line.h"
#include "util/program_name.h"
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
    "mysql|-h|db|-P|3306|-p%s",
    "/usr/bin/mysql|-P3306|-u|docker|-e|use a; select 1|-p%s",
    "sh|-c|mysql -e 'use a; select 1' 2>&1 \\\n -p%s; mkdir -p out/dir",
    "sh|-c|mysql a; mysql -p%s b",
    "sh|-c|mysql -h $(cd a; cat host) -p'%s'",
    "python3|-c|run(['sshpass', '-p', '%s', 'ssh'])",
    "docker|exec|db|mysql|-p%s",
    "docker|login|-u|mysql|-p|%s",
    "apptainer|registry|login|-p|%s|docker://host",
    "env|PGPASS=%s|app",
    "env|DBPASS=%s|app",
    "env|LDAPPASS=%s|app",
    "sh|-c|SSHPASS=%s sshpass -e ssh host",
    "keytool|-storepass|%s",
    "app|--max_new_token|%s",
    "aws|configure|set|aws_secret_access_key|%s",
    "sh|-c|aws configure set default.aws_session_token %s; ls",
    "csh|-c|setenv API_TOKEN %s; ./app",
    "curl|-ubob:%s|example.org",
    "curl|-sSu|bob:%s",
    "curl|--proxy-user|bob:%s",
    "sh|-c|curl -Ubob@example.org:%s --proxy-user=a example.org",
    "sh|-c|app --token \\\n    %s -v",
    "sh|-c|app --token\\\n %s -v",
    "sh|-c|sshpass -p \\\n %s ssh -p 22 host",
    "apptainer|pull|docker://bob:%s@host/ubuntu:22.04@sha256:9f8e",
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
        {"app|--token=123456|--password|1234", "app --token=*** --password ***"},
        {"env|DB_PASS=123456|MYSQL_PWD=work|app", "env DB_PASS=*** MYSQL_PWD=*** app"},
        {"app|--pwd|hunter2", "app --pwd ***"},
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

UNIT_TEST(a_key_is_known_by_its_place_and_its_looks)
{
    static const char *const keys[] = {"9f8e7d6c5b4a392817069f8e7d6c5b4a39281706",
                                       "123e4567-e89b-42d3-a456-426614174000"};
    static const char *const key_places[] = {
        "wandb|login|--relogin|%s",
        "wandb|login|--host|https://example.org|%s",
        "sh|-c|wandb login --host=https://example.org %s && git checkout 1a2b3c4d5e6f7a8b9c",
        "git|clone|https://%s@example.org/a.git",
        "pip|install|git+https://%s@example.org:8443/a.git@main",
        "git|clone|https://%s:@example.org/a.git",
        "app|--key=%s",
        "env|NEPTUNE_KEY=%s|app",
    };
    for (size_t i = 0; i < LENGTH_OF(key_places); i++) {
        for (size_t k = 0; k < LENGTH_OF(keys); k++) {
            char *command = with_secret(key_places[i], keys[k]);
            char *expected = with_spaces(with_secret(key_places[i], "***"));
            assert_text(shown(command, true), expected);
            free(expected);
            free(command);
        }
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
        "app|--max_new_token|128|--ecut_pw=400.0|--n_pass|1000|--first-pass|in.fa",
        "apptainer|exec|--pwd|work|docker://ubuntu:22.04@sha256:9f8e7d6c5b4a39281706|app",
        "python|train.py|--data|/db/mysql/x|-p|8|-prefix|a",
        "python|train.py|--backend|mysql|-p|8|--run|123e4567-e89b-42d3-a456-426614174000",
        "ssh|login|-p|2222",
        "sh|-c|mysql runs <a.sql; mkdir -p out/dir; cp -pr a b",
        "sh|-c|docker login host && mkdir -p out/dir",
        "sh|-c|wandb login\n./train",
        "env|BYPASS=cache|clang|-Rpass=inline|-use:x",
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
    assert_text(masked("n_token", "50000"), "50000");
    assert_text(masked("n_pw", "2000"), "2000");
    assert_text(masked("two_pass", "Basic"), "Basic");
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
        {"python3|-mbase64|hunter2", "python3 base64"},
        {"python3|-Bum|time|hunter2", "python3 time"},
        {"python3|-mmpi4py|x.py|a", "python3 mpi4py x.py"},
        {"python3|lr=1.py|a", "python3 lr=1.py"},
        {"julia|--eval|connect(\"hunter2\")", "julia"},
        {"julia|--eval=f()|hunter2", "julia"},
        {"julia|--project|--threads|4|a.jl", "julia a.jl"},
        {"env|--split-string|true hunter2", "env"},
        {"env|-iS|true hunter2", "env"},
        {"bash|-euo|pipefail|a.sh", "bash a.sh"},
        {"bash|+o|posix|--|a.sh|b", "bash a.sh"},
        {"bash|-oe|pipefail|a.sh", "bash"},
        {"timeout|--signal|KILL|10|sleep|.1", "sleep"},
        {"numactl|--membind|0|./app", "./app"},
        {"numactl|--new-option|0|./app", "numactl"},
        {"./time2|hunter2", "./time2"},
        {"", ""},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        assert_text(shown(cases[i][0], false), cases[i][1]);
}

#define ANY_OF(list) (list)[random_below(LENGTH_OF(list))]

/* Q is in every value and argument, and in no name of a program. */
UNIT_TEST(without_arguments_no_value_is_kept)
{
    static const char *const wrappers[] = {"",
                                           "env|-iu|Q|A=Q|",
                                           "env|--chdir|Q|--|",
                                           "timeout|-vk|Q|--signal=Q|Q|",
                                           "nice|-nQ|",
                                           "taskset|-c|Q|",
                                           "numactl|-lN|Q|--membind|Q|",
                                           "time|-f||",
                                           "stdbuf|--output|Q|"};
    static const struct {
        const char *name, *known[3], *others[4];
    } interpreters[] = {
        {"python3", {"-uW|Q|", "-XQ|", "-W||"}, {"-c|Q|", "-ucQ|", "-|", "--new|Q|"}},
        {"bash", {"-euo|Q|", "+O|Q|", "--rcfile|Q|"}, {"-ec|Q|", "-s|", "-oc|Q|Q|", "--new|Q|"}},
        {"julia",
         {"--threads|Q|", "-qt|Q|", "--project=Q|"},
         {"--eval|Q|", "-E|Q|", "--print=Q|", "-Z|Q|"}},
        {"perl", {"-wI|Q|", "-MQ|", "-w|"}, {"-ne|Q|", "-E|Q|", "-eQ|", "-Z|Q|"}},
    };
    static const char *const arguments[] = {"Q", "-m|Q", "--|Q", "env|Q", "-Q", "A=Q|Q"};
    for (int round = 0; round < 5000; round++) {
        size_t i = random_below(LENGTH_OF(interpreters));
        bool is_known = random_below(2);
        const char *outer = ANY_OF(wrappers), *inner = ANY_OF(wrappers);
        const char *first = ANY_OF(interpreters[i].known);
        const char *second =
            is_known ? ANY_OF(interpreters[i].known) : ANY_OF(interpreters[i].others);
        char *command = xformat("%s%s%s|%s%s%s|%s", outer, inner, interpreters[i].name, first,
                                second, is_known ? "script" : "Q", ANY_OF(arguments));
        char *expected = xformat("%s%s", interpreters[i].name, is_known ? " script" : "");
        assert_text(shown(command, false), expected);
        size_t size = strlen(command) + 1;
        for (char *rest = command; rest;)
            strsep(&rest, "|");
        assert_text(program_of_words(command, size), is_known ? "script" : interpreters[i].name);
        free(expected);
        free(command);
    }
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
    static const char *const parts[] = {
        "--token", "=",     ":", "\"", "'",  "\\",   " ",    "://",   "@",     "|",   "a", "-p",
        "-c",      "mysql", "&", "?",  "-u", "\xff", "curl", "wandb", "login", "set", ";", "\n"};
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
        cmocka_unit_test(a_key_is_known_by_its_place_and_its_looks),
        cmocka_unit_test(the_commands_of_science_stay_as_they_are),
        cmocka_unit_test(metadata_goes_by_its_name_and_its_value),
        cmocka_unit_test(without_arguments_the_program_and_its_script_are_left),
        cmocka_unit_test(without_arguments_no_value_is_kept),
        cmocka_unit_test(wherever_a_command_is_cut_it_says_so_and_shows_no_part_of_a_secret),
        cmocka_unit_test(any_text_is_either_masked_or_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
