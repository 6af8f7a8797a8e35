"""Runs bench/workloads.py unchanged, and then prints where its float ops ran, as a line of JSON.

"placed" is from the graphs that TensorFlow gave each device, for the functions that use a GPU at
all. "computed" is from the plug-in's observer, and names the back end.
"""

import json
import runpy

import tensorflow as tf
from tensorflow.python.eager import context

from processes import ROOT
from samebits.placement import count_calls

FLOATS = {t.as_datatype_enum for t in (tf.float32, tf.float16, tf.bfloat16, tf.variant)}

context.enable_graph_collection()
with count_calls() as calls:
    runpy.run_path(str(ROOT / "bench/workloads.py"), run_name="__main__")

placed = {"CPU": set(), "GPU": set()}
for function in context.export_run_metadata().function_graphs:
    nodes = [node for graph in function.partition_graphs for node in graph.node]
    if any("GPU" in node.device and "Variable" in node.op for node in nodes):
        for node in nodes:
            if any(FLOATS & {value.type, *value.list.type} for value in node.attr.values()):
                placed["GPU" if "GPU" in node.device else "CPU"].add(node.op)
computed = {call.backend for call in calls if "float" in call.dtype or call.dtype == "variant"}
print(json.dumps({"placed": {k: sorted(v) for k, v in placed.items()}, "computed": [*computed]}))
