"""`jobprof doctor` on a real cluster's configuration."""

import re

import pytest


def doctor(member, *arguments):
    result = member.run("jobprof", "doctor", *arguments, check=False)
    assert result.returncode == ("PROBLEM" in result.stdout), result.stderr
    return result.stdout


def problems(member, *arguments):
    return re.findall(r"^PROBLEM +(.*)", doctor(member, *arguments), re.M)


def test_a_sound_installation(site, member):
    release = re.search(r"\d+\.\d+", member.run("sinfo", "--version").stdout)[0]
    output = doctor(member)
    assert "PROBLEM" not in output
    assert f"the plugin was built for this Slurm, {release}" in output
    assert f"the spool {site.spool}\n" in output
    for module in ("cuda", "rocm", "opencl", "nvtx"):
        is_built = site.plugin.with_name(f"{module}.so").exists()
        assert f"lib/jobprof/{module}.so" in output
        assert (f"lib/jobprof/{module}.so is not installed" in output) != is_built


def test_a_plugin_for_another_slurm(site, member):
    old = member.folder / "spank_jobprof.so"
    old.write_bytes(re.sub(rb"for Slurm 0x\w{6}", b"for Slurm 0x140b09", site.plugin.read_bytes()))
    site.plug(plugin=old)
    (problem,) = problems(member)
    assert problem.startswith("the plugin was built for Slurm 20.11, and this is")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("# optional {plugin}", "lacks the line: optional /"),
        ("required {plugin}", "must list the plugin as optional"),
        ("optional {plugin} site=site.yaml", 'the plugin ignores "site=site.yaml"'),
        ("optional /absent/spank_jobprof.so", "No such file"),
        ("optional {plugin} site=/absent.yaml", "/absent.yaml: No such file"),
    ],
)
def test_plugstack_conf_and_what_it_includes(site, member, line, complaint):
    (member.folder / "jobprof.conf").write_text(line.format(plugin=site.plugin))
    (site.cluster.folder / "plugstack.conf").write_text(f"include {member.folder}/*.conf\n")
    (problem,) = problems(member)
    site.plug()
    assert complaint in problem


@pytest.mark.parametrize(
    ("text", "mode", "complaint"),
    [
        ("automatic: {enabld: 1}", 0o755, 'did you mean "enabled"?'),
        ("spool: FOLDER", 0o777, "must be a folder of mode 1777"),
        ("defaults: {output: FOLDER/%u/%j}", 0o1777, "are not kept private"),
        ("locked: {output: FOLDER/absent/%u}", 0o755, "No such file"),
        ("defaults: {output: FOLDER/%u/%j}", 0o3773, None),
    ],
)
def test_a_site_file_before_it_is_installed(site, member, text, mode, complaint):
    folder = member.folder / "folder"
    folder.mkdir()
    folder.chmod(mode)
    (member.folder / "new.yaml").write_text(text.replace("FOLDER", str(folder)))
    found = problems(member, "--site", "new.yaml")
    assert [complaint in problem for problem in found] == [True] * bool(complaint)


def test_a_site_file_that_anybody_can_change(site, member):
    site.path.chmod(0o666)
    found = problems(member)
    site.path.chmod(0o644)
    assert found == [f"any user can replace {site.path}: {site.path} is writable by all"]


def test_private_temporary_folders_need_a_spool_outside_them(site, member):
    usual = (site.cluster.folder / "slurm.conf").read_text()
    (member.folder / "slurm.conf").write_text(f"{usual}JobContainerType=job_container/tmpfs\n")
    member.environment = member.environment | {"SLURM_CONF": str(member.folder / "slurm.conf")}
    site.path.write_text("")
    found = problems(member)
    member.environment["SLURM_CONF"] = str(site.cluster.folder / "slurm.conf")
    assert found == [
        "Slurm gives each job a private /dev/shm; name another tmpfs as the site's spool"
    ]


@pytest.mark.slow(but=4)
@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("srun -n2 true", "the site profiles such steps automatically"),
        ("srun true", 'the task count "1" is not in automatic.include.tasks'),
        ("srun -N2 --ntasks-per-node 1 true", "automatically"),
        ("srun -ln 4 true", "automatically"),
        ("srun --mpi=none -n1 true : true", "automatically"),
        ("srun --ntasks=2 /bin/hostname -s", 'the program "hostname" is in automatic.exclude.exec'),
        ("srun -n 2 -A chem true", 'the account "chem" is in automatic.exclude.accounts'),
        ("srun -n2 --profile=none true", "it asked for no profile"),
        ("srun -n2 true --profile=none", "automatically"),
        ("srun --profile hostname", "it asked for a profile"),
        ("srun --profile task -J x hostname", "it asked for a profile"),
        ("srun --profile jobprof --version", "jobprof's own steps"),
    ],
)
def test_it_explains_what_then_happens(site, member, command, reason):
    site.automatic("include: {tasks: 2-}, exclude: {executables: hostname, accounts: chem}")
    output = doctor(member, "--", *command.split())
    assert reason in output
    assert not list(member.folder.iterdir())
    member.run(*command.split())
    assert ("would be profiled" in output) == bool(list(member.folder.glob("jobprof-*")))


def test_other_explanations(site, member, public_build):
    static = public_build("process/hello.c", "-static")
    assert "only its run time" in doctor(member, "srun", "--profile", static)
    assert "only its run time" not in doctor(member, "srun", "--profile", "true")
    assert "automatic profiling is not enabled" in doctor(member, "true")
    assert 'did you mean "sample"' in problems(member, "srun", "--profile=smaple", "true")[0]
    assert "cannot write in /proc" in doctor(member, "srun", "--jobprof-dir=/proc/x", "true")
    site.automatic("exclude: {users: backup, partitions: gpu}, min_seconds: 10, fraction: .1")
    assert 'the user "backup" is in' in doctor(member, "--user", "backup", "true")
    output = doctor(member, "sbatch", "job.sh")
    for open_question in ("name one with -p", "only 10%", "shorter than 10s", "#SBATCH lines"):
        assert open_question in output
    site.kill_switch.touch()
    assert "not be profiled: the site has turned jobprof off" in doctor(member, "true")
