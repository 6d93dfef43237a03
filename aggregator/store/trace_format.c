#include "store/trace_format.h"

#include "store/dataset.h"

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

bool transfer_rows(hid_t dataset, hid_t type, hsize_t first, hsize_t count, void *rows, bool writes)
{
    hid_t stored = H5Dget_space(dataset), memory = H5Screate_simple(1, &count, NULL);
    bool done = H5Sget_simple_extent_ndims(stored) == 1 &&
                H5Sselect_hyperslab(stored, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
                (writes ? H5Dwrite(dataset, type, memory, stored, H5P_DEFAULT, rows)
                        : H5Dread(dataset, type, memory, stored, H5P_DEFAULT, rows)) >= 0;
    hid_release(memory);
    hid_release(stored);
    return done;
}
