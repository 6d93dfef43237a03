"""Programs in containers, under the real Apptainer and as an ordinary user."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from glibcs import compile_flags, on_x86, sysroot
from harness import PREFIX, ROOT, OrdinaryShell, Shell, by_name, calls_by_path, local_environment
from harness import profile_unharmed as run_unharmed
from images import Image, install_apptainer
from mpis import from_conda

pytestmark = pytest.mark.full

NOT_INSIDE = "the programs in a container were not instrumented"
MPIEXEC = ("mpiexec.mpich", "-launcher", "fork", "-hosts", "localhost", "-n", 2)
WORK = {"work": 1}
API = (f"-I{PREFIX}/include", f"-L{PREFIX}/lib", "-ljobprof", "-Wl,-rpath,/opt")
LOADER = "/lib64/ld-linux-x86-64.so.2"


@pytest.fixture(scope="module")
def store(public):
    folder = public / "containers"
    folder.mkdir()
    return folder


@pytest.fixture(scope="module")
def runtime(store):
    return install_apptainer(store / "apptainer")


# A sync gives a child its own journal, as a slow start on a busy machine does.
SYNCS_AS_IT_LOADS = """
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((constructor)) static void start(void)
{
    fsync(open("slow.c", O_RDONLY | O_CLOEXEC));
}
"""


def with_runtime(shell, runtime):
    shell.environment = shell.environment | {"PATH": f"{shell.environment['PATH']}:{runtime}/bin"}
    if runtime.name == "apptainer":  # or a container would see the installation, which is in /tmp
        shell.environment["APPTAINER_NO_MOUNT"] = "tmp"
    if shell.run("unshare", "-rm", "true", check=False).returncode:
        pytest.skip("Apptainer needs user and mount namespaces")
    return shell


@pytest.fixture
def me(ordinary, runtime):
    return with_runtime(ordinary, runtime)


@pytest.fixture(scope="module")
def plain(store, programs):
    """A folder with no files of Apptainer's. Its programs exist nowhere else."""
    image = Image(store / "plain").add_tools()
    image.add(PREFIX / "lib/libjobprof.so.1", "/opt/libjobprof.so.1")
    for name, flags, compiler in (("libc/single", API, "cc"), ("slurm/sum", (), "mpicc.mpich")):
        built = programs.build(f"{name}.c", "-D_GNU_SOURCE", *flags, compiler=compiler)
        image.add_program(built, f"/opt/{built.name}")
    return image.folder


def build_image(runtime, target, source, *options):
    shell = Shell(target.parent, local_environment())
    shell.environment["PATH"] += f":{runtime}/bin"
    shell.run("apptainer", "build", *options, target, source)
    target.chmod(0o755)
    return target


@pytest.fixture(scope="module")
def sandbox(store, runtime, plain):
    folder = build_image(runtime, store / "sandbox", plain, "--sandbox")
    (folder / ".singularity.d/runscript").write_text('#!/bin/sh\nexec /opt/single "$@"\n')
    return folder


@pytest.fixture(scope="module")
def sif(store, runtime, sandbox):
    quickly = ("--mksquashfs-args", "-noD -noF")
    return build_image(runtime, store / "image.sif", sandbox, *quickly)


def assert_profiled(step):
    assert (calls_by_path(step), step["warnings"]) == (WORK, [])


def assert_left_alone(step, cause):
    assert calls_by_path(step) == {}
    (warning,) = step["warnings"]
    assert NOT_INSIDE in warning
    assert cause in warning


def environments(shell, *command, **options):
    """What a command prints of its environment, bare and profiled, which must be all it says."""
    runs = [
        shell.run(*front, *command, check=False, **options)
        for front in ((), ("jobprof", "run", "-o", "p", "--"))
    ]
    assert runs[1].stderr.partition("jobprof: job ")[0] == runs[0].stderr
    assert runs[1].returncode == runs[0].returncode
    return [dict(line.split("=", 1) for line in r.stdout.splitlines() if "=" in line) for r in runs]


def assert_same_but_for_ours(bare, profiled):
    assert "APPTAINER_CONTAINER" in bare
    assert {k: v for k, v in profiled.items() if "JOBPROF" not in k} == {
        k: v for k, v in bare.items() if "JOBPROF" not in k
    }


# Programs that are profiled


@pytest.mark.parametrize(
    "words",
    [
        "apptainer exec {sandbox} /opt/single",
        "apptainer exec {plain} /opt/single",
        "apptainer exec {sif} /opt/single",
        "{sif}",
        "singularity exec {sandbox} /opt/single",
        "apptainer -q exec --cleanenv {plain} /opt/single",
        "apptainer exec -ec --pwd=/opt -B/var/tmp -- {sandbox} ./single",
        "apptainer run --containall {sif}",
    ],
)
def test_the_program_inside_is_profiled(me, plain, sandbox, sif, words):
    if "{sif}" in words and me.run("test", "-w", "/dev/fuse", check=False).returncode:
        # Silent, or it would name the folder that it unpacks the image into.
        me.environment |= {"APPTAINER_UNSQUASH": "1", "APPTAINER_SILENT": "1"}
    step = run_unharmed(me, *words.format(plain=plain, sandbox=sandbox, sif=sif).split())
    assert_profiled(step)


def test_singularity_ce(ordinary, sandbox):
    folder = from_conda("singularity", "singularityce")
    if ordinary.run("test", "-x", folder / "bin/singularity", check=False).returncode:
        pytest.skip(f"an ordinary user cannot reach {folder}, and Singularity cannot be moved")
    assert_profiled(run_unharmed(with_runtime(ordinary, folder), "singularity", "run", sandbox))


def test_a_program_that_records_nothing(me, sandbox):
    step = run_unharmed(me, "apptainer", "exec", sandbox, "sleep", 0.5)
    assert (step["warnings"], step["complete"]) == ([], True)
    assert step["elapsed_s"] >= 0.5


def test_a_script_starts_containers_side_by_side(me, sandbox):
    """Their programs all have the same pid."""
    one = f"apptainer exec --compat {sandbox} /opt/single >/dev/null"
    step = run_unharmed(me, "sh", "-c", f"{one} & {one} & {one}; wait")
    assert (calls_by_path(step), step["warnings"]) == ({"work": 3}, [])


def test_a_process_with_a_journal_becomes_a_container(me, sandbox):
    """The runtime counts the container as unseen, and the trial inside takes that back."""
    slow = me.folder / "slow.c"
    slow.write_text(SYNCS_AS_IT_LOADS)
    me.run("cc", "-shared", "-fPIC", slow, "-o", "slow.so")
    one = f'LD_PRELOAD="$LD_PRELOAD:$PWD/slow.so" apptainer exec {sandbox} /opt/single'
    step = run_unharmed(me, "sh", "-c", f"{one}; exit 0")
    assert (calls_by_path(step), step["warnings"]) == ({"work": 1}, [])


def test_samples_are_named_after_the_container_has_gone(me, sandbox):
    step = run_unharmed(me, "apptainer", "exec", "-C", sandbox, "/opt/single", spec="sample")
    assert (step["functions"][0]["name"], step["warnings"]) == ("work", [])
    assert step["per_rank"][0]["written_bytes"] < 1000  # without jobprof's copies


def test_settings_reach_the_program_as_they_are(me, sandbox):
    names = ["work", 'it\'s $(ls) `ls` \\ "$HOME"']
    (me.folder / "job.yaml").write_text(json.dumps({"regions": {"exclude": names}}))
    show = ("sh", "-c", "/opt/single; exit 0")
    step = run_unharmed(me, "apptainer", "exec", "-e", sandbox, *show, spec="job.yaml")
    assert (calls_by_path(step), step["warnings"]) == ({}, [])
    run = ("jobprof", "run", "--profile=job.yaml", "--")
    outside, inside = (
        re.search("JOBPROF_REGIONS_EXCLUDE=.*", me.run(*run, *front, "env").stdout)[0]
        for front in ((), ("apptainer", "exec", "-e", sandbox))
    )
    assert inside == outside


@pytest.mark.parametrize("variable", ["APPTAINER_BIND", "SINGULARITY_BINDPATH"])
def test_the_users_own_binds_and_variables_stay(me, plain, variable):
    (me.folder / "data").write_text("bound\n")
    env = {variable: f"{me.folder}/data:/data", "APPTAINERENV_ONE": "1"}
    script = 'cat /data /more; echo "$ONE $TWO $APPTAINER_BIND"; /opt/single'
    command = ("apptainer", "exec", "--bind", "data:/more", "--env", "TWO=2", plain, "sh", "-c")
    assert me.run(*command, script, env=env, check=False).stdout.startswith("bound\nbound\n1 2 /")
    assert_profiled(run_unharmed(me, *command, script, env=env))


@pytest.mark.parametrize("source", ["host", "option", "image"])
def test_another_preloaded_library_stays(me, sandbox, source):
    image, options, env = sandbox, (), {}
    if source == "host":
        env = {"LD_PRELOAD": "libc.so.6"}
    elif source == "option":
        options = ("--env", "LD_PRELOAD=libc.so.6")
    else:
        image = shutil.copytree(sandbox, me.folder / "image", symlinks=True)
        (image / ".singularity.d/env/91-own.sh").write_text("set -eu; export LD_PRELOAD=libc.so.6")
    bare, profiled = environments(me, "apptainer", "exec", *options, image, "env", env=env)
    assert bare["LD_PRELOAD"] == "libc.so.6"
    assert re.fullmatch(r"libc\.so\.6:/\S+/preload\.so", profiled["LD_PRELOAD"])


def assert_mpi_counted(step):
    assert (step["ranks"], step["complete"], step["warnings"]) == (2, True, [])
    assert by_name(step["mpi"])["MPI_Allreduce"]["calls"] == 6


# Ranks in different user namespaces cannot read each other's memory.
# Over TCP, MPICH 4.0 now and then hangs in MPI_Finalize, with or without jobprof.
OVER_SYSV = {"UCX_TLS": "sysv,self", "MPIR_CVAR_NOLOCAL": "1"}


def test_mpirun_starts_containers(me, sandbox):
    command = (*MPIEXEC, "apptainer", "exec", sandbox, "/opt/sum")
    assert me.run(*command, env=OVER_SYSV).stdout == "2 ranks, sum 1\n"
    assert_mpi_counted(run_unharmed(me, *command, env=OVER_SYSV))


def test_ranks_keep_their_numbers_in_a_clean_environment(me, sandbox):
    inside = ("sh", "-c", "/opt/single >/dev/null; exit 0")
    step = run_unharmed(me, *MPIEXEC, "apptainer", "exec", "-C", sandbox, *inside)
    assert (step["ranks"], step["warnings"]) == (2, [])
    assert calls_by_path(step) == {"work": 2}
    assert step["regions"][0]["time_s"]["min"] > 0


def test_srun_starts_containers(user, runtime, sandbox):
    with_runtime(user, runtime)
    srun = ("srun", "--quiet", "--mpi=pmi2", "-N2", "-n2", "--profile")
    run = user.run(
        *srun, "--jobprof-dir=p", "apptainer", "exec", sandbox, "/opt/sum", env=OVER_SYSV
    )
    assert (run.stdout, run.stderr[:13]) == ("2 ranks, sum 1\n", "jobprof: job ")
    assert_mpi_counted(user.step("p"))

    user.run(*srun, "--jobprof-dir=q", "singularity", "run", "-C", sandbox, check=False)
    step = user.step("q")
    assert (calls_by_path(step), step["warnings"]) == ({"work": 2}, [])


@on_x86
def test_an_image_with_glibc_2_28(me, programs):
    image = old_image(me, programs, "2.28").add(
        PREFIX / "lib/libjobprof.so.1", "/opt/libjobprof.so.1"
    )
    image.add(programs.build("libc/single.c", *compile_flags("2.28"), *API), "/opt/single")
    image.add(programs.build("process/hello.c", *compile_flags("2.28")), "/bin/sh")
    assert_profiled(run_unharmed(me, "apptainer", "exec", image.folder, "/opt/single"))


# Programs that are left alone


def old_image(shell, programs, version):
    image = Image(shell.folder / "image")
    for library in (LOADER, "/lib64/libc.so.6"):
        image.add(f"{sysroot(version)}{library}", library)
    return image.add(programs.build("libc/show.c", *compile_flags(version)), "/bin/sh")


@on_x86
def test_an_image_with_an_older_glibc(me, programs):
    image = old_image(me, programs, "2.17").folder
    assert_same_but_for_ours(*environments(me, "apptainer", "exec", image, "sh"))
    assert_left_alone(me.step("p"), "its glibc 2.17 is older than 2.28")


@pytest.mark.skipif(not shutil.which("musl-gcc"), reason="it needs the package musl-tools")
@pytest.mark.parametrize("where", ["everywhere", "first"])
def test_an_image_with_musl(me, programs, where):
    (loader,) = Path("/lib").glob("ld-musl-*")
    image = Image(me.folder / "image").add_tools().add(loader, loader)
    path = "/bin/sh" if where == "everywhere" else "/bin/show"
    image.add(programs.build("libc/show.c", compiler="musl-gcc"), path)
    assert_same_but_for_ours(*environments(me, "apptainer", "exec", image.folder, Path(path).name))
    assert_left_alone(me.step("p"), "musl")


def test_a_static_first_program(me, programs):
    image = Image(me.folder / "image").add_tools()
    image.add(programs.build("process/hello.c", "-static"), "/bin/hello")
    assert_left_alone(run_unharmed(me, "apptainer", "exec", image.folder, "hello"), "static")


@pytest.mark.parametrize("path", ["/bin/sh", "/bin/only"])
def test_an_image_whose_shell_is_static_or_missing(me, programs, path):
    image = Image(me.folder / "image").add(programs.build("libc/show.c", "-static"), path)
    assert_same_but_for_ours(*environments(me, "apptainer", "exec", image.folder, path))
    assert_left_alone(me.step("p"), "/bin/sh")


@pytest.mark.parametrize(
    ("options", "env", "cause"),
    [
        (["--writable"], {}, "--writable"),
        (["-cw"], {}, "-cw"),
        ([], {"APPTAINER_WRITABLE": "1"}, "APPTAINER_WRITABLE"),
        (["--bind", "/var/tmp:/.singularity.d/env"], {}, "a bind of its own"),
    ],
)
def test_options_under_which_nothing_can_be_bound(me, plain, options, env, cause):
    image = shutil.copytree(plain, me.folder / "image", ignore=shutil.ignore_patterns("opt"))
    os.chown(image, OrdinaryShell.account.pw_uid, -1)
    (image / ".singularity.d/env").mkdir(parents=True)
    command = ("apptainer", "exec", "--no-home", "--pwd=/", *options, image, "env")
    assert_same_but_for_ours(*environments(me, *command, env=env))
    assert_left_alone(me.step("p"), cause)
    assert [path.name for path in (image / ".singularity.d").rglob("*jobprof*")] == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (["user bind control"], "user bind control"),
        (["enable overlay", "enable underlay"], "neither"),
    ],
)
def test_a_site_that_allows_no_binds(me, runtime, sandbox, changes, cause):
    path = runtime / "etc/apptainer/apptainer.conf"
    before = path.read_text()
    path.write_text(re.sub(rf"(?m)^({'|'.join(changes)}) = .*", r"\1 = no", before))
    try:
        command = ("apptainer", "exec", "--no-home", "--pwd=/", sandbox, "env")
        assert_same_but_for_ours(*environments(me, *command))
    finally:
        path.write_text(before)
    assert_left_alone(me.step("p"), cause)


def test_an_instance(me, sandbox):
    script = f"""apptainer -s instance start {sandbox} mine
        apptainer exec instance://mine /opt/single; apptainer -s instance stop --force mine"""
    env = {"APPTAINER_CONFIGDIR": f"{me.folder}/own"}
    assert_left_alone(run_unharmed(me, "sh", "-c", script, env=env), "instance")


def test_the_runtimes_other_commands_and_errors(me, sandbox):
    for words in (["--version"], ["inspect", "-r", sandbox], ["exec", "missing.sif", "true"]):
        run_unharmed(me, "apptainer", *words)


def test_the_options_that_jobprof_knows_take_values_as_apptainer_says(me):
    source = (ROOT / "libprof/containers/command_line.c").read_text()
    lists = source.partition("action_options = ")[2].partition(";")[0].split(",")
    switches, with_value, short_switches, short_with_value = (
        "".join(re.findall(r'"(.*?)"', text)) for text in lists
    )
    usage = me.run("apptainer", "exec", "--help").stdout
    options = re.findall(r"(?m)^ +(?:-(\w), )?--([a-z0-9-]+)( \S)?", usage)
    assert len(options) > 50
    for letter, name, value in options:
        assert name not in (switches if value else with_value).split()
        assert not letter or letter not in (short_switches if value else short_with_value)
