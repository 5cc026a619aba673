"""A run is made to be published, so it holds no secret."""

from msgspec.structs import replace

from onnx_matrix.records.run import CaseInfo, Run
from onnx_matrix.records.secrets import Secrets, without_credentials


def without_secrets(case: CaseInfo) -> CaseInfo:
    secrets = Secrets(case.arguments, [case.text])
    arguments, source = secrets.hide_arguments(case.arguments), case.source and without_credentials(case.source)
    return replace(
        case, text=secrets.hide(case.text), summary=secrets.hide(case.summary), source=source, arguments=arguments
    )


def without_credentials_in(run: Run) -> Run:
    """An earlier release stored them, and a report on its run must not pass them on."""
    cells = (
        replace(cell, message=without_credentials(cell.message)) if cell.message and "://" in cell.message else cell
        for cell in run.cells
    )
    cases = {
        name: without_secrets(case) if case.arguments or "@" in case.text else case for name, case in run.cases.items()
    }
    logs = {name: without_credentials(text) for name, text in run.logs.items()}
    return replace(run, cases=cases, cells=tuple(cells), logs=logs)
