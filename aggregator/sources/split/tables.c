#include "sources/split/tables.h"

#include "model/columns.h"

/* clang-format off */
#define ROW struct region_split_row
#define PART_COLUMN(part, key) NESTED(key "_us", COLUMN_INTEGER, us[part], "us"),
static const struct column region_columns[] = {NODE(node), SPLIT_PART_LIST(PART_COLUMN)};
const struct schema region_split_schema = SCHEMA_OF(ROW, region_columns);
#undef ROW

#define PART_LABEL(part, key) [part] = (key),
static const char *const part_labels[] = {SPLIT_PART_LIST(PART_LABEL) NULL};

#define ROW struct split_timeline_row
static const struct column timeline_columns[] = {
    INTEGER(rank), LABEL(part, part_labels), SECONDS(span_s),
    {"time_s", COLUMN_REAL, offsetof(ROW, s), "s", SPLIT_BINS, NULL},
};
const struct schema split_timeline_schema = SCHEMA_OF(ROW, timeline_columns);
#undef ROW
/* clang-format on */

bool region_splits_are_sound(const struct profile *profile, const struct table *rows)
{
    (void)profile;
    FOR_EACH_ROW (const struct region_split_row, row, rows)
        for (int part = 0; part < SPLIT_PARTS; part++)
            if (row->us[part] < 0)
                return false;
    return true;
}
