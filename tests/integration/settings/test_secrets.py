"""No secret reaches a file, a screen or the list of processes. test_secrets.c has the rules."""

import os

import pytest
from harness import WITH_CALIPER, batch, profiles, submit, wait_for_job, wait_until

SECRET = "Zq7hidden"
ARGUMENTS = (f"--token={SECRET}1", f"postgres://bob:{SECRET}2@db/runs", "--password", f"{SECRET}3")
ARGUMENTS += ("harmless-word",)
MASKED = "--token=*** postgres://bob:***@db/runs --password *** harmless-word"
SCRIPT = "touch up; while [ -e wait ]; do sleep .05; done\n"


def files_with(folder, text):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.name for path in paths if text.encode() in path.read_bytes()}


def commands_of(step):
    return {step["command"], *(rank["command"] for rank in step["per_rank"])}


def test_commands_metadata_and_settings_are_masked_in_every_file(site, member):
    (member.folder / "job.yaml").write_text(
        f"output: out\nprofile: [trace]\nmetadata: {{api_key: {SECRET}4, db: 'a://u:{SECRET}5@h'}}"
    )
    code = "import jobprof, os; jobprof.set('wandb_token', os.environ['GIVEN'])\n"
    code += "with jobprof.region('train'): pass"
    (member.folder / "train.py").write_text(code)
    python = {"PYTHONPATH": str(site.plugin.parent / "python"), "GIVEN": SECRET}
    command = ("/usr/bin/python3", "train.py", *ARGUMENTS)
    result = member.run("srun", "-N2", "--profile=job.yaml", *command, env=python)
    member.run("jobprof", "export", "--format", "chrome", "-o", "out/timeline.json", "out")
    step = member.step("out")
    assert commands_of(step) == {f"/usr/bin/python3 train.py {MASKED}"}
    assert step["metadata"] == {"api_key": "***", "db": "a://u:***@h", "wandb_token": "***"}
    assert step["settings"]["metadata.api_key"]["value"] == "***"
    assert files_with(member.folder / "out", "harmless-word") >= {"profile.h5", "rank-1.h5"}
    assert not files_with(member.folder / "out", SECRET)
    assert SECRET not in result.stderr


def test_the_ranks_of_an_mpirun_and_a_program_without_the_library(shell, programs):
    static = programs.build("process/hello.c", "-static")
    shell.run("jobprof", "run", "-o", "p", "--", "mpirun.openmpi", "-n", 2, "echo", *ARGUMENTS)
    shell.run("jobprof", "run", "-o", "p", "--", static, *ARGUMENTS, check=False)
    commands = [commands_of(step) for step in shell.report("p")["steps"]]
    assert commands == [{f"echo {MASKED}"}, {f"{static} {MASKED}"}]
    assert not files_with(shell.folder, SECRET)


def test_a_profile_of_calipers(shell, programs):
    program = programs.build("caliper/marks.c", *WITH_CALIPER)
    config = f"runtime-profile,metadata(api_key={SECRET},run=harmless-word)"
    shell.run(program, config)
    assert files_with(shell.folder, "harmless-word")
    assert not files_with(shell.folder, SECRET)


@pytest.mark.parametrize("keeps", [False, True])
def test_an_automatic_profile_has_arguments_only_if_the_site_asks(site, member, keeps):
    site.automatic("keep_arguments: true" * keeps)
    (member.folder / "run.sh").write_text(SCRIPT)
    task = f"env A=harmless-word sh -e run.sh {' '.join(ARGUMENTS)}"
    folder, _ = batch(member, f"srun {task}; mpirun.openmpi -n 2 {task}", "-N2")
    steps = member.report(folder)["steps"]
    shown = f"sh -e run.sh {MASKED}" if keeps else "sh run.sh"
    assert [step["per_rank"][0]["command"] for step in steps] == [shown] * 2
    assert steps[0]["command"] == "env A=harmless-word " * keeps + shown
    assert bool(files_with(folder, "harmless-word")) == keeps
    assert not files_with(folder, SECRET)


def test_the_arguments_of_a_batch_script(site, member):
    site.automatic()
    (member.folder / "job.sh").write_text("#!/bin/sh\ntrue\n")
    wait_for_job(member, member.run("sbatch", "--parsable", "job.sh", *ARGUMENTS).stdout.strip())
    (folder,) = profiles(member)
    assert member.step(folder)["command"] == "job.sh"
    assert not files_with(folder, SECRET) | files_with(folder, "harmless-word")


def test_a_running_job(site, member):
    (member.folder / "run.sh").write_text(SCRIPT)
    member.run("touch", "wait")
    job = submit(member, f"srun sh run.sh {' '.join(ARGUMENTS)}", "--jobprof-dir=out")
    wait_until((member.folder / "up").exists, "the step")
    (step,) = member.json("jobprof", "top", "--format", "json", job)["steps"]
    assert step["command"] == f"sh run.sh {MASKED}"
    assert all(command.endswith(step["command"]) for command in commands_of(member.step(job)))
    assert any("checkpoint" in name for name in files_with(member.folder / "out", "harmless-word"))
    assert not files_with(member.folder / "out", SECRET)
    assert "manifest" in files_with(site.spool, "harmless-word") - files_with(site.spool, SECRET)
    (member.folder / "wait").unlink()
    wait_for_job(member, job)


def test_no_helper_has_a_secret_among_its_arguments(site, member):
    (member.folder / "job.yaml").write_text(f"metadata: {{password: {SECRET}}}")
    with site.traced("-e", "trace=execve", "-s", "9999") as logs:
        member.run("srun", "--profile=job.yaml", "true", *ARGUMENTS)
        calls = [line for log in logs.iterdir() for line in log.read_text().splitlines()]
    helpers = "\n".join(call for call in calls if '"hook"' in call)
    assert '"prepare"' in helpers and "metadata.password" in helpers
    assert SECRET not in helpers and "harmless-word" not in helpers


@pytest.mark.parametrize("launcher", ["srun --jobprof-dir=out", "jobprof run -o out --"])
def test_a_command_that_is_cut_says_so(site, member, launcher):
    files = [f"input-{number:04}" for number in range(200)]
    member.run(*launcher.split(), "true", *files)
    for command in commands_of(member.step("out")):
        program, *kept, mark = command.split()
        assert (os.path.basename(program), kept, mark) == ("true", files[: len(kept)], "...")
        assert len(kept) > 80
