"""What goes wrong at a site. The job must not notice, and its profile must be kept for later."""

import os
import re
import shlex
import shutil
import signal
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import sites
from harness import Cluster, batch, profiles, submit, wait_for_job, wait_until
from sites import needs_root

TASK = ("sh", "-c", "echo ran; exit 5")


def assert_ran(result, tasks=1):
    assert (result.returncode, result.stdout) == (5, "ran\n" * tasks), result.stderr


def jobprofs_lines(text):
    return [line for line in text.splitlines() if "jobprof" in line]


@pytest.mark.slow
@needs_root
@pytest.mark.parametrize(
    ("trouble", "cause", "asked"),
    [
        (sites.full, "No space left", True),
        (sites.full, "No space left", False),
        (sites.read_only, "Read-only", True),
        (sites.read_only, "Read-only", False),
        pytest.param(sites.stalled, "gave up on", True, marks=pytest.mark.full),
        (sites.stalled, "gave up on", False),
    ],
)
def test_output_that_cannot_be_written_is_recovered_by_the_next_step(
    site, member, trouble, cause, asked
):
    site.plug("deadline=3")
    site.automatic(rest=f"defaults: {{output: {member.folder}/out/%j}}")
    with trouble(member.folder / "out"):
        result = member.run("srun", "-N2", *["--profile"] * asked, *TASK, check=False, timeout=60)
        assert_ran(result, tasks=2)
        assert cause in (result.stderr if asked else site.node_logs())
        assert asked or not jobprofs_lines(result.stderr)
        assert len(site.spools()) == 2
    os.chown(member.folder / "out", member.account.pw_uid, -1)

    def recovered():
        member.run("srun", "--jobprof-dir=next", "true")
        return not site.spools()

    wait_until(recovered, "the next step to recover the journals", 20)
    (folder,) = (member.folder / "out").iterdir()
    step = member.step(folder)
    assert (step["nodes"], step["complete"], step["warnings"]) == (2, True, [])
    assert [rank["exit_code"] for rank in step["per_rank"]] == [5, 5]


@pytest.mark.slow
@needs_root
def test_a_job_that_did_not_ask_waits_for_a_stalled_output_only_once(site, member):
    site.plug("deadline=2")
    site.automatic(rest=f"defaults: {{output: {member.folder}/out/%j}}")
    before = site.node_logs().count("gave up")
    with sites.stalled(member.folder / "out"):
        result = member.run("salloc", "sh", "-c", "for n in 1 2 3; do srun -v env; done")
    assert result.stdout.count("preload.so") == 1
    assert (result.stderr + site.node_logs()).count("gave up") == before + 1

    assert "has just timed out" in member.run("jobprof", "doctor", check=False).stdout
    os.chown(member.folder / "out", member.account.pw_uid, -1)
    member.run("touch", "-d", "11 minutes ago", *site.spool.glob("*/job-stall"))
    member.run("srun", "true")
    wait_until(lambda: not site.spools(), "the recovery")
    assert [member.step(folder)["complete"] for folder in member.folder.glob("out/*")] == [True] * 2


@pytest.mark.slow
@needs_root
def test_short_automatic_jobs_do_not_wait_for_a_stalled_output(site, member):
    site.automatic("min_seconds: 1min", rest=f"defaults: {{output: {member.folder}/out/%j}}")
    before = site.node_logs()
    with sites.stalled(member.folder / "out"):
        result = member.run("srun", "-v", "-N2", *TASK, check=False)
        batch(member, "srun true")
    assert_ran(result, tasks=2)
    assert "gave up" not in result.stderr
    assert site.node_logs().count("gave up") == before.count("gave up")


@needs_root
@pytest.mark.full
def test_jobprof_run_gives_up_on_a_stalled_output(site, member):
    with sites.stalled(member.folder / "out"):
        result = member.run("jobprof", "run", "-o", "out/p", *TASK, check=False, timeout=60)
    assert_ran(result)
    assert "does not answer" in result.stderr
    assert "gave up on saving the profile" in result.stderr
    os.chown(member.folder / "out", member.account.pw_uid, -1)
    member.run("jobprof", "recover")
    assert member.step("out/p")["per_rank"][0]["exit_code"] == 5


@contextmanager
def replaced(path, script):
    original = path.rename(path.with_name("original"))
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    try:
        yield
    finally:
        original.rename(path)


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("phase", ["submit", "prepare", "seal", "step-end", "job-end"])
def test_a_stalled_helper_is_given_up_on(site, member, public_prefix, phase):
    site.plug("deadline=1")
    stall = f'trap "" TERM; echo $$ >> {member.folder}/stalled; exec sleep 600'
    script = f'if [ "$2" = {phase} ]; then {stall}; fi; exec "${{0%/*}}/original" "$@"'
    with replaced(public_prefix / "bin/jobprof", script):
        job = submit(member, "srun echo ran; touch after; sleep 600", "--profile")
        wait_until((member.folder / "after").exists, "the step to end", 30)
        member.run("scancel", job)
        output = wait_for_job(member, job)
    assert "ran\n" in output
    assert phase == "submit" or f'gave up on "{phase}" after 1 s' in output
    for pid in (member.folder / "stalled").read_text().split():
        wait_until(lambda pid=pid: not os.path.exists(f"/proc/{pid}/cwd"), "it to be killed", 5)
    if phase not in ("submit", "prepare"):
        member.run("jobprof", "recover")
        assert member.report(f"jobprof-{job}")["steps"]


@pytest.mark.full
def test_the_usual_deadline_drains_no_node_of_a_cancelled_job(site, member, public_prefix):
    script = 'case $2 in seal | job-end) exec sleep 600;; esac; exec "${0%/*}/original" "$@"'
    with replaced(public_prefix / "bin/jobprof", script):
        job = submit(member, "srun sh -c 'touch up; sleep 600'", "-N2", "--profile")
        wait_until((member.folder / "up").exists, "the step")
        member.run("scancel", job)
        assert 'gave up on "seal" after 20 s' in wait_for_job(member, job)


WAITING_TASK = ("sh", "-c", "echo $SLURM_JOB_ID >up-$SLURM_PROCID; exec sleep 600")


def wait_for_two_tasks(member):
    def job_ids():
        return [word for path in member.folder.glob("up-*") for word in path.read_text().split()]

    wait_until(lambda: len(job_ids()) == 2, "the tasks to start")
    return job_ids()[0]


def rank_1_sealed_after_go(member, prefix):
    """Its helper leaves the file "held", and waits for the file "go"."""
    hold = f"cd {member.folder}; touch held; until [ -e go ]; do sleep .02; done"
    script = f'case "$*" in "hook seal "*exit=1:*) {hold};; esac; exec "${{0%/*}}/original" "$@"'
    return replaced(prefix / "bin/jobprof", script)


@pytest.mark.slow
def test_signals_for_a_cancelled_step_miss_its_helper(site, member, public_prefix, public_build):
    """srun answers a cancellation with a SIGKILL of its own, which comes as sealing begins."""
    stack = site.cluster.folder / "plugstack.conf"
    plugin = public_build("slurm/slow_detach.c", "-shared", "-fPIC")
    stack.write_text(f"optional {plugin}\n{stack.read_text()}")
    command = ("srun", "-N2", "--jobprof-dir=out", *WAITING_TASK)
    with rank_1_sealed_after_go(member, public_prefix), member.start(*command) as srun:
        step = f"{wait_for_two_tasks(member)}.0"
        member.run("scancel", step)
        wait_until(lambda: (member.folder / "held").exists() or srun.poll(), "the helper")
        member.run("scancel", step, check=False)
        time.sleep(0.3)  # for the signal to arrive
        member.run("touch", "go")
        _, err = srun.communicate(timeout=60)
        wait_until(lambda: not member.run("squeue", "-h").stdout, "the job to end")
    assert "or it was killed" not in err
    assert (member.step("out")["missing_ranks"], site.spools()) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize("keep", [pytest.param("yes", marks=pytest.mark.full), "no"])
@pytest.mark.parametrize("srun", ["is killed", pytest.param("gives up", marks=pytest.mark.full)])
def test_a_report_adds_a_node_that_srun_did_not_wait_for(site, member, public_prefix, srun, keep):
    (member.folder / "job.yaml").write_text(f"output: out\nkeep_rank_files: {keep}")
    script = f"echo $$ >script; srun {shlex.join(WAITING_TASK)}"
    with rank_1_sealed_after_go(member, public_prefix):
        job = submit(member, script, "-N2", "--jobprof=job.yaml", "--output=output")
        wait_for_two_tasks(member)
        if srun == "is killed":
            os.killpg(int((member.folder / "script").read_text()), signal.SIGKILL)
            notice = "nodes may still be saving ranks; `jobprof report"
        else:  # after KillWait and two seconds
            member.run("scancel", f"{job}.0")
            notice = "rank 1: missing from this profile"
        wait_until(lambda: notice in (member.folder / "output").read_text(), "the notice", 15)
        member.run("touch", "go")
        wait_for_job(member, job)
    assert "no rank was recorded" not in (member.folder / "output").read_text()
    step = member.step("out")
    assert all(rank["signal"] in (signal.SIGTERM, signal.SIGKILL) for rank in step["per_rank"])
    assert (step["missing_ranks"], site.spools()) == ([], [])
    assert member.step("out/profile.h5") == step


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("script", ["kill -SEGV $$", "echo noise; exit 127", "yes $(seq 200)"])
def test_a_broken_helper_is_not_noticed_by_plain_jobs(site, member, public_prefix, script):
    site.automatic()
    with replaced(public_prefix / "bin/jobprof", script):
        result = member.run("srun", *TASK, check=False)
        _, output = batch(member, "srun echo ran")
    assert_ran(result)
    assert re.fullmatch(r"srun: error: \S+ task 0: Exited with exit code 5\n", result.stderr)
    assert output == "ran\n"


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("how", ["invalid", "absent", "unreadable", "pipe"])
def test_a_broken_site_file_stops_no_job(site, member, how):
    site.path.write_text("automatic: {enabld: true}")
    if how != "invalid":
        site.path.unlink()
    if how == "unreadable":
        site.path.touch(mode=0)
    if how == "pipe":
        os.mkfifo(site.path)
    try:
        plain = member.run("srun", "echo", "ran")
        assert (plain.stdout, plain.stderr, profiles(member)) == ("ran\n", "", [])
        assert batch(member, "srun echo ran")[1] == "ran\n"
        assert f"not profiling automatically: {site.path}:" in site.node_logs()
        asked = member.run("srun", "--profile", "true")
        assert f"ignoring the site's settings: {site.path}:" in asked.stderr
        assert member.step(profiles(member)[0])["complete"]
    finally:
        site.path.unlink(missing_ok=True)


def test_a_plugin_that_cannot_be_loaded_stops_no_job(site, member):
    broken = member.folder / "spank_jobprof.so"
    broken.write_bytes(site.plugin.read_bytes()[:100])
    site.plug(plugin=broken)
    assert_ran(member.run("srun", *TASK, check=False))
    assert "ran\n" in batch(member, "srun echo ran")[1]


def test_whoever_asked_is_told_why_a_node_does_not_profile(site, member, public_prefix):
    library = public_prefix / "lib/jobprof/preload.so"
    hidden = library.rename(library.with_name("hidden"))
    try:
        result = member.run("srun", "--profile", *TASK, check=False)
    finally:
        hidden.rename(library)
    assert_ran(result)
    assert re.search(rf"jobprof: not profiling on \S+: {library}: No such file", result.stderr)


@pytest.mark.slow
@needs_root
@pytest.mark.parametrize("spool", ["named", "usual"])
def test_job_container_tmpfs(ordinary, public_prefix, spool):
    """Each job has a /tmp of its own, so all that it uses lies elsewhere."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        folder.chmod(0o777)
        prefix = shutil.copytree(public_prefix, folder / "prefix", symlinks=True)
        (folder / "site.yaml").write_text(f"spool: {folder}/spool" if spool == "named" else "")
        options = ["--prefix", prefix, "--plugin-args", f"site={folder}/site.yaml"]
        options += ["--in", folder, "--private-tmp"]
        with sites.mounted(folder / "spool", "tmpfs", "mode=1777"), Cluster(*options) as cluster:
            ordinary.environment, ordinary.folder = cluster.environment, folder
            profile, output = batch(
                ordinary, f"srun ls /tmp; ls {public_prefix}", "-N2", "--profile"
            )
            steps = ordinary.report(profile)["steps"]
    assert f"{public_prefix}': No such file" in output
    assert all(rank["instrumented"] == (spool == "named") for rank in steps[-1]["per_rank"])


def test_a_garbled_request_stops_no_job(site, member):
    script = "SLURM_JOBPROF_REQUEST=%zz srun echo ran"
    assert "ran\n" in member.run("salloc", "sh", "-c", script).stdout


@pytest.mark.slow
def test_a_file_system_without_locks_or_links(site, member):
    faults = ("-y", "-e", "trace=flock,link", "-e", "inject=flock:error=ENOLCK")
    with site.traced(*faults, "-e", "inject=link:error=EPERM") as logs:
        for _ in range(2):
            _, output = batch(member, "srun true", "-N2", "--profile=quiet", "--jobprof-dir=out")
            assert output == ""
        calls = "".join(log.read_text() for log in logs.iterdir())
    assert "link(" in calls
    locks = [line for line in calls.splitlines() if "flock(" in line]
    assert not [line for line in locks if str(member.folder) in line]
    assert [step["complete"] for step in member.report("out/profile.h5")["steps"]] == [True] * 2
    assert os.listdir(member.folder / "out") == ["profile.h5"]


@pytest.mark.parametrize("steps", [20, pytest.param(200, marks=pytest.mark.full)])
def test_tiny_steps_create_no_file(site, member, steps):
    site.automatic("min_seconds: 1h", rest="defaults: {output: out/%j}")
    (member.folder / "out").mkdir(mode=0o777)
    os.utime(member.folder / "out", (0, 0))
    script = f"seq {steps} | xargs -P 4 -I STEP srun --overlap true"
    member.run("salloc", "sh", "-ec", script, timeout=600)
    assert (member.folder / "out").stat().st_mtime == 0
    assert not list(site.spool.glob("*/*"))


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["srun", pytest.param("jobprof run", marks=pytest.mark.full)])
def test_a_step_ends_with_the_same_calls_after_a_thousand_others(site, member, launcher):
    script = f"""
        trace() {{ strace -ff -e trace=%file,getdents64 -o "$1" {launcher} true; }}
        copy() {{ for n in $(seq $1 $2); do cp -al out/step-0 out/step-copy$n; done; }}
        srun true; copy 1 20; trace early; copy 21 1000; trace late"""
    batch(member, script, "--jobprof-dir=out")

    def calls(name):
        logs = member.folder.glob(f"{name}.*")
        return "".join(log.read_text() for log in logs).count(f"{member.folder}/out")

    assert 0 < calls("late") == calls("early")


@needs_root
def test_root_opens_no_path_of_the_users(site, member):
    (member.folder / "secret.yaml").write_text("output: secret-output/%j")
    site.automatic()
    with site.traced("-e", "trace=%file,%process,setuid,setreuid,setresuid") as logs:
        batch(member, "srun true", "-N2", "--profile=secret.yaml")
        member.run("srun", "-N2", "true")
        traces = {log.suffix[1:]: log.read_text() for log in logs.iterdir()}

    uid = member.account.pw_uid
    becomes_user = re.compile(rf"^set(?:res?)?uid\({uid}(?:, {uid})*\) += 0", re.M)
    parts = {pid: becomes_user.split(trace) for pid, trace in traces.items()}

    def children(trace):
        return re.findall(r"^(?:clone3?|v?fork)\(.* = (\d+)$", trace, re.M)

    born_as_user = [child for split in parts.values() if split[1:] for child in children(split[-1])]
    for pid in born_as_user:
        born_as_user += children(traces.get(pid, ""))
    as_root = "".join(split[0] for pid, split in parts.items() if pid not in born_as_user)
    for path in ("secret-output", str(site.spool), f'{site.path}"', "bin/jobprof", "preload.so"):
        assert path in "".join(traces.values())
        assert path not in as_root
    assert "secret.yaml" not in as_root


@pytest.mark.slow(but=4)
@needs_root
@pytest.mark.parametrize("target", ["folder", "file"])
@pytest.mark.parametrize("link", ["out", "out/profile.h5", "out/step-0", "home", "journal"])
def test_a_link_to_what_the_user_cannot_write_changes_nothing(site, member, link, target):
    folder = member.folder / "roots"
    folder.mkdir()
    (folder / "file").write_text("root's")
    target = folder if target == "folder" else folder / "file"
    task = "true"
    if link == "home":
        member.run("ln", "-s", target, site.spool / f"jobprof-{member.account.pw_uid}")
    elif link == "journal":
        task = f'for name in exits left 1.journal; do ln -s {target} "$JOBPROF_SPOOL/$name"; done'
    else:
        member.run("sh", "-c", f"mkdir -p $(dirname {link}); ln -s {target} {link}")
    member.run("srun", "--jobprof-dir=out", "sh", "-c", task)
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("file", "root's")]
    assert (folder.stat().st_mode & 0o777, (folder / "file").stat().st_uid) == (0o755, 0)


def test_a_journal_that_the_program_scribbled_on(site, member):
    scribble = """dd if=/dev/urandom of="$JOBPROF_SPOOL/$$.journal" conv=notrunc status=none \
        bs=8 seek=$((SLURM_PROCID * 2)) count=300; exit 5"""
    result = member.run("srun", "-n2", "--jobprof-dir=out", "bash", "-c", scribble, check=False)
    assert result.returncode == 5
    step = member.step("out")
    assert step["warnings"]
    assert {0, 1} <= {rank["rank"] for rank in step["per_rank"]}


@pytest.fixture
def left_behind(site, member):
    """The spool of a step whose folder cannot be written."""
    member.run("mkdir", "-m", "555", "locked")
    member.run("srun", "--jobprof-dir=locked/out", "true")
    (spool,) = site.spools()
    return spool


def test_journals_beyond_help_are_removed_after_the_stated_time(site, member, left_behind):
    member.run("srun", "--profile", "true")
    assert site.spools() == [left_behind]
    assert "wait on this node" in member.run("jobprof", "doctor", check=False).stdout
    member.run("touch", "-d", "6 days ago", left_behind)
    assert "the journals stay" in member.run("jobprof", "recover", check=False).stderr

    scraps = [left_behind.with_name("spool-cut-off"), left_behind.with_name("job-1.note")]
    member.run("mkdir", scraps[0])
    member.run("touch", "-d", "8 days ago", left_behind, *scraps)
    member.run("srun", "--profile", "true")
    assert not list(left_behind.parent.iterdir())


def test_a_job_older_than_that_is_still_gathered(site, member):
    site.automatic()
    job = submit(member, "touch up; until [ -e go ]; do sleep .05; done")
    wait_until((member.folder / "up").exists, "the job")
    member.run("touch", "-d", "8 days ago", *site.spool.glob("*/*"))
    member.run("jobprof", "recover")
    member.run("touch", "go")
    wait_for_job(member, job)
    assert os.listdir(member.folder / f"jobprof-{job}") == ["profile.h5"]


def test_old_journals_that_can_be_written_are_not_removed(member, left_behind):
    member.run("touch", "-d", "1 year ago", left_behind)
    member.run("chmod", "755", "locked")
    member.run("jobprof", "recover")
    assert member.step("locked/out")["complete"]


@needs_root
def test_root_recovers_for_every_user_as_that_user(site, member, shell, left_behind):
    recover = ("jobprof", "recover", "--all-users", "--site", site.path)
    assert "journals of nobody" in shell.run(*recover, check=False).stderr
    assert site.spools() == [left_behind]
    member.run("chmod", "755", "locked")
    shell.run(*recover, check=False)  # other tests may have left journals in /dev/shm
    owners = {path.stat().st_uid for path in (member.folder / "locked").rglob("*")}
    assert (owners, site.spools()) == ({member.account.pw_uid}, [])
    assert member.run(*recover, check=False).returncode == 2


def test_automatic_journals_do_not_pile_up(site, member, left_behind):
    member.run("sh", "-c", f"for n in $(seq 99); do cp -a {left_behind} {left_behind}$n; done")
    site.automatic()
    assert "preload.so" not in member.run("srun", "env").stdout
    assert "earlier steps could not be written out" in site.node_logs()
    assert "preload.so" in member.run("srun", "--profile", "env").stdout
    shutil.rmtree(left_behind.parent)
