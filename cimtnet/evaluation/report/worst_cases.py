"""Each method's largest errors as pictures, and its failures apart."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import pandas as pd

from cimtnet.datasets.recording import Recording
from cimtnet.evaluation.report.observers import Observer
from cimtnet.evaluation.report.tables import Methods
from cimtnet.imaging.overlay import draw_overlay

_SHOWN = 3


@dataclass(frozen=True)
class WorstCases:
    """The first two hold rows of scores, each with a picture as `jpeg`. `failed` are the ids of all failures."""

    largest_errors: list[dict[str, Any]]
    other_structures: list[dict[str, Any]]
    failed: list[str]


def worst_cases(
    methods: Methods, references: pd.Series, observers: Mapping[str, Observer], recordings: Mapping[str, Recording]
) -> dict[str, WorstCases]:
    """`references` names each image's reference."""

    def pictured(name: str, rows: pd.DataFrame) -> list[dict[str, Any]]:
        shown = []
        for row in rows.to_dict("records"):
            recording = recordings[row["id"]]
            scan = recording.scan()
            wall, reference = (observers[n].wall(recording, scan) for n in (name, references[recording.id]))
            jpeg = cv2.imencode(".jpg", draw_overlay(scan, wall, reference))[1]
            shown.append(row | {"jpeg": base64.b64encode(jpeg).decode()})
        return shown

    def of(name: str, rows: pd.DataFrame) -> WorstCases:
        failed = rows[~rows["found"]]
        largest = rows[rows["found"]].nlargest(_SHOWN, "abs_bias_um")
        return WorstCases(
            pictured(name, largest), pictured(name, failed[failed["processed"]][:_SHOWN]), list(failed["id"])
        )

    return {name: of(name, rows) for name, rows in methods.items()}
