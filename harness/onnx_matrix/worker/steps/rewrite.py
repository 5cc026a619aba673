"""Write a model as one of the rewrites changes it, if it does."""

from ..channel import report
from ..graphs import cutting, rewrites
from ..orders import Place, performs
from ..protocol import MODEL, Rewrite, Rewritten


@performs(Rewrite)
def rewrite(request: Rewrite, place: Place) -> None:
    if changed := getattr(rewrites, request.name)(*cutting.load(request.model)):
        cutting.save(changed.model, changed.external, place.path(MODEL))
        report(Rewritten(changed.advice, changed.cost))
