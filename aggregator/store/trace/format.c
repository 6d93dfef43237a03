#include "store/trace/format.h"

static const struct column long_columns[] = {
    INTEGER_COLUMN(struct long_row, event, NULL),
    INTEGER_COLUMN(struct long_row, duration_ns, "ns"),
    INTEGER_COLUMN(struct long_row, is_cut, NULL),
};
const struct schema long_schema = SCHEMA_OF(struct long_row, long_columns);

hid_t stored_event_type(void)
{
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct stored_event));
    H5Tinsert(type, "begin_unix_ns", offsetof(struct stored_event, begin_unix_ns),
              H5T_NATIVE_INT64);
    H5Tinsert(type, "duration_ns", offsetof(struct stored_event, duration_ns), H5T_NATIVE_UINT32);
    H5Tinsert(type, "node", offsetof(struct stored_event, node), H5T_NATIVE_UINT32);
    return type;
}
