"""Reads what Caliper's configs write."""

import re
import sys
import textwrap


def table(text, title):
    """The calls in each of a report's tables with that title, by path."""
    tables = []
    for part in text.split(f"\n{title}")[1:]:
        rows, path = {}, []
        for line in part.splitlines()[1:]:
            if not (row := re.match(r"( +)(\S.*?)  +([\d,]+) ", line)):
                break
            path[len(row[1]) // 2 - 1 :] = [row[2]]
            rows["/".join(path)] = int(row[3].replace(",", ""))
        tables.append(rows)
    return tables


def regions(text):
    return table(text, "Regions (time per rank)")


def mpi_calls(text):
    return table(text, "MPI calls")


def read_cali(path):
    """Returns a .cali file's records and its globals, each a dictionary with a "path"."""
    nodes, records = {}, []
    for line in path.read_text().splitlines():
        fields = {}
        for field in re.findall(r"(?:\\.|[^,])+", line):
            key, *values = re.findall(r"(?:\\.|[^=])+", field)
            fields[key] = [re.sub(r"\\(.)", r"\1", value) for value in values]
        if fields["__rec"] == ["node"]:
            nodes[fields["id"][0]] = fields
            continue
        names = (nodes[id]["data"][0] for id in fields.get("attr", ()))
        record, path = dict(zip(names, fields.get("data", ()), strict=True)), []
        node = nodes[fields["ref"][0]]
        while node:
            record.setdefault(nodes[node["attr"][0]]["data"][0], node["data"][0])
            path.insert(0, node["data"][0])
            node = nodes.get(node.get("parent", [None])[0])
        records.append(record | {"path": "/".join(path)})
    return records[:-1], records[-1]


MARKS = {
    "main": 1,
    "main/solve": 1,
    "main/solve/steps": 1,
    "main/solve/steps/exchange": 6,
    "main/solve/steps/exchange/halo": 6,
    "main/attributes": 1,
    "main/attributes/first": 1,
    "main/attributes/second": 1,
    "main/attributes/named": 1,
    "main/attributes/1": 1,
    "main/attributes/2": 1,
}
GLOBALS = {"cells": "-4096", "bytes": str(2**64 - 1), "dt": "0.25", "mesh": "fine"}
STRICT = ("-Wall", "-Wextra", "-Wshadow", "-Wpedantic", "-Werror")

PROFILED = ("jobprof", "run", "-o", "p", "--")


def python(shell, script, *start, **options):
    prelude = """
import json, os, sys
from pycaliper.config_manager import ConfigManager
from pycaliper.instrumentation import begin_region, end_region
def visit(name):
    begin_region(name)
    end_region(name)
"""
    return shell.run(*start, sys.executable, "-c", prelude + textwrap.dedent(script), **options)
