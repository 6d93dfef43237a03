"""libprof is built without mpi.h. This holds its table of calls and its ABIs against real ones."""

import re
from bisect import bisect
from collections import defaultdict

import pytest
from harness import APPS, ROOT
from mpis import ENVIRONMENT, MPICH, OPEN_MPI, on

# The declaration that each role's parameter must have. COUNT is int or MPI_Count.
DECLARATIONS = {
    "comm": r"MPI_Comm \w+",
    "window": r"MPI_Win \w+",
    "root": r"int root",
    "op": r"MPI_Op \w+",
    "partitions": r"int partitions",
    "status": r"MPI_Status \*\w+",
    "request": r"MPI_Request \*\w+",
    "requests": r"MPI_Request \*\w+",
    "handle": r"MPI_Request \w+",
    "count": r"int \w*count",
    "flag": r"int \*flag",
    "index_out": r"int \*\w*ind\w+",
    "outcount": r"int \*outcount",
    "created": r"MPI_(Comm|Win|Session) \*\w+",
    ".buffer": r"void \*\w+",
    ".count": r"COUNT \w*count",
    ".type": r"MPI_Datatype \w+",
    ".counts": r"COUNT \*\w*counts",
    ".types": r"MPI_Datatype \*\w+",
    ".peer": r"int (dest|source|(target_)?rank)",
    ".tag": r"int \w*tag",
}

# Functions that move no data, wait for no other process, and make no MPI call that does.
LOCAL = re.compile(
    r"""MPI_(T_|Type_|Group_|Info_|Status_|Op_|Add_|Remove_|Error|Errhandler_|Attr_|Keyval_|Abi_
        |Pack|Unpack|Grequest_|Register_|Aint_|Get_(?!accumulate|c$)|Session_[gs]et_
        |File_get_(amode|atomicity|group|type_extent|view)|(COMM|TYPE|WIN|CONVERSION)_|DUP_FN
        |(Cart|Graph|Dist_graph)_(coords|get|map|rank|shift|neighbors)|(Cartdim|Graphdims)_get
        |\w+_(c2f|f2c|toint|fromint|errhandler|keyval|attr|[gs]et_name|get_info|attach_buffer)$
        |(Comm|Win)_(compare|group|get_group|get_parent|rank|size|remote|test_inter|shared)
        |(Alloc|Free)_mem|Address|Buffer_attach|Dims_create|Finalized|Initialized|Is_thread_main
        |Query_thread|Reduce_local|Test_cancelled|Topo_test|Wtick|Wtime|\w+_attach_buffer_c)
      |MPIX_(Comm_(failure_|ack_failed|get_|is_revoked|test_)|Delete_error_|Grequest_|Info_|Type_
        |Request_is_complete|\w*[Qq]uery_\w*support|\w+_x$)""",
    re.VERBOSE,
)

# MPICH's experimental streams and communicators of threads, which are not recorded.
EXPERIMENTAL = re.compile(r"MPIX_(Stream_|Threadcomm_|Async_|\w+_enqueue|\w+_progress_thread)")


def describe(shell, programs, mpi):
    """Returns the lines that describe.c prints, as lists of words, by their first word."""
    sources = (ROOT / "libprof/mpi/abi.c", ROOT / "libprof/core/loader/elf_object.c")
    sources += (ROOT / "libprof/mpi/call_names.c",)
    program = mpi.build(programs, "describe.c", f"-I{ROOT}/libprof", *sources)
    lines = {"wrong": [], "call": [], "meaning": [], "library": []}
    for line in shell.run(*mpi.launch(1, program), env=ENVIRONMENT).stdout.splitlines():
        kind, *words = line.split()
        lines[kind].append(words)
    return lines


def prototypes(shell, mpi):
    """Each function's parameters, without const and with arrays as pointers."""
    header = shell.run(mpi.tool("mpicc"), "-E", "-P", APPS / "mpi/tool.c", env=ENVIRONMENT).stdout
    found = {}
    for name, text in re.findall(r"\bint\s+(MPIX?_\w+)\s*\(([^()]*)\)", header):
        text = re.sub(r"(\w+)\s*\[\]", r"*\1", re.sub(r"\bconst\b", "", text))
        parameters = [" ".join(p.split()) for p in re.sub(r"\s*\*\s*", " *", text).split(",")]
        found[name] = [p for p in parameters if p not in ("void", "...")]
    return found


@on()
def test_constants_and_status_layout(shell, programs, mpi):
    assert describe(shell, programs, mpi)["wrong"] == []


@on()
def test_each_position_has_the_right_type(shell, programs, mpi):
    declared = prototypes(shell, mpi)
    calls = [call for call in describe(shell, programs, mpi)["call"] if call[0] in declared]
    assert len(calls) > 170
    wrong = []
    for name, *words in calls:
        roles = {role: int(number) for role, number in (word.split("=") for word in words)}
        assert roles.pop("argc") == len(declared[name]), name
        count = "MPI_Count" if roles.pop("large") else "int"
        for role, position in roles.items():
            pattern = DECLARATIONS[re.sub(r"^\w+\.", ".", role)].replace("COUNT", count)
            if position and not re.fullmatch(pattern, declared[name][position - 1]):
                wrong.append((name, role, declared[name][position - 1]))
    assert wrong == []


# The classes that a call can have, by the first of these that its parameters match.
SIGNATURES = [
    (r"MPI_File .*void \*", "FILE_ACCESS FILE_JOINT_ACCESS"),
    (r"MPI_File |filename", "FILE_UPKEEP"),
    (r"int target_rank", "REMOTE_ACCESS"),
    (r"int partitions, MPI_Count", "SEND RECEIVE"),
    (r"int dest.*int source", "EXCHANGE"),
    (r"int dest,", "SEND BUFFERED_SEND"),
    (r"MPI_Datatype .*(int source|MPI_Message)", "RECEIVE"),
    (r"^MPI_Comm \w+, int \*flag", "COMBINE"),
    (r"int \*flag", "POLL"),
    (r"int source,", "PROBE"),
    (r"MPI_Op .*int root", "TO_ROOT"),
    (r"MPI_Datatype .*int root", "FROM_ROOT TO_ROOT"),
    (r"MPI_Op ", "COMBINE PREFIX"),
    (r"sendcounts.*recvcounts", "ALL_TO_ALL NEIGHBORS"),
    (r"sendbuf", "COMBINE ALL_TO_ALL NEIGHBORS"),
    (r"(int root|int fd).*MPI_Comm \*", "CONNECT"),
    (r"MPI_(Comm|Win) \*|^MPI_(Comm|Win) \w+, MPI_Info \w+$", "HANDLE"),
    (r"^MPI_Win \w+, void", "LOCAL"),
    (r"MPI_Win ", "EPOCH FENCE"),
    (r"int \*outcount", "WAIT POLL"),
    (r"MPI_Status ", "WAIT"),
    (r"partition|array_of_requests", "START"),
    (r"argv", "INIT"),
    (r"MPI_Session \*", "SESSION"),
]


def class_names():
    """The names of journal/call_classes.h's classes, by number."""
    header = (ROOT / "libprof/journal/call_classes.h").read_text()
    families = dict(re.findall(r"(FAMILY_\w+) = (0x\w+)", header))
    names, number = {}, 0
    for name, family in re.findall(r"^    CALL_(\w+)(?: = (\w+))?,", header, re.MULTILINE):
        number = int(families[family], 16) if family else number + 1
        names[number] = name
    return names


@on()
def test_each_class_and_form_fits_the_signature(shell, programs, mpi):
    declared, names = prototypes(shell, mpi), class_names()
    lines = [line for line in describe(shell, programs, mpi)["meaning"] if line[0] in declared]
    wrong, judged = [], 0
    for call, number, form, takes_many in lines:
        parameters, its_class = ", ".join(declared[call]), names[int(number)]
        fitting = next((fit for sign, fit in SIGNATURES if re.search(sign, parameters)), None)
        judged += fitting is not None
        is_given_request = call in ("MPI_Start", "MPI_Cancel", "MPI_Request_free")
        makes_request = parameters.endswith("MPI_Request *request") and not is_given_request
        expected_form = 0 if not makes_request else 2 if re.search("_init(_c)?$", call) else 1
        if (
            its_class not in (fitting or "BARRIER START WAIT FINALIZE LOCAL").split()
            or int(form) != expected_form
            or int(takes_many) != ("array_of_requests" in parameters)
        ):
            wrong.append((call, its_class, form, takes_many, parameters))
    assert wrong == []
    assert judged > 0.85 * len(lines) > 150


@on()
def test_every_communication_function_is_in_the_table(shell, programs, mpi):
    """Those of mpi.h, and of the library."""
    lines = describe(shell, programs, mpi)
    symbols = shell.run("nm", "-D", "--defined-only", lines["library"][0][0]).stdout
    exported = set(re.findall(r" P(MPIX?_[A-Z][a-z_0-9]+)$", symbols, re.MULTILINE))
    declared = set(prototypes(shell, mpi))
    assert "MPI_Send" in exported & declared
    absent = (exported | declared) - {call[0] for call in lines["call"]}
    absent = {name for name in absent if not EXPERIMENTAL.match(name)}
    assert sorted(name for name in absent if not LOCAL.match(name)) == []


def callers_in(shell, library, wrapped):
    """Returns a library's exports by address, and the functions that call each function. Calls
    of a wrapped one by its name, which are those that reach jobprof, are listed under None."""

    def lines(command, pattern):
        return shell.run("sh", "-c", f"{command} {library} | grep -E '{pattern}'").stdout

    frames = lines("readelf --debug-dump=frames", "FDE")
    starts = sorted({int(start, 16) for start in re.findall(r"pc=(\w+)", frames)})
    symbols = lines("nm -D --defined-only", " [TW] ")
    exports = {name: int(at, 16) for at, name in re.findall(r"(\w+) . (\w+)", symbols)}
    code = lines("objdump -d -j .text --no-show-raw-insn", "\t(call|jmp|bl?)[ \t].*<")

    def function_at(address):
        return starts[bisect(starts, int(address, 16)) - 1]

    callers = defaultdict(set)
    for place, target, label in re.findall(r"^ *(\w+):.*?(\w+) <(.*)>", code, re.MULTILINE):
        name, _, table = label.partition("@")
        if table != "plt" and (table != "Base" or exports.get(name) == int(target, 16)):
            callers[function_at(target)].add(function_at(place))
        elif name.removeprefix("P") in wrapped:
            callers[None].add(function_at(place))
        elif name in exports:
            callers[exports[name]].add(function_at(place))
    return exports, callers


@pytest.mark.full
@on(OPEN_MPI, MPICH)
def test_no_function_outside_the_table_calls_one_inside_it(shell, programs, mpi):
    """Such a call would count as the program's. This follows the library's machine code."""
    lines = describe(shell, programs, mpi)
    table = {call[0] for call in lines["call"]}
    harmless = {"MPI_Type_free", "MPI_Grequest_start", "MPI_Abort"}
    exports, callers = callers_in(shell, lines["library"][0][0], table - harmless)
    reached, waiting = set(), [None]
    while waiting:
        more = callers[waiting.pop()] - reached
        reached |= more
        waiting += more
    entries = {name[1:] for name, at in exports.items() if name[:4] == "PMPI" and at in reached}
    assert entries and entries - table == set()
