"""What GPU recording does when it runs out of room."""

from gpus import device, exactly, kernel, write_scripts
from mpis import ENVIRONMENT


def test_kernels_whose_names_find_no_room_keep_their_time(shell, player):
    count = 600
    kernels = [kernel(f"k{n}", 10 * n, 10 * n + 3) for n in range(count)]
    write_scripts(shell, [[device(0), *kernels, ("settle",)]])
    (shell.folder / "job.yaml").write_text("limits: {journal: 1MiB}\n")
    shell.run("jobprof", "run", "--profile", "job.yaml", "-o", "out", "--", player, env=ENVIRONMENT)
    rows = {row["name"]: row for row in shell.step("out")["gpu"]}
    assert 100 < rows["(other kernels)"]["calls"] < count - 100
    assert sum(row["calls"] for row in rows.values()) == count
    assert sum(row["time_s"]["sum"] for row in rows.values()) == exactly(3 * count)
