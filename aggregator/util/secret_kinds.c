#include "util/secret_kinds.h"

#include "util/alloc.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define ALPHANUMERIC DIGITS LETTERS

enum {
    LONGEST_NAME = 128,
    LEAST_RANDOM_LENGTH = 16,
};

/* Returns "_db_api_key" for --db.apiKey2. */
static char *parts_of(const char *name, size_t length)
{
    while (length && !isalpha((unsigned char)name[length - 1]))
        length--;
    char *parts = xcalloc(2 * LONGEST_NAME + 2, 1), *end = parts;
    *end++ = '_';
    for (size_t i = length > LONGEST_NAME ? length - LONGEST_NAME : 0; i < length; i++) {
        unsigned char letter = (unsigned char)name[i];
        bool is_hump = i && isupper(letter) && islower((unsigned char)name[i - 1]);
        if ((is_hump || !isalnum(letter)) && end[-1] != '_')
            *end++ = '_';
        if (isalnum(letter))
            *end++ = (char)tolower(letter);
    }
    return parts;
}

static bool ends_in_one_of(const char *parts, const char *const *endings)
{
    while (*endings && !text_ends_with(parts, *endings))
        endings++;
    return *endings != NULL;
}

static bool has_one_of(const char *parts, const char *const *words)
{
    while (*words && !strstr(parts, *words))
        words++;
    return *words != NULL;
}

static bool begins_with_uuid(const char *text, size_t length)
{
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    size_t at = 0;
    while (at < length && shape[at] &&
           (shape[at] == '-' ? text[at] == '-' : isxdigit((unsigned char)text[at])))
        at++;
    return !shape[at];
}

bool looks_random(const char *text, size_t length)
{
    size_t digits = 0, run = 0;
    for (size_t i = 0; i < length; i++) {
        run = isalnum((unsigned char)text[i]) ? run + 1 : 0;
        digits = run ? digits + (isdigit((unsigned char)text[i]) != 0) : 0;
        if ((run >= LEAST_RANDOM_LENGTH && digits && digits < run) ||
            begins_with_uuid(text + i, length - i))
            return true;
    }
    return false;
}

static bool is_yes_or_no(const char *value, size_t length)
{
    static const char *const words[] = {"true", "false", "yes", "no", "none", "0", "1"};
    for (size_t i = 0; i < LENGTH_OF(words); i++)
        if (length == strlen(words[i]) && strncasecmp(value, words[i], length) == 0)
            return true;
    return false;
}

/* As in n_token=50000 or ecut_pw=400.0. A password may be all digits, so the name must agree. */
static bool is_quantity(const char *parts, const char *value, size_t length)
{
    static const char *const measures[] = {"_n_",     "_num_",   "_number_", "_max_",    "_min_",
                                           "_total_", "_count_", "_ecut_",   "_cutoff_", NULL};
    return strspn(value, DIGITS ".eE+-") >= length && has_one_of(parts, measures);
}

/* "pass", "pw" and "pwd" also stand for passes over data, plane waves and the working folder. */
static bool is_short_for_password(const char *name, size_t name_length, const char *parts,
                                  const char *value, size_t length)
{
    static const char *const endings[] = {"_pass",   "_pwd",      "_pw",     "dbpass", "pgpass",
                                          "sshpass", "storepass", "keypass", NULL};
    static const char *const other_passes[] = {
        "_low_pass",      "_high_pass",  "_band_pass",   "_per_pass",    "_forward_pass",
        "_backward_pass", "_first_pass", "_second_pass", "_third_pass",  "_last_pass",
        "_final_pass",    "_one_pass",   "_two_pass",    "_single_pass", "_multi_pass",
        "_lowpass",       "_highpass",   "_bandpass",    "_twopass",     "_multipass",
        "_npass",         "_maxpass",    "_bypass",      "_compass",     NULL};
    bool is_variable = name_length >= 4 && strncmp(name + name_length - 4, "PASS", 4) == 0;
    if (!(is_variable || ends_in_one_of(parts, endings)) || ends_in_one_of(parts, other_passes))
        return false;
    bool is_number =
        strspn(value, DIGITS ".") >= length && (length < 4 || memchr(value, '.', length));
    bool is_folder = name_length == strlen("--pwd") && text_starts_with(name, "--pwd") &&
                     (strspn(value, LETTERS "_-.") >= length || memchr(value, '/', length));
    return !is_number && !is_folder && *value != '/' && !is_quantity(parts, value, length);
}

bool is_named_secret(const char *name, size_t name_length, const char *value, size_t value_length)
{
    static const char *const always[] = {
        "password",    "passwd",           "passphrase",  "secret",         "token",
        "apikey",      "authorization",    "credentials", "credential",     "cookie",
        "_creds",      "api_key",          "access_key",  "secret_key",     "secretkey",
        "private_key", "license_key",      "account_key", "encryption_key", "auth_key",
        "master_key",  "subscription_key", "accesskey",   "_auth",          "_jwt",
        "webhook",     "webhook_url",      NULL};
    /* Language models have tokens too. */
    static const char *const never[] = {
        "_eos_token", "_bos_token",   "_pad_token",  "_unk_token", "_sep_token",
        "_cls_token", "_mask_token",  "_stop_token", "_end_token", "_start_token",
        "_per_token", "_first_token", "_max_token",  NULL};
    static const char *const if_random[] = {"_key", "_sig", "_signature", NULL};

    char *parts = parts_of(name, name_length);
    bool counts_tokens = text_ends_with(parts, "token") && is_quantity(parts, value, value_length);
    bool is_secret = (ends_in_one_of(parts, always) && !counts_tokens) ||
                     is_short_for_password(name, name_length, parts, value, value_length) ||
                     (ends_in_one_of(parts, if_random) && looks_random(value, value_length));
    is_secret = is_secret && value_length && !is_yes_or_no(value, value_length) &&
                !ends_in_one_of(parts, never) && !text_starts_with(parts, "_no_");
    free(parts);
    return is_secret;
}

size_t known_token_length(const char *text)
{
    static const struct {
        const char *prefix;
        size_t least;      /* after it */
        bool may_be_words; /* as hf_energy_of_the_molecule is, so it must look random too */
    } shapes[] = {
        {"ghp_", 30},      {"gho_", 30},        {"ghu_", 30},       {"ghs_", 30},
        {"ghr_", 30},      {"github_pat_", 30}, {"glpat-", 20},     {"xoxb-", 20},
        {"xoxp-", 20},     {"xoxa-", 20},       {"AKIA", 16},       {"ASIA", 16, true},
        {"AIza", 30},      {"ya29.", 30},       {"pypi-Ag", 30},    {"sk_live_", 20},
        {"sk_test_", 20},  {"wandb_v1_", 30},   {"sk-ant-", 30},    {"sk-proj-", 30},
        {"sk-", 20, true}, {"hf_", 30, true},   {"npm_", 30, true}, {"eyJ", 30},
    };
    if (text_starts_with(text, "-----BEGIN ") && strstr(text, "PRIVATE KEY"))
        return strlen(text);
    for (size_t i = 0; i < LENGTH_OF(shapes); i++) {
        if (!text_starts_with(text, shapes[i].prefix))
            continue;
        const char *rest = text + strlen(shapes[i].prefix);
        if (strspn(rest, shapes[i].may_be_words ? ALPHANUMERIC : ALPHANUMERIC "_-.") >=
            shapes[i].least)
            return strspn(text, ALPHANUMERIC "_-.");
    }
    return 0;
}

const struct client password_clients[] = {
    {"mysql", NULL, "-p", PASSWORD_ATTACHED},
    {"mysqldump", NULL, "-p", PASSWORD_ATTACHED},
    {"mysqladmin", NULL, "-p", PASSWORD_ATTACHED},
    {"mariadb", NULL, "-p", PASSWORD_ATTACHED},
    {"mongosh", NULL, "-p", PASSWORD_EITHER_WAY},
    {"sshpass", NULL, "-p", PASSWORD_EITHER_WAY},
    {"redis-cli", NULL, "-a", PASSWORD_EITHER_WAY},
    {"docker", "login", "-p", PASSWORD_EITHER_WAY},
    {"podman", "login", "-p", PASSWORD_EITHER_WAY},
    {"podman-hpc", "login", "-p", PASSWORD_EITHER_WAY},
    {"skopeo", "login", "-p", PASSWORD_EITHER_WAY},
    {"apptainer", "login", "-p", PASSWORD_EITHER_WAY},
    {"singularity", "login", "-p", PASSWORD_EITHER_WAY},
    {"oras", "login", "-p", PASSWORD_EITHER_WAY},
    {"helm", "login", "-p", PASSWORD_EITHER_WAY},
    {"az", "login", "-p", PASSWORD_EITHER_WAY},
    {"oc", "login", "-p", PASSWORD_EITHER_WAY},
    {"curl", NULL, "-u", PASSWORD_AFTER_USER},
    {"wandb", "login", "login", PASSWORD_OPERAND},
};
