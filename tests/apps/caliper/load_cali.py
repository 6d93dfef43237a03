"""Prints what Hatchet reads from a .cali file, as JSON."""

import json
import sys

import hatchet

frame = hatchet.GraphFrame.from_caliperreader(sys.argv[1])
rows = frame.dataframe.reset_index()
calls = rows.groupby("name")["Calls"].sum().to_dict()
print(json.dumps({"calls": calls, "columns": list(rows.columns), "metadata": frame.metadata}))
