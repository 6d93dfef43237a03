"""Every text column of a profile, whoever fills it, stays text in every table and comparison."""

import csv
import io
import json
import re

import h5py
import pytest
from made_profiles import lone_copy
from samples import gpu_work

NASTY = b'=1+1\x1b[2J</script>\xff\xc0",;=2\n\xe2\x80\xae\x9b%s%n' + b"y" * 300
OUR_OWN = ("kind", "features", "part", "cause", "naming", "method", "doing")


def spoil(group, name):
    """Puts NASTY before every text of a table, which is then one without checksums."""
    old = group[name][()]
    columns = [column for column in old.dtype.names if column != "checksum"]
    texts = [c for c in columns if old.dtype[c].kind == "S" and c not in OUR_OWN]
    if not texts or not len(old):
        return
    types = {column: old.dtype[column] for column in columns}
    types |= {c: h5py.string_dtype("utf-8", types[c].itemsize + len(NASTY)) for c in texts}
    del group[name]
    new = old[columns].astype(list(types.items()))
    for column in texts:
        new[column] = [NASTY + text for text in old[column]]
    group[name] = new


@pytest.fixture
def spoilt(shell, programs):
    gpu_work(shell, programs)
    with h5py.File(lone_copy(shell.folder / "out", shell.folder / "top/p"), "r+") as file:
        for name in list(file["step-0"]):
            spoil(file["step-0"], name)
    return "top/p"


def output(shell, *words, status=0):
    result = shell.run("jobprof", *words, check=False)
    assert result.returncode == status, result.stderr
    assert not re.search(
        "[\0-\t\v-\x1f\x7f-\x9f\u202e\udc80-\udcff]", result.stdout + result.stderr
    )
    return result


def assert_is_safe_csv(text):
    rows = list(csv.reader(io.StringIO(text), strict=True))
    assert len(rows) == text.count("\n") and len({len(row) for row in rows}) == 1
    assert not re.search('(^|[,;\n])"?=', text)


def test_every_output(shell, spoilt):
    refusal = output(shell, "report", "--format=csv", spoilt, status=2).stderr
    tables = re.search(r"--table: ([\w, ]+)", refusal)[1].split(", ")
    assert len(tables) > 20
    for table in tables:
        assert_is_safe_csv(output(shell, "report", "--table", table, spoilt).stdout)
    page = output(shell, "report", "--format=html", spoilt).stdout
    assert page.count("</script") == 2 and "=1+1" in page
    json.loads(output(shell, "export", "--format=hatchet", "-o", "-", spoilt).stdout)
    for call, status in ((("diff", "--fail-above=5%", "out", spoilt), 1), (("site", "top"), 0)):
        assert "=1+1\\x1b" in output(shell, *call, status=status).stdout
        json.loads(output(shell, *call, "--format=json", status=status).stdout)
        assert_is_safe_csv(output(shell, *call, "--format=csv", status=status).stdout)
