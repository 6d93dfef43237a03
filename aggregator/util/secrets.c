#include "util/secrets.h"

#include "util/secret_kinds.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MASK "***"
#define SPACES " \t\r\n"
#define QUOTES "\"'"

struct span {
    const char *start, *end;
};

/* How far the command of one of `password_clients` has got. */
struct client_use {
    bool is_named;
    bool takes_password; /* it is past its subcommand, and has not had one */
    const char *end;     /* of its command, if that is within this word */
};

/* One word of a command, or one value. It may hold a whole command of a shell's, or JSON. */
struct scan {
    const char *text;
    bool *is_hidden; /* for each byte */
    bool is_code;    /* so a space ends even a value that the text begins with */
    /* These pass from word to word. */
    struct client_use uses[CLIENT_COUNT];
    char *last_option;     /* the word before, unless it has a value of its own */
    bool last_name_is_set; /* the word "set" or "setenv" */
    bool is_being_set;     /* the last name came after such a word */
};

static size_t length_of(struct span span)
{
    return (size_t)(span.end - span.start);
}

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static bool span_is(struct span span, const char *text)
{
    return length_of(span) == strlen(text) && strncmp(span.start, text, strlen(text)) == 0;
}

static void hide(struct scan *scan, struct span span)
{
    memset(scan->is_hidden + (span.start - scan->text), true, length_of(span));
}

static const char *find_unescaped(const char *at, const char *ends)
{
    while (*at && !strchr(ends, *at))
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at;
}

/* A value within longer text: what is quoted, or else up to one of `ends`. */
static struct span value_at(const char *at, const char *ends)
{
    if (at[0] == '\\' && at[1] == '"') { /* JSON within a shell's quotes */
        const char *end = strstr(at + 2, "\\\"");
        return (struct span){at + 2, end ? end : at + strlen(at)};
    }
    if (is_one_of(*at, QUOTES))
        return (struct span){at + 1, find_unescaped(at + 1, (char[]){*at, '\0'})};
    const char *end = find_unescaped(at, ends);
    while (end > at && is_one_of(end[-1], QUOTES ";,})"))
        end--;
    return (struct span){at, end};
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || is_one_of(character, "_-.");
}

/* Skips white space, and the backslashes that continue a line. */
static const char *past_spaces(const char *at)
{
    while (is_one_of(*at, SPACES) || text_starts_with(at, "\\\n"))
        at++;
    return at;
}

/* Hides the secrets of scheme://user:password@host and scheme://token@host, and returns where to go
 * on. Passwords are often not encoded, so they may hold any of / : @. */
static const char *scan_url(struct scan *scan, const char *user)
{
    struct span url = {user, user + strcspn(user, SPACES)};
    static const char *const ends[] = {"://", "@sha256:"}; /* another URL; an image's digest */
    for (size_t i = 0; i < LENGTH_OF(ends); i++) {
        const char *end = memmem(user, length_of(url), ends[i], strlen(ends[i]));
        url.end = end ? end : url.end;
    }
    const char *at_sign = memrchr(user, '@', length_of(url));
    struct span name = {user, user + strcspn(user, ":/?" SPACES)};
    if (!at_sign)
        return *name.end == ':' && name.end < url.end ? name.end : user;
    const char *colon = name.end;
    size_t digits = *colon == ':' ? strspn(colon + 1, "0123456789") : 0;
    bool is_port = digits && is_one_of(colon[1 + digits], "/?");
    bool has_password = *colon == ':' && colon < at_sign && !is_port;
    if (!has_password)
        name.end = memrchr(user, '@', length_of(name));
    if (name.end && looks_random(user, length_of(name)))
        hide(scan, name);
    if (!has_password)
        return user;
    hide(scan, (struct span){colon + 1, at_sign});
    return at_sign;
}

/* NAME=value, Name: value and "name": "value". */
static void scan_assignment(struct scan *scan, struct span name)
{
    char before = name.start > scan->text ? name.start[-1] : '\0';
    const char *after_quote = name.end + strspn(name.end, "\\" QUOTES);
    const char *sign = after_quote + strspn(after_quote, " ");
    if (!(*sign == '=' || (*sign == ':' && before != '/' && !is_one_of(sign[1], ":/"))))
        return;
    bool is_spaced = *sign == ':' || sign > name.end;
    const char *start = sign + 1 + (is_spaced ? strspn(sign + 1, " ") : 0);
    struct span value = value_at(start, is_one_of(before, "?&") ? "&" SPACES : SPACES);
    if (!before && !scan->is_code)
        value = (struct span){start, start + strlen(start)};
    else if (is_one_of(before, QUOTES) && after_quote == name.end && value.start == start)
        value.end = find_unescaped(start, (char[]){before, '\0'});
    if (is_named_secret(name.start, length_of(name), value.start, length_of(value)))
        hide(scan, value);
}

static bool looks_like_option(struct span word)
{
    return *word.start == '-' && (word.start[1] == '-' || length_of(word) <= 2);
}

/* Returns the ; | && or newline that ends a shell's command, or NULL. */
static const char *end_of_command(const char *at)
{
    for (at += strspn(at, QUOTES); *(at = find_unescaped(at, ";|&\n(`" QUOTES)); at++) {
        if (is_one_of(*at, "(`" QUOTES)) {
            at = find_unescaped(at + 1, *at == '(' ? ")" : (char[]){*at, '\0'});
            if (!*at)
                break;
        } else if (*at != '&' || is_one_of(at[1], "&" SPACES)) { /* not 2>&1 */
            return at;
        }
    }
    return NULL;
}

static bool takes_password_at(const struct client_use *use, const char *at)
{
    return use->takes_password && (!use->end || at < use->end);
}

static void hide_after_user(struct scan *scan, struct span value)
{
    const char *colon = memchr(value.start, ':', length_of(value));
    if (colon && !isdigit((unsigned char)*value.start) && colon[1] != '/')
        hide(scan, (struct span){colon + 1, value.end});
}

/* Returns what follows curl's -u or -U, which may come after flags as in -sSu; or NULL. */
static const char *past_user_letter(const char *word)
{
    if (*word != '-')
        return NULL;
    const char *letter = word + 1 + strspn(word + 1, "fikLsSv");
    return is_one_of(*letter, "uU") ? letter + 1 : NULL;
}

static bool is_user_option(struct span option)
{
    return span_is(option, "--user") || span_is(option, "--proxy-user") ||
           past_user_letter(option.start) == option.end;
}

/* --password value, set password value, Bearer value, and curl's -u name:value. */
static void scan_pair(struct scan *scan, struct span option, struct span value)
{
    if (!length_of(value) || looks_like_option(value) || span_is(value, "="))
        return;
    for (size_t i = 0; i < CLIENT_COUNT; i++) {
        const struct client *client = &password_clients[i];
        if ((client->form == PASSWORD_EITHER_WAY || client->form == PASSWORD_OPERAND) &&
            takes_password_at(&scan->uses[i], value.start) && span_is(option, client->option)) {
            hide(scan, value);
            scan->uses[i] = (struct client_use){0};
        }
    }
    if (is_user_option(option))
        hide_after_user(scan, value);
    else if (span_is(option, "Bearer") || span_is(option, "bearer") || span_is(option, "BEARER") ||
             ((*option.start == '-' || scan->is_being_set) &&
              is_named_secret(option.start, length_of(option), value.start, length_of(value))))
        hide(scan, value);
}

/* The value that begins at `start`, within the option `name`. */
static struct span attached_value(const struct scan *scan, struct span name, const char *start)
{
    return name.start == scan->text ? (struct span){start, start + strlen(start)}
                                    : value_at(start, SPACES);
}

/* Hides a password that is part of this name, as in -pvalue. */
static void scan_client_option(struct scan *scan, struct span name, const struct client *client,
                               struct client_use *use)
{
    if (client->form == PASSWORD_OPERAND) {
        if (looks_random(name.start, length_of(name)))
            hide(scan, name);
    } else if (client->form == PASSWORD_AFTER_USER) {
        const char *user = past_user_letter(name.start);
        if (user)
            hide_after_user(scan, attached_value(scan, name, user));
    } else if (text_starts_with(name.start, client->option)) {
        struct span value = attached_value(scan, name, name.start + strlen(client->option));
        bool is_quoted_alone = name.start > scan->text && span_is(name, client->option) &&
                               is_one_of(*name.end, QUOTES) && name.start[-1] == *name.end;
        if (length_of(value) && !is_quoted_alone && !text_starts_with(value.start, "\\\n")) {
            hide(scan, value);
            *use = (struct client_use){0};
        }
    }
}

static void follow_clients(struct scan *scan, struct span name)
{
    bool ends_word = !*name.end || is_one_of(*name.end, SPACES QUOTES "\\");
    for (size_t i = 0; i < CLIENT_COUNT; i++) {
        const struct client *client = &password_clients[i];
        struct client_use *use = &scan->uses[i];
        if (use->end && name.start > use->end)
            *use = (struct client_use){0};
        if (use->takes_password)
            scan_client_option(scan, name, client, use);
        else if (ends_word && span_is(name, client->program))
            *use = (struct client_use){true, !client->subcommand, end_of_command(name.end)};
        else if (use->is_named && span_is(name, client->subcommand))
            use->takes_password = true;
    }
}

static void scan_name(struct scan *scan, struct span name)
{
    scan->is_being_set = scan->last_name_is_set;
    scan->last_name_is_set = span_is(name, "set") || span_is(name, "setenv");
    hide(scan, (struct span){name.start, name.start + known_token_length(name.start)});
    scan_assignment(scan, name);
    follow_clients(scan, name);

    const char *next = name.end + strspn(name.end, QUOTES ",");
    const char *value = past_spaces(next + (*next == '=' && is_user_option(name)));
    if (value > next)
        scan_pair(scan, name, value_at(value, SPACES));
}

static char *with_masks(const struct scan *scan)
{
    struct buffer masked;
    FILE *out = buffer_open(&masked);
    for (size_t i = 0; scan->text[i]; i++)
        if (!scan->is_hidden[i])
            fputc(scan->text[i], out);
        else if (!i || !scan->is_hidden[i - 1])
            fputs(MASK, out);
    return buffer_close(&masked);
}

static char *mask(struct scan *scan, const char *text)
{
    const char *option = scan->last_option;
    scan->text = text;
    scan->is_hidden = xcalloc(strlen(text) + 1, sizeof *scan->is_hidden);
    scan->is_code = option && option[0] == '-' && option[1] != '-' && text_ends_with(option, "c");
    if (option)
        scan_pair(scan, (struct span){option, option + strlen(option)},
                  (struct span){text, text + strlen(text)});
    for (const char *at = text; *at;) {
        struct span name = {at, at};
        while (is_name_character(*name.end))
            name.end++;
        if (length_of(name))
            scan_name(scan, name);
        at = text_starts_with(name.end, "://") ? scan_url(scan, name.end + strlen("://"))
             : length_of(name)                 ? name.end
                                               : at + 1;
    }
    for (size_t i = 0; i < CLIENT_COUNT; i++)
        if (scan->uses[i].end)
            scan->uses[i] = (struct client_use){0};
    char *masked = with_masks(scan);
    free(scan->is_hidden);
    return masked;
}

void secrets_mask_value(const char *name, char **value)
{
    char *old = *value;
    *value = is_named_secret(name, strlen(name), old, strlen(old)) ? xstrdup(MASK)
                                                                   : mask(&(struct scan){0}, old);
    free(old);
}

void secrets_mask_words(struct names *words)
{
    struct scan scan = {0};
    for (size_t i = 0; i < words->count; i++) {
        char *word = words->items[i];
        words->items[i] = mask(&scan, word);
        free(scan.last_option);
        scan.last_option = strpbrk(word, "=" SPACES) ? NULL : xstrdup(word);
        free(word);
    }
    free(scan.last_option);
}
