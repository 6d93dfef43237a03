#include "model/digest.h"

#include "model/columns.h"

/* clang-format off */

#define ROW struct digest_row
#define PART_COLUMNS(part, key) SPREAD_COLUMNS_OF("split_" key, split.parts[part]),
static const struct column digest_columns[] = {
    INTEGER(ranks), INTEGER(nodes), INTEGER(complete), INTEGER(uses_mpi), INTEGER(measured_mpi),
    INTEGER(files_left_out), INTEGER(unsaved_traces), INTEGER(checkpoint_ranks), TEXT(mpi_library),
    SECONDS(start_unix_s), SECONDS(elapsed_s), SECONDS(paused_s),
    SECONDS(efficiency.window_s), SECONDS(efficiency.mean_compute_s),
    SECONDS(efficiency.max_compute_s), REAL(efficiency.load_balance),
    REAL(efficiency.communication), REAL(efficiency.parallel), REAL(efficiency.mpi_share),
    INTEGER(efficiency.slowest_rank), TEXT(efficiency.slowest_node),
    REAL(efficiency.serialisation), REAL(efficiency.transfer),
    SECONDS(init_s), SECONDS(init_pmix_s), SECONDS(init_rest_s), SECONDS(cpu_s),
    BYTES(read_bytes), BYTES(written_bytes), BYTES(peak_memory_bytes), INTEGER(peak_memory_rank),
    INTEGER(endings), INTEGER(warnings),
    TEXT(executable), INTEGER(cores),
    INTEGER(healthy), TEXT(verdict),
    SPLIT_PART_LIST(PART_COLUMNS)
    SPREAD_COLUMNS_OF("life", split.life), INTEGER(split.measured_ranks),
    SECONDS(split.launched_s),
};
const struct schema digest_schema = SCHEMA_OF(ROW, digest_columns);
#undef ROW

#define ROW struct ending_row
static const struct column ending_columns[] = {
    TEXT(how), TEXT(ranks), TEXT(node), NODE_OR_NONE(inside), SECONDS(inside_s), INTEGER(is_failure),
};
const struct schema ending_schema = SCHEMA_OF(ROW, ending_columns);
#undef ROW

#define ROW struct sentence_row
static const struct column sentence_columns[] = {TEXT(text), TEXT(code)};
const struct schema sentence_schema = SCHEMA_OF(ROW, sentence_columns);
#undef ROW

#define ROW struct finding_row
static const struct column finding_columns[] = {
    TEXT(rule), TEXT(title), TEXT(evidence), TEXT(next_step), SECONDS(stake_s), REAL(share),
    INTEGER(is_risk),
};
const struct schema finding_schema = SCHEMA_OF(ROW, finding_columns);
#undef ROW

/* clang-format on */
