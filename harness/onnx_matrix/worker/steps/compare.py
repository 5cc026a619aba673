"""Hold a runtime's outputs against the reference."""

from .. import tensors
from ..channel import report
from ..comparison.outputs import compare
from ..orders import Place, performs
from ..protocol import Compare


@performs(Compare)
def compare_all(request: Compare, place: Place) -> None:
    got, expected = (
        {name: tensors.as_array(tensor) for name, tensor in tensors.load(path).items()}
        for path in (request.got, request.expected)
    )
    for pair in request.pairs:
        noise, again = expected.get(f"{pair.expected}.noise"), expected.get(f"{pair.expected}.again")
        report(compare(got[pair.got], expected[pair.expected], request.tolerance, noise, again))
