"""A reader's bias: how much deeper than someone else they place LI and MA."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Scan, Spacing
from cimtnet.core.tracing import FAR, Tracing
from cimtnet.core.wall import Contour, Wall, common_support

# The "reader" who marks the interfaces themselves.
TRUTH = "truth"
# Lines further apart than this are on different structures, which is no bias.
_SAME_WALL_MM = 0.5


@dataclass(frozen=True)
class ReaderBias:
    li_mm: float = 0.0
    ma_mm: float = 0.0

    @classmethod
    def between(cls, pairs: Iterable[tuple[Wall, Wall, Spacing]]) -> "ReaderBias":
        """The median over pairs of a reader's wall and the wall that it is compared with."""
        differences = []
        for theirs, other, spacing in pairs:
            if len(x := common_support(theirs, other)) > 1:
                li, ma = (
                    np.mean(a.at(x) - b.at(x)) * spacing.y_mm for a, b in ((theirs.li, other.li), (theirs.ma, other.ma))
                )
                if abs(li) < _SAME_WALL_MM:
                    differences.append((li, ma - li))
        li_mm, thickness_mm = np.median(differences, axis=0).tolist() if differences else (0.0, 0.0)
        return cls(round(li_mm, 4), round(li_mm + thickness_mm, 4))

    def add(self, wall: Wall, spacing: Spacing) -> Wall:
        return wall.shifted(self.li_mm / spacing.y_mm, self.ma_mm / spacing.y_mm)

    def remove(self, wall: Wall, spacing: Spacing) -> Wall:
        return ReaderBias(-self.li_mm, -self.ma_mm).add(wall, spacing)


class AsReader(Method):
    """A method that answers in one reader's bias. The near LI moves with the far one, so the lumen stays."""

    def __init__(self, method: Method, reader: str, bias: ReaderBias) -> None:
        self.method, self.reader, self.reader_bias = method, reader, bias
        self.name, self.judges_the_view = method.name, method.judges_the_view

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        return self.trace_artery(scan, region).wall

    def trace_artery(self, scan: Scan, region: Region | None = None) -> Tracing:
        return self._with_bias(self.method.trace_artery(scan, region), scan)

    def follow(self, scan: Scan, region: Region | None, previous: Tracing) -> Tracing:
        return self._with_bias(self.method.follow(scan, region, previous), scan)

    def _with_bias(self, tracing: Tracing, scan: Scan) -> Tracing:
        tracing = replace(tracing, reader=self.reader)
        if self.reader_bias == ReaderBias():
            return tracing
        near = tracing.near and Contour(tracing.near.x, tracing.near.y + self.reader_bias.li_mm / scan.spacing.y_mm)
        plaques = tuple(
            replace(plaque, lines=self.reader_bias.add(plaque.lines, scan.spacing)) if plaque.wall == FAR else plaque
            for plaque in tracing.plaques
        )
        return replace(tracing, wall=self.reader_bias.add(tracing.wall, scan.spacing), near=near, plaques=plaques)
