"""ConfigManager and CALI_CONFIG: the grammar, and each config's output."""

import json
import random
import re
import signal

import pytest
from calipers import GLOBALS, MARKS, PROFILED, STRICT, python, read_cali, regions, table
from harness import APPS, ROOT, WITH_CALIPER, calls_by_path
from pythons import needs_python

both_ways = pytest.mark.parametrize("start", [(), PROFILED], ids=["alone", "profiled"])


@pytest.fixture
def marks(programs):
    return programs.build("caliper/marks.c", "-std=c99", *STRICT, *WITH_CALIPER)


# The grammar

ERRORS = {
    "": "",
    " runtime-report ( calc.inclusive , output = stdout ) , profile.mpi=F,": "",
    'runtime-report(output="a b,(c)"),loop-report(),mem.highwatermark=false': "",
    'runtime-report(include_regions(match(a,"b)"),regex(c.*))),metadata(a=1,b="x,y")': "",
    "bogus": "Unknown config or parameter: bogus",
    "runtime-report,bogus=1": "Unknown config or parameter: bogus",
    "runtime-report(bogus)": "Unknown option: bogus",
    "mpi-report(calc.inclusive)": "Unknown option: calc.inclusive",
    "runtime-report(output=stdout": "Expected ')'",
    "runtime-report(output=a b)": "Expected ')' at b)",
    "runtime-report)": "Unexpected ')' at )",
    "output=": 'Expected value after "output="',
    "runtime-report(output)": 'Expected value after "output="',
    "output(x": "Missing ')' after \"output\"(",
    "profile.mpi=maybe": 'Invalid value "maybe" for profile.mpi',
    "level=high": 'Invalid value "high" for level',
    "include_regions(regex([))": 'include_regions: "[" is not a POSIX extended regular expression',
    "metadata(a)": "metadata: Expected a name and a value, as in a=1",
    "spot": "spot is not supported: use runtime-profile, which Hatchet and Thicket read too",
    "runtime-report(mem.pages)": "mem.pages is not supported: ",
    "runtime-profile(output.format=json)": "output.format=json is not supported: ",
    "event-trace,output=t.cali": "event-trace cannot write a .cali file",
    "load(specs.json)": "load is not supported: ",
}


@needs_python
def test_errors(shell):
    script = f"print(json.dumps([ConfigManager(text).error_msg() for text in {list(ERRORS)}]))"
    messages = json.loads(python(shell, script).stdout)
    for (text, start), message in zip(ERRORS.items(), messages, strict=True):
        assert message.startswith(start) and bool(message) == bool(start), (text, message)


@needs_python
def test_check_agrees_with_add_for_any_string(shell):
    chance = random.Random(6)
    pieces = [*re.findall(r"[\w.-]+|.", "".join(ERRORS)), "\\", "é"]
    texts = ["".join(chance.choices(pieces, k=chance.randrange(8))) for _ in range(5000)]
    script = """
    for text in json.load(open("texts")):
        manager, error = ConfigManager(), ""
        try:
            manager.check(text)
        except RuntimeError as raised:
            error = str(raised)
        assert not manager.error()
        manager.add(text)
        assert (manager.error(), manager.error_msg(), repr(manager)) == (bool(error), error, error)
        print(int(manager.error()))
    """
    (shell.folder / "texts").write_text(json.dumps(texts))
    assert 500 < python(shell, script).stdout.count("0") < 4500


def test_an_error_reaches_c_and_nothing_is_recorded(shell, marks):
    result = shell.run(marks, "runtime-report,bogus")
    assert (result.stdout.splitlines()[0], result.stderr) == (f"error: {ERRORS['bogus']}", "")


@needs_python
def test_precedence_of_options(shell):
    script = """
    manager = ConfigManager()
    manager.set_default_parameter("output", "general")
    manager.set_default_parameter_for_config("mpi-report", "output", "of-config")
    manager.set_default_parameter_for_config("spot", "time.variance", "true")
    manager.add("loop-report")
    manager.add("mpi-report,mpi-report(output=own),runtime-report,output=of-string")
    manager.start()
    manager.flush()
    manager.add_config_spec({"name": "mine"})
    print(manager.error_msg())
    """
    assert python(shell, script).stdout.startswith("add_config_spec is not supported")
    firsts = {path.name: path.read_text().split()[0] for path in shell.folder.iterdir()}
    assert firsts == {
        "general": "loop-report",
        "of-config": "mpi-report",
        "own": "mpi-report",
        "of-string": "runtime-report",
    }


@needs_python
def test_the_manual_has_every_config_and_option(shell):
    catalogue = (ROOT / "libprof/caliper/config/catalogue.c").read_text()
    manual = (ROOT / "docs/annotations.md").read_text()
    names = re.findall(r'^    {"([\w.-]+)",', catalogue, re.MULTILINE)
    assert len(names) > 70 and [name for name in names if f"`{name}`" not in manual] == []
    script = """
    manager = ConfigManager()
    for name, text in zip(manager.available_config_specs(), manager.get_config_docstrings()):
        assert text == manager.get_documentation_for_spec(name) and "   output " in text
        manager.add(name)
    manager.start()
    visit("region")
    manager.flush()
    """
    text = python(shell, script).stderr
    assert (
        len(re.findall(r"^[\w-]+-report of ", text, re.MULTILINE)) == 7 and "jobprof:" not in text
    )
    written = {
        "region_profile.cali",
        "cuda_profile.cali",
        "rocm_profile.cali",
        "event_trace.pftrace",
    }
    assert {path.name for path in shell.folder.iterdir()} == written


# What is recorded


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", MARKS),
        ("include_regions(main,startswith(ha))", {"main": 1, "main/halo": 6}),
        ('exclude_regions="regex(main|s.*|.*t.*|[12]),named"', {"exchange": 6, "exchange/halo": 6}),
        ("include_branches=exchange", {"exchange": 6, "exchange/halo": 6}),
        ("level=phase", {"solve": 1}),
        ("level=1", {"solve": 1, "solve/halo": 6}),
    ],
)
def test_filters(shell, marks, options, expected):
    assert regions(shell.run(marks, f"runtime-report({options})").stderr) == [expected]


@needs_python
@both_ways
def test_each_manager_has_its_own_spans(shell, start):
    script = """
    import threading, time
    first = ConfigManager("runtime-report")
    second = ConfigManager("runtime-report,main_thread_only")
    visit("before")
    begin_region("main")
    first.start()
    visit("a")
    second.start()
    worker = threading.Thread(target=visit, args=["b"])
    worker.start()
    worker.join()
    first.stop()
    visit("c")
    second.stop()
    visit("between")
    time.sleep(1)
    first.start()
    visit("a")
    end_region("main")
    first.flush()
    second.flush()
    visit("after")
    first.flush()
    """
    text = python(shell, script, *start).stderr
    first = {"main": 1, "main/a": 2, "main/b": 1}
    assert regions(text) == [first, {"main": 1, "main/c": 1}, first | {"after": 1}]
    assert not re.search(r"^  main .*\d s ", text, re.MULTILINE) and "Warning" not in text
    if start:
        step = shell.step("p")
        assert calls_by_path(step)["main/between"] == 1 and step["regions"][0]["time_s"]["sum"] > 1


@needs_python
@both_ways
def test_a_span_inside_each_visit(shell, start):
    script = """
    from pycaliper.loop import Loop
    manager = ConfigManager("runtime-report(loop.stats)")
    manager.start()
    manager.stop()
    loop = Loop("steps")
    for i in range(6):
        if i % 2:
            begin_region("visit")
            manager.start()
        loop.start_iteration(i)
        loop.end_iteration()
        if i % 2:
            manager.stop()
            end_region("visit")
    loop.end()
    manager.flush()
    """
    text = python(shell, script, *start).stderr
    assert regions(text) == [{"steps": 1, "steps/visit": 3}]
    assert table(text, "Loops") == [{"steps": 6 if start else 3}]
    assert ("a loop also ran while this config was stopped" in text) == bool(start)


@needs_python
def test_a_generators_loop_ends_no_other(shell):
    script = """
    from pycaliper import annotate_function
    from pycaliper.loop import Loop

    @annotate_function()
    def batches():
        inner = Loop("inner")
        yield
        inner.end()

    items = batches()
    next(items)
    outer = Loop("outer")
    list(items)
    visit("tail")
    outer.end()
    """
    text = python(shell, script, env={"CALI_CONFIG": "runtime-report"}).stderr
    assert regions(text)[0]["outer/tail"] == 1 and "Warning" not in text


@needs_python
def test_a_signal_that_the_program_handles_spares_the_flush(shell):
    script = """
    import signal, threading, time
    def pester():
        while not done:
            os.killpg(0, signal.SIGUSR1)
            time.sleep(0.002)
    signal.signal(signal.SIGUSR1, lambda *_: None)
    manager, done, sender = ConfigManager("runtime-report"), False, threading.Thread(target=pester)
    sender.start()
    manager.start()
    visit("a")
    manager.flush()
    done = True
    sender.join()
    """
    assert regions(python(shell, script).stderr) == [{"a": 1}]


def test_cali_config(shell, marks):
    assert regions(shell.run(marks, env={"CALI_CONFIG": "runtime-report"}).stderr) == [MARKS]
    result = shell.run(marks, env={"CALI_CONFIG": "bogus", "CALI_SERVICES_ENABLE": "trace"})
    assert result.stdout == "in named\n"
    assert result.stderr.splitlines() == [
        "jobprof: CALI_SERVICES_ENABLE is not supported: "
        "of Caliper's variables, only CALI_CONFIG is",
        f"jobprof: CALI_CONFIG: {ERRORS['bogus']}",
    ]


@needs_python
def test_children_and_the_environment_are_left_alone(shell):
    script = """
    import pycaliper, signal, subprocess
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    pycaliper.config_preset({"CALI_CONFIG": "runtime-report"})
    visit("parent")
    listing = subprocess.run(["env"], capture_output=True, text=True).stdout
    assert "JOBPROF_SPOOL" not in listing and "LD_PRELOAD" not in listing
    if os.fork() == 0:
        visit("child")
    else:
        try:
            os.wait()
        except ChildProcessError:
            pass
        maps = open("/proc/self/maps").read().split()
        print(next(os.path.dirname(word) for word in maps if word.endswith(".journal")))
    """
    result = python(shell, script)
    assert regions(result.stderr) == [{"parent": 1}]
    assert not (shell.folder / result.stdout.strip()).exists(), "its spool is gone"


@needs_python
def test_a_killed_process_is_recovered(shell):
    script = "begin_region('stuck'); os.kill(os.getpid(), 9)"
    result = python(shell, script, env={"CALI_CONFIG": "runtime-report"}, check=False)
    assert result.returncode == -signal.SIGKILL
    shell.run("jobprof", "recover", check=False)
    (folder,) = shell.folder.glob("jobprof-run-*")
    assert shell.step(folder)["ended"][0]["inside"] == ["stuck"]


def test_a_feature_that_the_profile_lacks_is_named(shell, marks):
    text = shell.run(*PROFILED, marks, "event-trace").stderr
    assert (
        "event-trace lacks the feature trace: the job's profile has it off; use --profile=trace"
        in text
    )
    assert not list(shell.folder.glob("*.pftrace"))


def test_an_output_that_cannot_be_written_loses_nothing(shell, marks):
    text = shell.run(
        marks, "runtime-report(output=/dev/full)", env={"TMPDIR": str(shell.folder)}
    ).stderr
    folder = re.fullmatch(r"jobprof: .*/dev/full: No space.*; the profile stays in (.*)\n", text)[1]
    assert calls_by_path(shell.step(folder)) == MARKS


# Outputs


def test_reports_append_unless_told_not_to(shell, marks):
    for option, count in (("", 1), ("", 2), (",output.append=false", 1)):
        shell.run(marks, f"runtime-report(output=new/%mesh%.txt{option})")
        assert len(regions((shell.folder / "new/fine.txt").read_text())) == count


def test_loop_report(shell, marks):
    def ranges(options):
        text = shell.run(marks, f"loop-report({options})").stderr
        return table(text, "Loops"), re.findall(r"^  (\d+(?: to \d+)?) ", text, re.MULTILINE)

    assert ranges("") == ([{"steps": 6}], ["0", "10", "20", "30", "40", "50"])
    assert ranges("iteration_interval=2,summary=false") == ([], ["0 to 10", "20 to 30", "40 to 50"])
    assert ranges("timeseries.maxrows=2")[1] == ["0 to 20", "30 to 50"]
    assert ranges("time_interval=0.5")[1] == ["0 to 50"]
    assert ranges("target_loops=other")[1] == ranges("timeseries=false")[1] == []


def test_more_tables(shell, marks):
    text = shell.run(marks, "sample-report(region.stats,loop.stats)").stderr
    assert table(text, "Regions (time per visit)") == [MARKS]
    assert table(text, "Loops") == [{"steps": 6}]


@needs_python
def test_long_names(shell):
    def line(options):
        script = (
            f"m = ConfigManager('runtime-report({options})'); m.start(); visit('x' * 70); m.flush()"
        )
        return python(shell, script).stderr.splitlines()[-1]

    assert line("").startswith(f"  {'x' * 43}... ")
    assert line("max_column_width=100").startswith(f"  {'x' * 70} ")


def test_runtime_profile(shell, marks):
    (shell.folder / "facts.json").write_text('{"site": "north", "nodes": 4, "other": 1}')
    config = 'runtime-profile,metadata(run="a=1,b"),metadata(file=facts.json,keys="site,nodes")'
    assert shell.run(marks, config).stderr == ""
    records, facts = read_cali(shell.folder / "region_profile.cali")
    assert {row["path"]: int(row["sum#rc.count"]) for row in records} == MARKS
    exclusive = sum(float(row["sum#sum#time.duration"]) for row in records)
    assert exclusive == pytest.approx(float(records[0]["inclusive#sum#time.duration"]))
    expected = GLOBALS | {"run": "a=1,b", "site": "north", "nodes": "4"}
    assert expected.items() <= facts.items() and "other" not in facts

    shell.run(marks, "hatchet-region-profile(output.format=json-split)")
    nodes = json.loads((shell.folder / "region_profile.json").read_text())["nodes"]
    assert {path.split("/")[-1] for path in MARKS} <= {node["label"] for node in nodes}


@pytest.mark.parametrize("start", [(), ("jobprof", "run", "--profile=trace", "--")])
def test_event_trace(shell, marks, start):
    shell.run(*start, marks, "event-trace(output=t.json,outdir=traces,exclude_regions=exchange)")
    events = json.loads((shell.folder / "traces/t.json").read_text())["traceEvents"]
    # A visit within one step of a coarse clock is an instant.
    names = [event["name"] for event in events if event["ph"] in "XBi"]
    assert (names.count("halo"), names.count("main"), names.count("exchange")) == (6, 1, 0)


@needs_python
def test_openmp_report_with_no_launcher(shell, programs):
    library = programs.build("openmp/kernel.c", "-fopenmp", "-shared", "-fPIC")
    script = f"import ctypes; k = ctypes.CDLL('{library}'); begin_region('main'); k.kernel()"
    text = python(shell, script, env={"CALI_CONFIG": "openmp-report"}).stderr
    assert regions(text) == [{"main": 1, "main/omp:kernel": 1}]
    assert table(text, "OpenMP regions") == [{"main > omp:kernel": 2}]


@needs_python
def test_gpu_work_is_there_at_once_and_only_if_asked_for(shell):
    """Any back end serves, and OpenCL is the one that runs without a GPU."""
    script = f"""
    import runpy
    manager = ConfigManager("cuda-activity-report,runtime-report,cuda-activity-profile")
    manager.start()
    begin_region("main")
    runpy.run_path("{APPS}/opencl/saxpy.py", run_name="__main__")
    manager.flush()
    """
    with_gpu, _, without = python(shell, script).stderr.partition("runtime-report of")
    assert "twice" in with_gpu.partition("GPU kernels")[2] and "mean GPU" in with_gpu
    assert "GPU" not in without and regions(without) == [{"main": 1}]
    records, _ = read_cali(shell.folder / "cuda_profile.cali")
    assert float(next(r for r in records if r["path"] == "main/twice")["sum#gpu.duration"]) > 0
