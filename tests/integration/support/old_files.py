"""Turns a file into one of the first format."""

import h5py
from numpy.lib.recfunctions import repack_fields

# The columns of the tables that have grown since. These lists never change.
TOTALS = "parent kind name calls bytes_sent bytes_received shortest_s longest_s"
SPREADS = " ".join(
    f"{figure}_{part}"
    for figure in ("time", "self", "mpi")
    for part in ("sum_s", "min_s", "mean_s", "max_s", "max_rank")
)
VERSION_1 = {
    "rank": {"tree": f"{TOTALS} time_s self_s mpi_s"},
    "step": dict.fromkeys(("tree", "calls"), f"{TOTALS} ranks {SPREADS}"),
}
RANKS_IN_VERSION_1 = """
    rank node host pid cpus command mpi_library pmix_namespace instrumented uses_mpi complete
    ended exit_code signal start_unix_s end_unix_s elapsed_s paused_s window_s mpi_s init_s
    init_pmix_s finalize_s user_cpu_s system_cpu_s peak_memory_bytes read_bytes written_bytes
"""


def turn_into_version_1(path, without=()):
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 1
        for name, group in file.items():
            tables = VERSION_1[name.split("-")[0]] | {"ranks": RANKS_IN_VERSION_1}
            tables["launch"] = "launch_id job_id job_name user step_id command features ranks"
            group.attrs.clear()
            for table in list(group):
                rows = group.pop(table)[()]
                kept = [column for column in rows.dtype.names if column != "checksum"]
                if table not in ("rank_trees", *without) and not table.startswith("digest"):
                    group[table] = repack_fields(rows[tables.get(table, " ".join(kept)).split()])
