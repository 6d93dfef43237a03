#include "store/attribute.h"

#include <stdbool.h>
#include <string.h>

void hid_release(hid_t id)
{
    if (id >= 0)
        H5Idec_ref(id);
}

hid_t text_type(size_t size)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

int attribute_write(hid_t object, const char *name, hid_t type, hid_t space, const void *data)
{
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    int result = H5Awrite(attribute, type, data) < 0 ? -1 : 0;
    hid_release(attribute);
    hid_release(space);
    return result;
}

int attribute_write_text(hid_t object, const char *name, const char *text)
{
    hid_t type = text_type(strlen(text));
    int result = attribute_write(object, name, type, H5Screate(H5S_SCALAR), text);
    hid_release(type);
    return result;
}

int attribute_write_integer(hid_t object, const char *name, int64_t value)
{
    return attribute_write(object, name, H5T_NATIVE_INT64, H5Screate(H5S_SCALAR), &value);
}

static int read_attribute(hid_t object, const char *name, hid_t type, void *values, size_t count)
{
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    bool read = H5Sget_simple_extent_npoints(space) == (hssize_t)count &&
                H5Aread(attribute, type, values) >= 0;
    hid_release(space);
    hid_release(attribute);
    return read ? 0 : -1;
}

int attribute_read_text(hid_t object, const char *name, char *text, size_t size)
{
    hid_t type = text_type(size - 1);
    text[size - 1] = '\0';
    int result = read_attribute(object, name, type, text, 1);
    hid_release(type);
    return result;
}

int attribute_read_integers(hid_t object, const char *name, int64_t *values, size_t count)
{
    return read_attribute(object, name, H5T_NATIVE_INT64, values, count);
}
