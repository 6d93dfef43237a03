"""The index of jobs, in a home of the test's own."""

from harness import wait_until

INDEX = "SLURM_JOBPROF_INDEX"


def use_home(shell):
    """Gives the shell's jobs a home of their own, and returns where their index will be."""
    home = shell.folder / "home"
    home.mkdir()
    shell.environment = {k: v for k, v in shell.environment.items() if k != INDEX}
    shell.environment["HOME"] = str(home)
    return home / ".local/state/jobprof/jobs"


def wait_for_entries(index, count, has_ended=1):
    """A job does not wait for its entry."""

    def entries():
        found = sorted(index.glob(f"*has_ended={has_ended}*"))
        return found if len(found) == count else None

    return wait_until(entries, f"{count} entries in the index")
