"""Once a journal is full of names, a node serves one region after another."""

import pytest
from harness import WITH_JOBPROF
from mpis import ENVIRONMENT, OPEN_MPI, table

pytestmark = pytest.mark.slow

OTHER = "(other regions)"


def test_a_region_gets_no_exchange_or_work_of_those_before_it_in_its_node(shell, programs):
    compiler = OPEN_MPI.tool("mpicc")
    program = programs.build("waits/many_regions.c", *WITH_JOBPROF, compiler=compiler)
    (shell.folder / "job.yaml").write_text("{keep_rank_files: true, limits: {journal: 1MiB}}")
    run = ("jobprof", "run", "--profile", "job.yaml", "-o", "out", "--")
    shell.run(*run, *OPEN_MPI.launch(1, program), env=ENVIRONMENT)
    path = shell.folder / "out/step-0/rank-0.h5"
    tree = table(path, "rank-0/tree")

    def region(node):
        row = tree[node]
        return tree[row["parent"]]["name"] if row["name"] == "MPI_Sendrecv" else row["name"]

    names = ["start", *(f"item {i}" for i in range(200)), "stall"]
    exchanges = table(path, "rank-0/sampled_exchanges")
    regions = {row["tag"]: region(row["node"]) for row in exchanges}
    assert regions[0] == "start" and regions[201] == "stall" and OTHER in regions.values()
    assert all(name in (names[tag], OTHER) for tag, name in regions.items())
    assert all(row["site"] >= 0 for row in exchanges)

    activities = [row for row in table(path, "rank-0/sampled_activities") if row["node"] >= 0]
    worked_in = {region(row["node"]) for row in activities}
    assert {"start", "stall", OTHER} <= worked_in
    assert not any(name.startswith("quiet") for name in worked_in)
