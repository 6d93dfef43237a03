"""How fast `jobprof site` is over many jobs, against a bare loop that reads the same tables."""

import json
import os
import shutil
import time
from pathlib import Path

from common import JOBPROF, TOOLS, Figures, Rows, build, run

JOBS, USERS = 10_000, 50
REPEATS = 3

SITE_ROWS: Rows = {
    "site of 10,000 jobs": ("s", 10),
    "site of 10,000 jobs, one core": ("s", None),
    "site on one core, against a bare loop": ("x", None),
}


def make_pattern(user: int) -> str:
    folder = f"site-patterns/{user}"
    options = {"job": 1_000_000, "user": f"user{user}", "account": f"account{user % 7}"}
    options |= {"command": f"./model{user % 11}", "slower": 1 + user, "rows": 10, "per_node": 1}
    words = (f"{name}={value}" for name, value in options.items())
    run(str(TOOLS / "generate_ranks"), folder, str(1 + user % 8), *words)
    run(JOBPROF, "merge", folder)
    return f"{folder}/profile.h5"


def seconds_of(*command: str) -> float:
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def site_costs() -> Figures:
    """Wall times, with the files in the page cache."""
    program = build("site_jobs", "cc", *run("pkg-config", "--cflags", "--libs", "hdf5").split())
    Path("site").mkdir()
    run(program, "make", "site", str(JOBS), *(make_pattern(user) for user in range(USERS)))
    view = json.loads(run(JOBPROF, "site", "--format", "json", "--by", "user", "site"))
    if (view["total"]["jobs"], len(view["users"])) != (JOBS, USERS):
        raise RuntimeError(f"the view is incomplete: {view['total']}, {view['left_out']}")

    one_core = ("taskset", "--cpu-list", str(min(os.sched_getaffinity(0))))
    commands = [
        (JOBPROF, "site", "site"),
        (*one_core, JOBPROF, "site", "site"),
        (*one_core, program, "read", "site", str(JOBS)),
    ]
    rounds = [[seconds_of(*command) for command in commands] for _ in range(REPEATS)]
    all_cores, alone, bare = (min(times) for times in zip(*rounds, strict=True))
    shutil.rmtree("site")
    shutil.rmtree("site-patterns")
    return dict(zip(SITE_ROWS, (all_cores, alone, alone / bare), strict=True))
