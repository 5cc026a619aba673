"""The reference: what eager torch returns for each input set, and how steadily.

The inputs are `<set>.<input>`. The reference has `<set>.<output>`, with `.noise` (how far each element moves
when the inputs are nudged) and `.again` (another run's result, if it differed).
"""

from __future__ import annotations

import contextlib
import copy
import hashlib
import os
import random
from typing import Any, Callable

import numpy as np
import torch

from .. import tensors
from ..channel import Skip, enter, report, stage
from ..orders import Isolate
from ..protocol import INPUTS, REFERENCE, InputSet, Outcome, Reference, SetFailed
from . import derived_inputs, dynamic_axes
from .call import Call, Inputs
from .structure import leaves

_RAW = {1: torch.uint8, 2: torch.int16}


def write(call: Call, others: list[Inputs] | None, folder: str, isolate: Isolate, forked: bool) -> bool:
    """Write the two files in `folder`, and report the sets, or else the failure of one, and give False."""
    sets: list[InputSet] = []
    notes: list[str] = []

    def attempt(name: str, inputs: Inputs, finite_only: bool = False) -> Outcome:
        # Each set starts from the script's own state, whatever an earlier one cached or changed.
        outcome = isolate(lambda: _record(call, name, inputs, len(sets), folder, finite_only, copy_model=not forked))
        sets.extend(outcome.all(InputSet))
        return outcome

    given = [("example", call.example), *((f"OTHER_INPUTS[{i}]", inputs) for i, inputs in enumerate(others or []))]
    for name, inputs in given:
        outcome = attempt(name, inputs)
        if not outcome.last(InputSet):
            report(SetFailed(name, outcome.ending))
            return False
    if others is None:
        axes = dynamic_axes.declared(call)
        for kind in ("fresh", "negated"):
            for inputs in derived_inputs.candidates(call, axes, kind):
                if _digest(call.leaves(inputs)) == sets[0].inputs_digest:
                    break
                outcome = attempt(kind, inputs, sets[0].finite)
                if outcome.last(InputSet):
                    break
                if not outcome.ending.done and outcome.ending.stage != "eager":
                    report(SetFailed(kind, outcome.ending))
                    return False
            else:
                notes.append(f"the {kind} input set was dropped: eager torch rejects it or turns non-finite")
        if axes and all(other.shapes == sets[0].shapes for other in sets):
            notes.append("eager torch rejects every other size tried for the dynamic axes: give OTHER_INPUTS")
    devices = {str(leaf.device) for leaf in call.leaves(call.example).values() if isinstance(leaf, torch.Tensor)}
    notes += [f"the reference was computed on {device}" for device in sorted(devices - {"cpu"})]
    report(Reference(tuple(call.leaves(call.example)), tuple(sets), tuple(notes)))
    return True


def _record(
    call: Call, name: str, inputs: Inputs, index: int, folder: str, finite_only: bool, copy_model: bool
) -> None:
    model = call.forward
    if copy_model:
        with contextlib.suppress(Exception):
            model = copy.deepcopy(model)
    given, paths = call.leaves(inputs), list(call.leaves(call.example))
    if set(given) != set(paths):
        raise Skip(f"its tensors and numbers are {list(given)}, and the example's are {paths}: make them match")

    def forward(arguments: Inputs) -> dict[str, Any]:
        own = call.replace(arguments, lambda _, tensor: tensor.detach().clone().requires_grad_(tensor.requires_grad))
        with stage("eager"):
            result = model(*own.args, **own.kwargs)
        return _outputs(result)

    state = _random_state()
    outputs = forward(inputs)
    arrays = [_to_numpy(output) for output in outputs.values()]
    finite = all(np.isfinite(_values(output)).all() for output in outputs.values())
    if finite_only and not finite:
        return
    stored = {f"{index}.{position}": array for position, array in enumerate(arrays)}
    # A model that draws random numbers may well give the same result twice.
    for _ in range(1 if state == _random_state() else 24):
        again = list(forward(inputs).values())
        for position, output in enumerate(outputs.values()):
            if position >= len(again) or _digest({"": again[position]}) != _digest({"": output}):
                stored[f"{index}.{position}.again"] = _to_numpy(again[position] if position < len(again) else 0)
    for position, noise in _noise(lambda seed: forward(derived_inputs.nudged(call, inputs, seed)), outputs).items():
        stored[f"{index}.{position}.noise"] = noise
    feed = {f"{index}.{position}": _to_numpy(given[path]) for position, path in enumerate(paths)}
    tensors.append(os.path.join(folder, INPUTS), feed)
    tensors.append(os.path.join(folder, REFERENCE), stored)
    summary = InputSet(
        name,
        outputs=tuple(outputs),
        numbers=tuple(name for name, output in outputs.items() if not isinstance(output, torch.Tensor)),
        shapes=tuple(tuple(getattr(given[path], "shape", ())) for path in paths),
        inputs_digest=_digest(given),
        outputs_digest=_digest(outputs),
        finite=finite,
    )
    report(summary)


def _outputs(result: Any) -> dict[str, Any]:
    outputs = {}
    for path, leaf in leaves(result).items():
        if isinstance(leaf, (torch.Tensor, int, float)):
            outputs[path or "0"] = leaf.detach().clone() if isinstance(leaf, torch.Tensor) else leaf
        elif isinstance(leaf, (np.ndarray, np.generic)) and leaf.dtype.kind in "biuf":
            outputs[path or "0"] = torch.from_numpy(np.array(leaf))
        elif leaf is not None and not isinstance(leaf, str):
            raise Skip(f"the model returns a {type(leaf).__name__}, which can't be compared: return tensors")
    if not outputs:
        raise Skip("the model returns no tensor, so there is nothing to compare")
    return outputs


def _noise(nudged_run: Callable[[int], dict[str, Any]], outputs: dict[str, Any]) -> dict[int, Any]:
    noise: dict[int, Any] = {}
    for seed in (1, 2, 3):
        try:
            moved = nudged_run(seed)
        except Exception:
            # A model may insist on exact inputs. It then gets no allowance for noise.
            enter(None)
            break
        for position, (name, output) in enumerate(outputs.items()):
            before, after = _values(output), _values(moved.get(name, output))
            if before.dtype.kind == "f" and before.shape == after.shape:
                with np.errstate(all="ignore"):
                    distance = np.nan_to_num(np.abs(after - before), nan=0, posinf=0)
                noise[position] = np.maximum(noise.get(position, 0), distance)
    return noise


def _random_state() -> object:
    gpu = torch.cuda.get_rng_state().numpy().tobytes() if torch.cuda.is_initialized() else b""
    legacy: Any = np.random.get_state()
    return torch.get_rng_state().numpy().tobytes(), gpu, random.getstate(), legacy[1].tobytes(), legacy[2]


def _plain(tensor: Any) -> Any:
    """On the CPU, and with a complex number as a trailing pair of reals, as ONNX has it."""
    if tensor.is_quantized or tensor.layout != torch.strided or getattr(tensor, "is_nested", False):
        raise Skip("a quantised, sparse or nested input or output can't be compared: convert it in the model")
    tensor = tensor.detach().cpu()
    for resolve in ("resolve_conj", "resolve_neg"):
        tensor = getattr(tensor, resolve)() if hasattr(tensor, resolve) else tensor
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _to_numpy(leaf: Any) -> Any:
    if not isinstance(leaf, torch.Tensor):
        return np.asarray(leaf)
    tensor = _plain(leaf).contiguous()
    try:
        return tensor.numpy()
    except TypeError:
        size = tensor.element_size()
        return tensors.raw(tensor.view(_RAW[size]).numpy().view(f"u{size}"), str(tensor.dtype).replace("torch.", ""))


def _values(leaf: Any) -> Any:
    array = _to_numpy(leaf)
    return _plain(leaf).float().numpy() if array.dtype.names else array


def _digest(named: dict[str, Any]) -> str:
    digest = hashlib.sha256()
    for name in sorted(named):
        array = _to_numpy(named[name])
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view("u1").data)
    return digest.hexdigest()[:16]


def fingerprint(call: Call) -> str:
    """Tells whether two runs of the script built the same model and example."""
    state = call.model.state_dict() if isinstance(call.model, torch.nn.Module) else {}
    parts = []
    for leaf in (*call.leaves(call.example).values(), *state.values()):
        with contextlib.suppress(Exception):
            parts.append(_digest({"": leaf}))
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]
