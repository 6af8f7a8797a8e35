"""Runs one op on the inputs that are saved beside this file, and says whose outputs it gives.

Try it on each device, as with SAMEBITS=0 or SAMEBITS_GPU=none. It needs only TensorFlow.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


def main() -> None:
    folder = Path(__file__).parent
    about = json.loads((folder / "op.json").read_text())
    saved = np.load(folder / "tensors.npz")
    node = tf.compat.v1.NodeDef.FromString((folder / "node.pb").read_bytes())

    def tensor(name: str) -> Any:
        return saved[name].view(tf.as_dtype(about["types"][name]).as_numpy_dtype)

    inputs = [tf.constant(tensor(f"input{i}")) for i in range(about["inputs"])]
    variables = {i: tf.Variable(inputs[i]) for i in about["variables"]}

    def call() -> Any:
        graph = tf.compat.v1.get_default_graph()
        known = {attribute.name for attribute in graph.op_def_for_type(about["op"]).attr}
        attributes = {name: value for name, value in node.attr.items() if name in known}
        operands = [variables[i].handle if i in variables else x for i, x in enumerate(inputs)]
        op = graph.create_op(about["op"], operands, attrs=attributes)
        with tf.control_dependencies([op]):
            return [*op.outputs, *(variable.read_value() for variable in variables.values())]

    for i, output in enumerate(tf.function(call, autograph=False)()):
        for side, setting in about["sides"].items():
            if f"{side}{i}" in saved:
                is_same = output.numpy().tobytes() == tensor(f"{side}{i}").tobytes()
                verb = "is the same as" if is_same else "differs from"
                print(f"{about['op']}: output {i} {verb} that of {side} ({setting})")


if __name__ == "__main__":
    main()
