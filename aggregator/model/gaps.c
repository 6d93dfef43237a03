#include "model/gaps.h"

#include "model/columns.h"
#include "model/profile.h"

#define ROW struct warning_row
static const struct column warning_columns[] = {INTEGER(rank), TEXT(text), INTEGER(count)};
const struct schema warning_schema = SCHEMA_OF(ROW, warning_columns);
#undef ROW

void profile_warn(struct profile *profile, int64_t rank, const char *text, int64_t count)
{
    table_append(&profile->warnings, &(struct warning_row){rank, text, count});
}
