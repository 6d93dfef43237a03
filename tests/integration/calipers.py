"""Reads what Caliper's configs write."""

import re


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
