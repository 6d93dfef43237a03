#include "model/warnings.h"

#include "model/columns.h"
#include "model/format_5_gaps.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

static void upgrade(struct table *warnings)
{
    FOR_EACH_ROW (struct warning_row, row, warnings) {
        free((char *)row->code);
        row->code =
            xstrdup(row->rank == NOT_KNOWN ? gap_file_left_out.code : format_5_code(row->text));
    }
}

#define ROW struct warning_row
static const struct column warning_columns[] = {
    INTEGER(rank),
    TEXT(text),
    INTEGER(count),
    {"code", COLUMN_TEXT, offsetof(ROW, code), .since = 6},
};
const struct schema warning_schema = {warning_columns, LENGTH_OF(warning_columns), sizeof(ROW),
                                      .upgrade = upgrade};
#undef ROW

void profile_warn(struct profile *profile, int64_t rank, const struct gap *gap, const char *detail,
                  int64_t count)
{
    if (count <= 0)
        return;
    char *text = gap_text(gap, detail);
    table_append(&profile->warnings, &(struct warning_row){rank, text, count, gap->code});
    free(text);
}

void profile_warn_once(struct profile *profile, int64_t rank, const struct gap *gap,
                       const char *detail)
{
    char *text = gap_text(gap, detail);
    bool was_said = false;
    FOR_EACH_ROW (const struct warning_row, row, &profile->warnings)
        was_said |= strcmp(row->code, gap->code) == 0 && strcmp(row->text, text) == 0;
    free(text);
    profile_warn(profile, rank, gap, detail, !was_said);
}

size_t warnings_count(const struct table *warnings, const struct gap *gap)
{
    size_t count = 0;
    FOR_EACH_ROW (const struct warning_row, warning, warnings)
        count += strcmp(warning->code, gap->code) == 0;
    return count;
}
