/* A file of JSON for each CPU model, set of kernels and count of cores. */
#include "sources/roofline/roofs/roofs.h"

#include "util/alloc.h"
#include "util/files.h"
#include "util/text.h"
#include "util/user.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FILE_BYTES = 1 << 16
};

static char *file_name(const struct roofs *roofs)
{
    return xformat("roofs-%016" PRIx64 "-%s-%" PRId64 ".json", text_hash(roofs->cpu),
                   roofs->instructions, roofs->cores);
}

bool roofs_recall(struct roofs *roofs, const char *folder)
{
    char *path = user_expand_home(folder), *name = file_name(roofs);
    char *text = file_read(path, name, MOST_FILE_BYTES, NULL);
    json_t *stored = text ? json_loads(text, 0, NULL) : NULL;
    double rates[ROOF_COUNT];
    bool is_whole = true;
    for (int roof = 0; roof < ROOF_COUNT; roof++) {
        const json_t *rate = json_object_get(json_object_get(stored, "rates"), roof_labels[roof]);
        rates[roof] = json_number_value(rate);
        is_whole &= json_is_number(rate) && rates[roof] >= 0 && rates[roof] < 1e18;
    }
    if (is_whole)
        memcpy(roofs->rates, rates, sizeof rates);
    json_decref(stored);
    free(text);
    free(name);
    free(path);
    return is_whole;
}

int roofs_remember(const struct roofs *roofs, const char *folder, struct error *error)
{
    json_t *rates = json_object();
    for (int roof = 0; roof < ROOF_COUNT; roof++)
        json_object_set_new(rates, roof_labels[roof], json_real(roofs->rates[roof]));
    char *cpu = text_valid_utf8(roofs->cpu);
    json_t *stored = json_pack("{s:s,s:s,s:I,s:o}", "cpu", cpu, "instructions", roofs->instructions,
                               "cores", (json_int_t)roofs->cores, "rates", rates);
    char *text = json_dumps(stored, JSON_INDENT(2)), *path = user_expand_home(folder);
    char *name = file_name(roofs);
    int result = !text                            ? fail(error, "out of memory")
                 : folder_create(path, error) < 0 ? -1
                                                  : file_write(path, name, text, error);
    free(name);
    free(path);
    free(text);
    json_decref(stored);
    free(cpu);
    return result;
}
