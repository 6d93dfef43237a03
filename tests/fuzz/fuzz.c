#include "fuzz.h"

#include <unistd.h>

_Noreturn void fuzz_fail(const char *file, int line, const char *what)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, what);
    abort();
}

/* The linker puts this in the place of path_installed. */
char *__wrap_path_installed(const char *relative)
{
    return xstrdup(relative);
}

void fuzz_write(const char *folder, const char *name, const char *text)
{
    struct error error;
    require(folder_create(folder, &error) == 0 && file_write(folder, name, text, &error) == 0);
}

void fuzz_enter_scratch(void)
{
    char folder[] = "scratch.XXXXXX";
    require(mkdtemp(folder) && chdir(folder) == 0);
    fuzz_write("share/jobprof/presets", "light.yaml", "profile: -regions\n");
    fuzz_write("share/jobprof/presets", "quiet.yaml", "summary: no\n");
}

char *fuzz_text(const uint8_t *data, size_t size)
{
    return xstrndup(size ? (const char *)data : "", size);
}

void require_same_values(const struct table *a, const struct table *b)
{
    require(a->count == b->count);
    FOR_EACH_ROW (const struct setting_row, row, a) {
        const struct setting_row *other = settings_find(b, row->key);
        require(other && strcmp(other->value, row->value) == 0);
    }
}
