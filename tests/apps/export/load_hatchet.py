"""Prints a file as Hatchet loads it, as JSON. Fails on a warning about the file."""

import json
import sys
import warnings

import hatchet


def rows_of(graph, frame):
    paths = {}

    def visit(node, above):
        paths[node] = [*above, node.frame["name"]]
        for child in node.children:
            visit(child, paths[node])

    for root in graph.roots:
        visit(root, [])
    frame = frame.reset_index()
    frame["path"] = [paths[node] for node in frame.pop("node")]
    return json.loads(frame.to_json(orient="records", double_precision=15))


def load(path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        loaded = hatchet.GraphFrame.from_caliper(path)
    summed, mean = loaded.deepcopy(), loaded.deepcopy()
    summed.update_inclusive_columns()
    if "rank" in mean.dataframe.index.names:
        mean.drop_index_levels()
    shown = {"rows": loaded, "summed": summed, "mean": mean}
    return {name: rows_of(each.graph, each.dataframe) for name, each in shown.items()} | {
        "metadata": loaded.metadata,
        "tree": loaded.tree(metric_column="time (inc)", expand_name=True),
    }


json.dump(load(sys.argv[1]), sys.stdout)
