"""Which tensors of one model are which of another."""

import difflib

from samebits.audit.models.graph import Graph, Layer


def _by_name(a: Graph, b: Graph) -> dict[str, str]:
    made = {name: name for layer in b.layers for name in layer.outputs} | b.aliases
    twins = {name: made[name] for layer in a.layers for name in layer.outputs if name in made}
    twins |= {last: made[name] for name, last in a.aliases.items() if name in made}
    named = {(layer.name, layer.op): layer for layer in b.layers}
    for layer in a.layers:
        if twin := named.get((layer.name, layer.op)):
            twins = dict(zip(layer.outputs, twin.outputs, strict=False)) | twins
    return twins


def _by_order(a: Graph, b: Graph) -> dict[str, str]:
    ops = [[layer.op for layer in graph.layers] for graph in (a, b)]
    pairs: list[tuple[Layer, Layer]] = []
    for i, j, count in difflib.SequenceMatcher(
        None, ops[0], ops[1], autojunk=False
    ).get_matching_blocks():
        pairs += zip(a.layers[i : i + count], b.layers[j : j + count], strict=True)
    return {
        x: y for first, second in pairs for x, y in zip(first.outputs, second.outputs, strict=False)
    }


def twins_of(a: Graph, b: Graph, trusts_names: bool) -> dict[str, str]:
    """By name if most names recur, else by the order of the ops. Empty for unrelated graphs."""
    is_alike = [layer.op for layer in a.layers] == [layer.op for layer in b.layers]
    twins = _by_name(a, b)
    if (is_alike and not trusts_names) or 2 * len(twins) < len(a.layers):
        twins = _by_order(a, b)
    if 2 * len(twins) < len(a.layers):
        return {}
    made = {name for layer in b.layers for name in layer.outputs}
    return twins | {x: y for x, y in zip(a.outputs, b.outputs, strict=False) if y in made}


def input_order(a: Graph, b: Graph) -> list[int]:
    """For each input of b, its place among those of a."""
    names = [each.name for each in a.inputs]
    if sorted(names) == sorted(each.name for each in b.inputs):
        return [names.index(each.name) for each in b.inputs]
    return list(range(len(names)))
