"""libprof is built without mpi.h. This holds its table of calls and its ABIs against real ones."""

import re

from harness import APPS, ROOT
from mpis import ENVIRONMENT, on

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

# Functions that move no data and wait for no other rank.
LOCAL = re.compile(
    r"""MPI_(T_|Type_|Group_|Info_|Status_|Op_|Add_|Remove_|Error|Errhandler_|Attr_|Keyval_|Abi_
        |Pack|Unpack|Grequest_|Register_|Aint_|Get_(?!accumulate|c$)|Session_[gs]et_|File_get_
        |(Cart|Graph|Dist_graph)_(coords|get|map|rank|shift|neighbors)|(Cartdim|Graphdims)_get
        |\w+_(c2f|f2c|toint|fromint|errhandler|keyval|attr|name|get_info|attach_buffer)$
        |(Comm|Win)_(compare|group|get_group|get_parent|rank|size|remote|test_inter|set_info|shared)
        |(Alloc|Free)_mem|Address|Buffer_attach|Dims_create|Finalized|Initialized|Is_thread_main
        |(Open|Close)_port|Query_thread|Reduce_local|Test_cancelled|Topo_test|Wtick|Wtime
        |\w+_attach_buffer_c)""",
    re.VERBOSE,
)


def describe(shell, programs, mpi):
    """Returns the lines that describe.c prints, as lists of words, by their first word."""
    sources = (ROOT / "libprof/mpi/abi.c", ROOT / "libprof/core/elf_object.c")
    program = mpi.build(programs, "describe.c", f"-I{ROOT}/libprof", *sources)
    lines = {"wrong": [], "call": [], "library": []}
    for line in shell.run(*mpi.launch(1, program), env=ENVIRONMENT).stdout.splitlines():
        kind, *words = line.split()
        lines[kind].append(words)
    return lines


def prototypes(shell, mpi):
    """Each function's parameters, without const and with arrays as pointers."""
    header = shell.run(mpi.tool("mpicc"), "-E", "-P", APPS / "mpi/tool.c", env=ENVIRONMENT).stdout
    found = {}
    for name, text in re.findall(r"\bint\s+(MPI_\w+)\s*\(([^()]*)\)", header):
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


@on()
def test_every_communication_function_is_in_the_table(shell, programs, mpi):
    lines = describe(shell, programs, mpi)
    symbols = shell.run("nm", "-D", "--defined-only", lines["library"][0][0]).stdout
    exported = set(re.findall(r" P(MPI_[A-Z][a-z_0-9]+)$", symbols, re.MULTILINE))
    assert "MPI_Send" in exported
    absent = exported - {call[0] for call in lines["call"]}
    assert sorted(name for name in absent if not LOCAL.match(name)) == []
