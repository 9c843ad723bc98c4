"""Several readers teaching one model, each with an offset. Only a fold's training images are looked at."""

from collections.abc import Sequence

from cimtnet.core.method import Method
from cimtnet.core.prediction import predict_frame
from cimtnet.core.reader_bias import ReaderBias
from cimtnet.core.wall import Wall
from cimtnet.datasets.checks import TracedScan

# Enough to know a bias to about 10 µm.
_MOST_IMAGES = 60


def biases_against_the_reference(train: Sequence[TracedScan]) -> dict[str, ReaderBias]:
    """From the images that both traced. A reader who shares none is taught as is."""
    readers = {reader for traced in train for reader in traced.others}
    return {
        reader: ReaderBias.between(
            (t.others[reader], t.reference, t.spacing) for t in train if t.reference and reader in t.others
        )
        for reader in readers
    }


def aligned_walls(traced: TracedScan, biases: dict[str, ReaderBias]) -> list[Wall]:
    """Every tracing of the scan, as the reference reader would place it."""
    others = [biases[reader].remove(wall, traced.spacing) for reader, wall in traced.others.items()]
    return [traced.reference, *others] if traced.reference else others


def bias_against(method: Method, train: Sequence[TracedScan], reader: str | None) -> ReaderBias:
    """How that reader, or with None the reference, differs from the method."""
    walls = [(traced, traced.others.get(reader) if reader else traced.reference) for traced in train]
    theirs = [(traced, wall) for traced, wall in walls if wall]
    pairs = []
    for traced, wall in theirs[:: max(len(theirs) // _MOST_IMAGES, 1)]:
        if tracing := predict_frame(method, traced.scan()).tracing:
            pairs.append((wall, tracing.wall, traced.spacing))
    return ReaderBias.between(pairs)
