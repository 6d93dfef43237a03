"""Programs that bring a C library of their own, older than the one that jobprof was built on."""

import platform
import re
import shutil

import pytest
from glibcs import newest_version, on_x86, own_glibc_flags, sysroot
from harness import PREFIX, WITH_JOBPROF, by_path, calls_by_path, profile_unharmed

PRELOAD = PREFIX / "lib/jobprof/preload.so"
API = PREFIX / "lib/libjobprof.so.1"
NOT_IN_RANKS = {"painter.so", "otf2.so", "spank_jobprof.so"}
IN_A_SCRIPT = ("sh", "-c", '"$@"; exit $?', "sh")
as_task_and_child = pytest.mark.parametrize("wrapper", [(), IN_A_SCRIPT], ids=["task", "child"])


def in_ranks():
    found = (path for path in (PREFIX / "lib").rglob("*.so*") if not path.is_symlink())
    return sorted(path for path in found if path.name not in NOT_IN_RANKS)


def test_nothing_in_a_rank_needs_more_than_glibc_2_28(shell):
    assert {"preload.so", "nvtx.so", "libjobprof-caliper.so.1"} <= {p.name for p in in_ranks()}
    assert [path for path in in_ranks() if newest_version(shell, path) > 28] == []


@pytest.mark.parametrize("library", [PRELOAD, API], ids=["preload", "api"])
def test_what_every_program_loads_needs_nothing_that_a_glibc_may_lack(shell, library):
    assert newest_version(shell, library) <= (4 if platform.machine() == "x86_64" else 17)
    needed = re.findall(r"\(NEEDED\).*\[(\w+)", shell.run("readelf", "-d", library).stdout)
    assert set(needed) - {"ld"} == {"libc"}


@pytest.mark.skipif(not shutil.which("musl-gcc"), reason="it needs the package musl-tools")
def test_a_musl_program_that_gets_the_library_all_the_same(shell, programs):
    launcher = programs.build("libc/launcher.c", "-static")
    starts = programs.build(
        "process/starts.c",
        "-D_GNU_SOURCE",
        "-D__GLIBC_PREREQ(a,b)=0",
        "-DAT_MINSIGSTKSZ=51",
        compiler="musl-gcc",
    )
    step = profile_unharmed(shell, launcher, starts, "/bin", "echo")
    assert "C library is musl" in step["warnings"][0]


@pytest.mark.full
@on_x86
class TestRealGlibcs:
    @pytest.fixture
    def build(self, programs):
        def build(version, source, *flags):
            return programs.build(source, *own_glibc_flags(version), *WITH_JOBPROF, *flags)

        return build

    @as_task_and_child
    @pytest.mark.parametrize(
        "parts", [(), ("-ldl",), ("-lpthread",), ("-ldl", "-lpthread")], ids="".join
    )
    def test_2_28_is_profiled(self, shell, build, wrapper, parts):
        program = build("2.28", "libc/single.c", "-Wl,--no-as-needed", *parts)
        script = shell.folder / "no-first-line"
        script.write_text("echo handed to the shell\n")
        script.chmod(0o755)
        threads = "with" if "-lpthread" in parts else "without"
        assert shell.run(program, check=False).stdout.startswith(f"glibc 2.28, {threads} threads")

        step = profile_unharmed(shell, *wrapper, program, script, spec="sample")
        assert (calls_by_path(step), step["warnings"]) == ({"work": 1}, [])
        assert step["functions"][0]["name"] == "work"

    def test_2_28_loads_the_counter_without_libdl(self, shell, build):
        if not (PREFIX / "lib/jobprof/counter.so").exists():
            pytest.skip("this build has no counter of FLOPs")
        step = profile_unharmed(shell, build("2.28", "libc/single.c"), spec="roofline")
        assert step["warnings"] == []

    def test_2_28_loads_the_library_itself_without_libdl(self, shell, build):
        step = profile_unharmed(shell, "env", "-u", "LD_PRELOAD", build("2.28", "libc/single.c"))
        assert calls_by_path(step) == {"work": 1}

    def test_2_28_gets_its_threads_from_a_plugin(self, shell, build):
        plugin = build("2.28", "libc/threads_plugin.c", "-shared", "-fPIC", "-lpthread")
        host = build("2.28", "libc/host.c", "-ldl")
        step = profile_unharmed(shell, host, plugin, spec="sample")
        assert by_path(step["regions"])["host/in a thread"]["calls"] == 3
        # Only a thread's destructor notices this.
        assert "closed with the region or thread around it" in step["warnings"][0]

    def test_2_28_loads_every_module(self, shell, build):
        modules = [path for path in in_ranks() if "python" not in path.parts]
        env = {"LD_LIBRARY_PATH": str(sysroot("2.28") / "lib64")}
        shell.run(build("2.28", "libc/host.c", "-ldl"), *modules, env=env)

    @pytest.mark.parametrize("version", ["2.17", "2.28"])
    def test_every_way_to_start_a_program(self, shell, build, version):
        starts = build(version, "process/starts.c", "-Wl,-z,now", "-DAT_MINSIGSTKSZ=51")
        profile_unharmed(shell, starts, "/bin", "echo")

    @as_task_and_child
    @pytest.mark.parametrize("version", ["2.12", "2.17"])
    def test_an_older_one_runs_as_it_does_bare(self, shell, build, wrapper, version):
        program = build(version, "libc/single.c", "-std=gnu11")
        assert shell.run(program, check=False).stdout.startswith(f"glibc {version}")
        step = profile_unharmed(shell, *wrapper, program, spec="sample")
        assert calls_by_path(step) == {}
        assert any("older than 2.28" in warning for warning in step["warnings"])
