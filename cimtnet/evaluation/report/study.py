"""Scoring every entrant on every image, into the two tables from which the report is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cimtnet.core.distances import polyline_distance_mm
from cimtnet.core.errors import InputError
from cimtnet.core.measurement import MIN_LENGTH_MM
from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Contour, Wall, common_support
from cimtnet.datasets.cubs import Case
from cimtnet.evaluation.point_distances import euclidean_distance_mm
from cimtnet.evaluation.report.classes import morphology, snr_classes, snr_db
from cimtnet.evaluation.report.entrants import Entrant
from cimtnet.evaluation.scores import Score, score
from cimtnet.evaluation.summary import penalised_error_um
from cimtnet.processes import cores, process_pool

# The columns of the paper's Table 3. The first is its measure of choice, `abs_bias_um`.
VARIANTS = {
    "abs_bias_um": "Polyline, interpolated, common support",
    "polyline_raw_um": "Polyline, as traced, common support",
    "polyline_own_um": "Polyline, interpolated, own support",
    "euclidean_um": "Euclidean, interpolated, common support",
    "euclidean_raw_um": "Euclidean, as traced, common support",
    "euclidean_own_um": "Euclidean, interpolated, own support",
}
_DISTANCES = {"polyline": polyline_distance_mm, "euclidean": euclidean_distance_mm}
_MEASURES = ("bias_um", *VARIANTS, "global_abs_bias_um", *Score.__annotations__)
_ABOUT = (
    "id",
    "method",
    "kind",
    "against",
    "processed",
    "found",
    "error_um",
    "fold",
    "region",
    "trained_on",
    "seconds",
)
_IMAGES_WORTH_A_POOL = 100


@dataclass(frozen=True)
class Study:
    """`images` has a row an image, by id. `scores` and `truth` have a row for each entrant on each image."""

    images: pd.DataFrame
    scores: pd.DataFrame
    truth: pd.DataFrame


def run_study(cases: Sequence[Case], entrants: Sequence[Entrant], reference: str | None) -> Study:
    """Images without a reference tracing are left out."""
    each = partial(_score_image, reference=reference)
    shares = [[entrant.about(case) for entrant in entrants if entrant.applies_to(case)] for case in cases]
    if len(cases) < _IMAGES_WORTH_A_POOL:
        scored = list(map(each, cases, shares))
    else:
        with process_pool(cores()) as pool:
            scored = list(pool.map(each, cases, shares, chunksize=20))
    images = pd.DataFrame([image for image, _ in scored if image])
    rows = pd.DataFrame([row for _, rows in scored for row in rows], columns=[*_ABOUT, *_MEASURES])
    if rows.empty:
        raise InputError("there is nothing to compare with the reference; add results=[...] or check the tracings")
    images = images.set_index("id")
    images["simulated"] = images["simulated"].astype(bool)
    computed = snr_classes(images["snr_db"], images["simulated"])
    images["snr"] = images["snr"].fillna(computed) if "snr" in images else computed
    rows[[*_MEASURES, "seconds"]] = rows[[*_MEASURES, "seconds"]].astype(float)
    rows["patient"] = rows["id"].map(images["patient"])
    return Study(images, rows[rows["against"] == "reference"], rows[rows["against"] == "truth"])


def _score_image(
    case: Case, entrants: Sequence[Entrant], reference: str | None
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    source = reference or case.archive.reference(None)
    traced = {entrant.name: wall for entrant in entrants if (wall := entrant.wall(case)) and len(wall.columns) > 2}
    if source not in traced:
        return {}, []
    scan = case.scan()
    spacing, digest = scan.spacing, scan.digest()
    walls = {name: wall.on(wall.columns) for name, wall in traced.items()}
    everyone = common_support(
        *(walls[e.name] for e in entrants if e.name in walls and e.kind != "truth"), walls[source]
    )
    shared = (len(everyone) - 1) * spacing.x_mm >= MIN_LENGTH_MM
    truth = next((e.name for e in entrants if e.kind == "truth" and e.name in walls and e.name != source), None)
    own = {name: _thicknesses(wall, spacing) for name, wall in walls.items()}
    on_global = {name: _polyline_um(wall.on(everyone), spacing) for name, wall in walls.items() if shared}

    rows = []
    for entrant in entrants:
        listed, name = entrant.rows.get(case.id, {}), entrant.name
        if listed.get("pixels_hash") not in (None, "", digest):
            raise InputError(f"{entrant.folder}: its {case.id} is not the image {case.image}; predict on this data set")
        if entrant.kind != "method" and name not in walls:
            continue
        about = {"id": case.id, "method": name, "kind": entrant.kind, "processed": name in walls}
        about |= {key: listed.get(key) or None for key in ("fold", "region", "trained_on", "seconds")}
        if name != source:
            row = about | _against(walls.get(name), walls[source], spacing) | {"against": "reference"}
            if "cimt_um" in row:
                row |= {f"{key}_own_um": abs(own[name][key] - own[source][key]) for key in _DISTANCES}
                row |= _other_variants((traced[name], traced[source]), (walls[name], walls[source]), spacing)
            if name in on_global:
                row["global_abs_bias_um"] = abs(on_global[name] - on_global[source])
            rows.append(row)
        if truth and name != truth:
            rows.append(about | _against(walls.get(name), walls[truth], spacing) | {"against": "truth"})

    image: dict[str, Any] = {"morphology": morphology(walls[source], spacing), **case.attributes}
    image |= {"id": case.id, "reference": source, "reference_cimt_um": own[source]["polyline"]}
    image |= {"simulated": bool(truth) or case.attributes.get("simulated", "").lower() in ("yes", "true", "1")}
    return image | {"snr_db": snr_db(scan, walls[source]), "has_global_support": shared}, rows


def _against(wall: Wall | None, reference: Wall, spacing: Spacing) -> dict[str, Any]:
    row: dict[str, Any] = {"found": False, "coverage": 0.0}
    if wall and (scored := score(wall, reference, spacing)):
        row = vars(scored) | {name: getattr(scored, name) for name in ("found", "bias_um", "abs_bias_um")}
    return row | {"error_um": penalised_error_um(row)}


def _polyline_um(wall: Wall, spacing: Spacing) -> float:
    return 1000 * polyline_distance_mm(wall.li, wall.ma, spacing)


def _thicknesses(wall: Wall, spacing: Spacing) -> dict[str, float]:
    return {name: 1000 * distance(wall.li, wall.ma, spacing) for name, distance in _DISTANCES.items()}


def _other_variants(traced: tuple[Wall, Wall], interpolated: tuple[Wall, Wall], spacing: Spacing) -> dict[str, float]:
    columns = common_support(*interpolated)
    ours, theirs = (euclidean_distance_mm(w.li, w.ma, spacing) for w in (wall.on(columns) for wall in interpolated))
    variants = {"euclidean_um": 1000 * abs(ours - theirs)}
    a, b = (_points_within(wall, columns[0] - 1, columns[-1] + 1) for wall in traced)
    if a and b:
        first, second = _thicknesses(a, spacing), _thicknesses(b, spacing)
        variants |= {f"{name}_raw_um": abs(first[name] - second[name]) for name in _DISTANCES}
    return variants


def _points_within(wall: Wall, left: float, right: float) -> Wall | None:
    contours = []
    for contour in (wall.li, wall.ma):
        inside = (contour.x > left) & (contour.x < right)
        if np.count_nonzero(inside) < 2:
            return None
        contours.append(Contour(contour.x[inside], contour.y[inside]))
    return Wall(contours[0], contours[1])
