"""Tracings as the record stores them: JSON, and their points as 32-bit floats.

Numbers are always derived from the unpacked form, so a table built today equals one rebuilt later.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xxhash

from cimtnet.core.prediction import Prediction
from cimtnet.core.tracing import Author, Bulb, PlaqueOutline, Searched, Tracing
from cimtnet.core.wall import Contour, Wall

_FLOAT = np.dtype("<f4")
_PLAQUE_DIGITS = 2
# By the frame's number, from 1. A model has one for every frame, and a label or a person for those that they traced.
Predictions = Mapping[int, Prediction]


class Packed(NamedTuple):
    frame: int
    about: str
    points: bytes


def pack(predictions: Predictions) -> list[Packed]:
    packed = []
    for frame, prediction in sorted(predictions.items()):
        tracing, points = _pack_tracing(prediction.tracing) if prediction.tracing else (None, b"")
        packed.append(Packed(frame, json.dumps(vars(prediction) | {"tracing": tracing}, separators=(",", ":")), points))
    return packed


def unpack(packed: list[Packed]) -> Predictions:
    predictions = {}
    for frame, text, points in packed:
        about = json.loads(text)
        about["tracing"] = about["tracing"] and unpack_tracing(about["tracing"], points)
        predictions[frame] = Prediction(**about)
    return predictions


def content_key(scan: str, packed: list[Packed]) -> str:
    """For the tracings of a label or a person. It is empty if there are none."""
    key = xxhash.xxh3_128(scan.encode())
    for frame, about, points in packed:
        key.update(f"{frame}{about}".encode() + points)
    return key.hexdigest() if packed else ""


def _pack_tracing(tracing: Tracing) -> tuple[dict[str, Any], bytes]:
    """The points are LI, MA and any confidence at each whole column, then the near wall's x and y."""
    wall, near = tracing.wall.on(tracing.wall.columns), tracing.near
    about = vars(tracing) | {
        "wall": [int(wall.li.x[0]), len(wall.li.x), wall.confidence is not None],
        "near": len(near.x) if near else 0,
        "bulb": tracing.bulb and vars(tracing.bulb),
        "author": vars(tracing.author),
        "plaques": [_pack_plaque(plaque) for plaque in tracing.plaques],
        "searched": tracing.searched and vars(tracing.searched),
    }
    arrays = [wall.li.y, wall.ma.y, *([] if wall.confidence is None else [wall.confidence])]
    return about, np.concatenate([*arrays, *([near.x, near.y] if near else [])], dtype=_FLOAT).tobytes()


def _pack_plaque(plaque: PlaqueOutline) -> dict[str, Any]:
    lines = plaque.lines
    return vars(plaque) | {"lines": np.round([lines.li.x, lines.li.y, lines.ma.y], _PLAQUE_DIGITS).tolist()}


def _unpack_plaque(about: dict[str, Any]) -> PlaqueOutline:
    lines: dict[str, Any] = {"lines": Wall.from_depths(*about["lines"])}
    return PlaqueOutline(**about | lines)


def unpack_tracing(about: dict[str, Any], points: bytes) -> Tracing:
    first, columns, has_confidence = about["wall"]
    values = np.frombuffer(points, _FLOAT).astype(float)
    end = columns * (2 + has_confidence)
    parts: dict[str, Any] = {
        "wall": Wall.from_depths(np.arange(first, first + columns, dtype=float), *values[:end].reshape(-1, columns)),
        "near": Contour(*values[end:].reshape(2, -1)) if about["near"] else None,
        "bulb": about["bulb"] and Bulb(**about["bulb"]),
        "flags": tuple(about["flags"]),
        "author": Author(**about["author"]),
        "plaques": tuple(map(_unpack_plaque, about.get("plaques", ()))),
        "searched": Searched(**about["searched"]) if about.get("searched") else None,
    }
    return Tracing(**about | parts)
