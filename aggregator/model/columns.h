/* Shorthand for the files that define schemas. Each table sets ROW to its struct. */
#ifndef MODEL_COLUMNS_H
#define MODEL_COLUMNS_H

#include "model/table.h"

#define INTEGER(field) INTEGER_COLUMN(ROW, field, NULL)
#define BYTES(field) INTEGER_COLUMN(ROW, field, "B")
#define REAL(field) REAL_COLUMN(ROW, field, NULL)
#define SECONDS(field) REAL_COLUMN(ROW, field, "s")
#define TEXT(field) TEXT_COLUMN(ROW, field)
#define NESTED(name, type, field, unit)                 \
    {                                                   \
        name, type, offsetof(ROW, field), unit, 0, NULL \
    }

/* Columns that a later format version added to a table. */
#define SINCE(version, name, type, field, unit)                  \
    {                                                            \
        name, type, offsetof(ROW, field), unit, 0, NULL, version \
    }
#define SINCE_2(name, type, field, unit) SINCE(2, name, type, field, unit)
#define SINCE_3(name, type, field, unit) SINCE(3, name, type, field, unit)
#define SINCE_4(name, type, field, unit) SINCE(4, name, type, field, unit)
#define SINCE_5(name, type, field, unit) SINCE(5, name, type, field, unit)
#define SECONDS_SINCE_2(field) SINCE_2(#field, COLUMN_REAL, field, "s")
#define TEXT_SINCE_3(field) SINCE_3(#field, COLUMN_TEXT, field, NULL)

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): `field` names a member */
#define SPREAD_COLUMNS_OF(COLUMN, name, field) \
    COLUMN(name "_sum_s", COLUMN_REAL, field.sum, "s"), \
    COLUMN(name "_min_s", COLUMN_REAL, field.min, "s"), \
    COLUMN(name "_mean_s", COLUMN_REAL, field.mean, "s"), \
    COLUMN(name "_max_s", COLUMN_REAL, field.max, "s"), \
    COLUMN(name "_max_rank", COLUMN_INTEGER, field.max_rank, NULL)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
