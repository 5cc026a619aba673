"""How many of a run's unsupported-operator failures have a source line: `python benchmarks/blame.py RUN`."""

import re
import sys

import onnx_matrix

UNSUPPORTED = re.compile(
    r"Exporting the operator|UnsupportedOperatorError|No ONNX function found|Unsupported: ONNX export of|"
    r"Couldn't export operator|No Op registered|is not a registered function|not supported for frontend|"
    r"Can't create layer|Unsupported operations|Could not find an implementation"
)


def main(folder: str) -> None:
    cells = [cell for cell in onnx_matrix.load(folder).cells if cell.torch and UNSUPPORTED.search(cell.message or "")]
    exports = {cell.key.export: cell for cell in cells if cell.stage == "export"}.values()
    for name, group in (("exports", list(exports)), ("runtime cells", [c for c in cells if c.stage != "export"])):
        lines = [cell.blame for cell in group if cell.blame]
        own = sum(line.file.startswith("cases/") for line in lines)
        print(f"{name}: {len(lines)} of {len(group)} ({len(lines) / len(group):.1%}) have a line; {own} in the case")


if __name__ == "__main__":
    main(*sys.argv[1:])
