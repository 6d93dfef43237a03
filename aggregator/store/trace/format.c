#include "store/trace/format.h"

#include "store/batch.h"
#include "store/dataset.h"
#include "store/file_ids.h"
#include "util/alloc.h"

#include <stdlib.h>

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

hid_t create_growing(hid_t group, const char *name, hid_t type, hsize_t chunk_rows)
{
    hid_t space = H5Screate_simple(1, &(hsize_t){0}, &(hsize_t){H5S_UNLIMITED});
    hid_t properties = H5Pcreate(H5P_DATASET_CREATE), access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_obj_track_times(properties, false);
    H5Pset_chunk(properties, 1, &chunk_rows);
    H5Pset_fletcher32(properties);
    /* With no cache, a full disk fails the write that meets it. */
    H5Pset_chunk_cache(access, 0, 0, 1);
    hid_t dataset = H5Dcreate2(group, name, type, space, H5P_DEFAULT, properties, access);
    hid_release(access);
    hid_release(properties);
    hid_release(space);
    return dataset;
}

int64_t rows_in(hid_t dataset)
{
    hid_t space = H5Dget_space(dataset);
    int64_t count = H5Sget_simple_extent_npoints(space);
    hid_release(space);
    return count;
}

bool open_trace_group(hid_t file, int64_t rank, hid_t *group)
{
    char *name = xformat(RANK_GROUP, rank);
    *group = H5Gopen2(file, name, H5P_DEFAULT);
    /* Beside batches, a rank has a group only for its trace. */
    bool is_sound = *group >= 0 || (H5Lexists(file, name, H5P_DEFAULT) == 0 &&
                                    H5Lexists(file, BATCH_PREFIX "0", H5P_DEFAULT) > 0);
    free(name);
    return is_sound;
}
