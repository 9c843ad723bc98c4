"""An attempt as the record stores it: JSON, and its points as 32-bit floats.

Numbers are always derived from the unpacked form, so a table built today equals one rebuilt later.
"""

import json
from typing import Any, NamedTuple

import numpy as np
import xxhash

from cimtnet.core.scan import Region, Spacing
from cimtnet.core.tracing import Bulb, Tracing
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.ruler import Ruler
from cimtnet.results.attempt import Attempt
from cimtnet.results.reviews import Review

_FLOAT = np.dtype("<f4")
_PARTS = {"spacing": Spacing, "area": Region, "ruler": Ruler}


class Packed(NamedTuple):
    about: str
    points: bytes

    def digest(self) -> str:
        return xxhash.xxh3_64_hexdigest(self.about.encode() + self.points)


def pack(attempt: Attempt) -> Packed:
    about: dict[str, Any] = {
        name: vars(v) if name in _PARTS else v for name, v in vars(attempt).items() if v is not None
    }
    points = b""
    if attempt.tracing:
        about["tracing"], points = pack_tracing(attempt.tracing)
    return Packed(json.dumps(about, separators=(",", ":")), points)


def unpack(packed: Packed) -> Attempt:
    about = json.loads(packed.about)
    about |= {name: part(**about[name]) for name, part in _PARTS.items() if name in about}
    about |= {name: tuple(about[name]) for name in ("shape", "mirrored_rows") if name in about}
    if "tracing" in about:
        about["tracing"] = unpack_tracing(about["tracing"], packed.points)
    return Attempt(**about)


def pack_review(review: Review) -> Packed:
    tracing, points = pack_tracing(review.tracing) if review.tracing else (None, b"")
    return Packed(json.dumps(vars(review) | {"tracing": tracing}), points)


def unpack_review(number: int, packed: Packed) -> Review:
    about = json.loads(packed.about) | {"number": number}
    about["tracing"] = about["tracing"] and unpack_tracing(about["tracing"], packed.points)
    return Review(**about)


def pack_tracing(tracing: Tracing) -> tuple[dict[str, Any], bytes]:
    """The points are LI, MA and any confidence at each whole column, then the near wall's x and y."""
    wall, near = tracing.wall.on(tracing.wall.columns), tracing.near
    about = vars(tracing) | {"bulb": tracing.bulb and vars(tracing.bulb), "near": len(near.x) if near else 0}
    about["wall"] = [int(wall.li.x[0]), len(wall.li.x), wall.confidence is not None]
    arrays = [wall.li.y, wall.ma.y, *([] if wall.confidence is None else [wall.confidence])]
    return about, np.concatenate([*arrays, *([near.x, near.y] if near else [])], dtype=_FLOAT).tobytes()


def unpack_tracing(about: dict[str, Any], points: bytes) -> Tracing:
    first, columns, has_confidence = about["wall"]
    values = np.frombuffer(points, _FLOAT).astype(float)
    end = columns * (2 + has_confidence)
    wall = Wall.from_depths(np.arange(first, first + columns, dtype=float), *values[:end].reshape(-1, columns))
    near = Contour(*values[end:].reshape(2, -1)) if about["near"] else None
    bulb = about["bulb"] and Bulb(**about["bulb"])
    parts: dict[str, Any] = {"wall": wall, "near": near, "bulb": bulb, "doubts": tuple(about["doubts"])}
    return Tracing(**about | parts)
