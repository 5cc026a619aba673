"""Run a script, for its reference and its exports."""

import os
import shutil
from functools import cache
from pathlib import Path
from typing import Any

from onnx_matrix.environments.spec import Spec
from onnx_matrix.planning.jobs import Job
from onnx_matrix.steps.step import Key, Step
from onnx_matrix.verdicts.verdict import problem_of
from onnx_matrix.worker import protocol
from onnx_matrix.worker.protocol import Export, ExportedApart, ListOpsets, Outcome, RunScript, Setup

_TRIVIAL = protocol.WORKER / "script" / "check_case.py"


def run_script(
    job: Job,
    exports: tuple[Export, ...],
    extensions: Path,
    claims: Path,
    kind: type[RunScript] = RunScript,
    **more: Any,
) -> Step[Outcome]:
    """`more` are fields of the request."""
    environment = job.torch or job.host
    assert environment is not None
    python_path = os.environ.get("PYTHONPATH", "").split(os.pathsep) if environment.python is None else []
    request = kind(
        script=job.case.file,
        directory=job.directory,
        exports=exports,
        claims=str(claims),
        extensions=str(extensions),
        arguments=job.arguments,
        python_path=tuple(os.path.abspath(entry) for entry in python_path if entry),
        call=job.call,
        assigns_other_inputs=job.case.assigns_other_inputs,
        embed=job.embed,
        static=job.static,
        source=job.source,
        ranges=tuple((name, *bounds) for name, bounds in job.case.settings.ranges.items()),
        as_module=job.case.module,
        optional_imports=job.case.imports.optional,
        samples=job.case.samples,
        **more,
    )
    alone = bool(exports) and (kind is not RunScript or not request.reference)
    return Step(
        label=f"script {job.case.name}" + (f", {exports[0].exporter} opset {exports[0].opset}" if alone else ""),
        request=request,
        answer=lambda outcome: outcome,
        environment=environment,
        setup=Setup(RunScript.module if job.torch else request.module, exports=exports if alone else ()),
        timeout=job.case.settings.timeout,
        secrets=(*job.arguments, *environment.extras),
    )


def key_of(job: Job, export: Export) -> Key:
    """Of one export, with its reference."""
    variables = [os.environ.get(name) for name in ("CXX", "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "PYTHONPATH")]
    parts: dict[str, object] = {
        "the script's arguments or directory": (job.directory, job.arguments),
        "the export's options": (job.call, job.embed, job.static, job.source, job.case.module, job.case.samples),
        "the compilers or the GPU": (variables, _tools(os.environ.get("PATH"))),
    }
    return Key((job.case.file, job.torch and job.torch.release, export), parts, (job.case.file,))


@cache
def _tools(path: str | None) -> list[bool]:
    return [*(bool(shutil.which(name, path=path)) for name in ("c++", "nvcc")), os.path.exists("/dev/nvidiactl")]


def trial(torch: Spec, exporter: str, claims: Path) -> Step[str | None]:
    def answer(outcome: Outcome) -> str | None:
        return problem_of(outcome.ending) or problem_of(export_in(outcome, 0).ending)

    # Torch 1.2 stops at opset 10.
    exports = (Export(exporter, 18 if exporter == "dynamo" else 9 if torch.version.startswith("1.2.") else 11),)
    request = RunScript(str(_TRIVIAL), str(_TRIVIAL.parent), exports, str(claims), str(claims), reference=False)
    setup = Setup(request.module, exports=exports)
    return Step(label=f"trial of {exporter}", request=request, answer=answer, environment=torch, setup=setup)


def export_in(outcome: Outcome, place: int) -> Outcome:
    """The part that belongs to one export: its fork's, or else the whole."""
    return next((part.outcome for part in outcome.all(ExportedApart) if part.place == place), outcome)


def list_opsets(torch: Spec) -> Step[Outcome]:
    return Step(
        label="opsets", request=ListOpsets(), answer=lambda outcome: outcome, key=Key("opsets"), environment=torch
    )
