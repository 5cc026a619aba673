"""Hold a file's inputs and outputs against what the export call declared."""

import re
from collections.abc import Iterator, Sequence

from onnx_matrix.verdicts.facts import Exported
from onnx_matrix.worker.protocol import Declared, Graph, Port, Reference

_NUMBERS = ("int", "float", "bool")


def losses(exported: Exported, fed: Sequence[tuple[str, int]]) -> list[str]:
    """What was declared and isn't so. `fed` has each input of the graph with its place in an input set."""
    graph, reference, declared = exported.graph, exported.reference, exported.called.declared
    if graph is None or reference is None or exported.export is None:
        return []
    paths = {name: reference.inputs[position] for name, position in fed}
    found = [f"the file has no input {name}" for name in declared.inputs if name not in graph.inputs]
    found += [f"the file has no output {name}" for name in declared.outputs if name not in graph.outputs]
    for name in (name for name in declared.inputs if name in paths):
        # `input_ids` is a fair name for `decoder_input_ids`, unless the call passes both.
        shortens = f"_{_plain(name)}_" in f"_{_plain(paths[name])}_"
        found += _misplaced("input", {name: paths[name]}, reference.inputs + (() if shortens else declared.parameters))
    keys = reference.sets[0].outputs
    if len(keys) == len(graph.outputs):
        held = {name: key for name, key in zip(graph.outputs, keys, strict=True) if name in declared.outputs}
        found += _misplaced("output", held, keys)
    for port, (_, position) in zip(graph.ports, fed, strict=False):
        given = reference.dtypes[position] if reference.dtypes else port.dtype
        if given != port.dtype and given not in _NUMBERS and not port.dtype.startswith("complex"):
            found.append(f"input {port.name} is {port.dtype} in the file, and {given} in the call")
    return [*found, *_static_axes(declared, graph, reference, paths)]


def _misplaced(side: str, held: dict[str, str], paths: Sequence[str]) -> Iterator[str]:
    """Names that the model itself gives to another of its values."""

    def words(path: str) -> set[str]:
        return {_plain(path), _plain(path.rpartition(".")[2])} - {""}

    for name, path in held.items():
        own = words(path) | {_plain(path.partition(".")[0])}
        if _plain(name) not in own and any(_plain(name) in words(other) for other in paths):
            yield f"the {side} named {name} holds {path}"


def _plain(name: str) -> str:
    return "" if name.isdigit() else re.sub(r"[\W_]+", "_", name).lower()


def _static_axes(declared: Declared, graph: Graph, reference: Reference, paths: dict[str, str]) -> Iterator[str]:
    inputs = {paths[port.name]: port for port in graph.ports[: len(graph.inputs)]}
    for path, axis in declared.axes:
        if path in inputs and (size := _fixed(inputs[path], axis)) is not None:
            yield f"axis {axis} of {inputs[path].name} was declared dynamic, and is fixed at {size} in the file"
    for name, axis in declared.other_axes:
        if name in graph.outputs and graph.ports and len(graph.outputs) == len(reference.sets[0].outputs):
            place = graph.outputs.index(name)
            size = _fixed(graph.ports[len(graph.inputs) + place], axis)
            shapes = [each.output_shapes[place] for each in reference.sets if len(each.output_shapes) > place]
            if size is not None and any(len(shape) > axis and shape[axis] != size for shape in shapes):
                yield f"axis {axis} of {name} was declared dynamic, and is fixed at {size} in the file"
        elif name not in (*graph.inputs, *graph.outputs, *declared.outputs):
            yield f"dynamic_axes names {name}, which is no input or output of the file"
    for name in declared.stray_shapes:
        yield f"dynamic_shapes names {name}, and its keys must be forward's: {', '.join(declared.parameters)}"


def _fixed(port: Port, axis: int) -> int | None:
    return port.sizes[axis] if port.sizes and -len(port.sizes) <= axis < len(port.sizes) else None
