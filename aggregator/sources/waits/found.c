#include "sources/waits/found.h"

#include "model/columns.h"

static const struct column cause_text[] = {TEXT_COLUMN(struct found_cause, function)};
static const struct schema wait_schema = {.row_size = sizeof(struct found_wait)},
                           partner_schema = {.row_size = sizeof(struct found_partner)},
                           cause_schema = SCHEMA_OF(struct found_cause, cause_text),
                           path_schema = {.row_size = sizeof(struct found_path)};

void found_init(struct found *found)
{
    *found = (struct found){.waits.schema = &wait_schema,
                            .partners.schema = &partner_schema,
                            .causes.schema = &cause_schema,
                            .path.schema = &path_schema,
                            .ideal_ns = NOT_KNOWN,
                            .sampled_wait_ns = NOT_KNOWN};
}

void found_destroy(struct found *found)
{
    table_clear(&found->waits);
    table_clear(&found->partners);
    table_clear(&found->causes);
    table_clear(&found->path);
}
