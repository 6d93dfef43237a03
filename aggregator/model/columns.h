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

/* clang-format off */
#define LABEL(field, labels) {#field, COLUMN_LABEL, offsetof(ROW, field), NULL, 0, labels}
#define IN_ROLE(field, unit, of) {#field, COLUMN_INTEGER, offsetof(ROW, field), unit, .role = (of)}
#define KEY(field, unit) IN_ROLE(field, unit, ROLE_KEY)
#define NODE(field) IN_ROLE(field, NULL, ROLE_NODE)
#define NODE_OR_NONE(field) IN_ROLE(field, NULL, ROLE_NODE_OR_NONE)

/* NOLINTBEGIN(bugprone-macro-parentheses): `field` names a member */
#define SPREAD_COLUMNS_OF(name, field) \
    NESTED(name "_sum_s", COLUMN_REAL, field.sum, "s"), \
    NESTED(name "_min_s", COLUMN_REAL, field.min, "s"), \
    NESTED(name "_mean_s", COLUMN_REAL, field.mean, "s"), \
    NESTED(name "_max_s", COLUMN_REAL, field.max, "s"), \
    NESTED(name "_max_rank", COLUMN_INTEGER, field.max_rank, NULL)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
