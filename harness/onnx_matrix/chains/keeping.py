"""Keep the files that were judged, so that what was tested is what is shipped."""

import shutil
from pathlib import Path

from onnx_matrix.chains.cells import Evidence
from onnx_matrix.records.files import cannot_write
from onnx_matrix.worker.protocol import MODEL

MODELS = "models"


def keep(evidence: Evidence, run: Path) -> None:
    """As `models/<case>/<torch>-<exporter>-<opset>/model.onnx`, with its weights. A colon makes a subfolder."""
    key, artifact = evidence.job.export_key(evidence.task), evidence.artifact
    folder = run.joinpath(MODELS, *key.case.split(":"), "-".join(key.phrases()).replace(" ", "") or "own")
    try:
        # What an earlier run kept here was not judged by this one.
        shutil.rmtree(folder, ignore_errors=True)
        if artifact and artifact.facts.graph:
            source = Path(artifact.path)
            for name, file in {
                MODEL: source,
                **{name: source.parent / name for name in artifact.facts.graph.external},
            }.items():
                if file.is_file() and (folder / name).resolve().is_relative_to(folder.resolve()):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, folder / name)
    except OSError as error:
        raise cannot_write(folder, error) from error
