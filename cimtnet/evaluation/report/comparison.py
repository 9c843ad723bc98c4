"""Scoring every observer on every image, into the two tables from which the report is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cimtnet.core.distances import polyline_distance_mm
from cimtnet.core.errors import InputError
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Contour, Wall, common_support
from cimtnet.datasets.recording import Recording
from cimtnet.evaluation.point_distances import euclidean_distance_mm
from cimtnet.evaluation.report.classes import morphology, snr_classes, wall_to_lumen_db
from cimtnet.evaluation.report.observers import GROUND_TRUTH, METHOD, Observer
from cimtnet.evaluation.scores import Score
from cimtnet.evaluation.summary import penalised_error_um, score_cells
from cimtnet.labels.on_a_wall import lies_on_a_wall
from cimtnet.processes import cores, process_pool, shared_by_pool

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
    "author",
    "fold",
    "region",
    "trained_on",
    "seconds",
)
_IMAGES_WORTH_A_POOL = 100


@dataclass(frozen=True)
class Comparison:
    """`images` has a row an image, by id. `scores` and `truth` have a row for each observer on each image."""

    images: pd.DataFrame
    scores: pd.DataFrame
    truth: pd.DataFrame


def compare(recordings: Sequence[Recording], observers: Sequence[Observer], reference: str | None) -> Comparison:
    """Images without a reference tracing are left out."""
    if len(recordings) < _IMAGES_WORTH_A_POOL:
        scored = [_score_image(recording, observers, reference) for recording in recordings]
    else:
        with process_pool(cores(), shared=(recordings, observers, reference)) as pool:
            scored = list(pool.map(_score_image_number, range(len(recordings)), chunksize=20))
    images = pd.DataFrame([image for image, _ in scored if image])
    rows = pd.DataFrame([row for _, rows in scored for row in rows], columns=[*_ABOUT, *_MEASURES])
    if rows.empty:
        raise InputError("there is nothing to compare with the reference; add results=[...] or check the tracings")
    images = images.set_index("id")
    images["patient"] = images["patient"].groupby(images.pop("patient_key")).transform("first")
    images["simulated"] = images["simulated"].astype(bool)
    computed = snr_classes(images["wall_to_lumen_db"], images["simulated"])
    images["snr"] = images["snr"].fillna(computed) if "snr" in images else computed
    rows[[*_MEASURES, "seconds"]] = rows[[*_MEASURES, "seconds"]].astype(float)
    rows["patient"] = rows["id"].map(images["patient"])
    return Comparison(images, rows[rows["against"] == "reference"], rows[rows["against"] == "truth"])


def _score_image_number(index: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    recordings, observers, reference = shared_by_pool()
    return _score_image(recordings[index], observers, reference)


def _score_image(
    recording: Recording, observers: Sequence[Observer], reference: str | None
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    assert recording.data_set
    source, scan = reference or recording.data_set.reference(None), recording.scan()
    observers = [observer for observer in observers if observer.applies_to(recording)]
    traced = {o.name: wall for o in observers if (wall := o.wall(recording, scan)) and len(wall.columns) > 2}
    if source not in traced:
        return {}, []
    spacing, digest = scan.spacing, scan.digest()
    walls = {name: wall.on(wall.columns) for name, wall in traced.items()}
    # The global common support is what every observer traced. A simulation's truth is no observer's work.
    by_observers = [walls[o.name] for o in observers if o.name in walls and o.kind != GROUND_TRUTH]
    global_support = common_support(*by_observers, walls[source])
    shared = (len(global_support) - 1) * spacing.x_mm >= LIMITS.wall.shortest_mm
    truth = next((o.name for o in observers if o.kind == GROUND_TRUTH and o.name in walls and o.name != source), None)
    own = {name: _thicknesses(wall, spacing) for name, wall in walls.items()}
    on_global = {name: _polyline_um(wall.on(global_support), spacing) for name, wall in walls.items() if shared}

    rows = []
    for observer in observers:
        prediction, name = observer.predictions.get(recording.id), observer.name
        if observer.pixels.get(recording.id, "") not in ("", digest):
            raise InputError(f"{name}: its {recording.id} is not the image {recording.path}; predict on this data set")
        if observer.kind != METHOD and name not in walls:
            continue
        about: dict[str, Any] = {"id": recording.id, "method": name, "kind": observer.kind, "processed": name in walls}
        if prediction:
            about |= {
                "fold": prediction.fold or None,
                "region": prediction.region,
                "seconds": prediction.seconds,
                "author": prediction.method,
            }
            about["trained_on"] = "yes" if prediction.trained_on else "no"
        if name != source:
            row = about | _against(walls.get(name), walls[source], spacing) | {"against": "reference"}
            if "cimt_um" in row:
                row |= {f"{key}_own_um": abs(own[name][key] - own[source][key]) for key in _DISTANCES}
                row |= _other_variants((traced[name], traced[source]), (walls[name], walls[source]), spacing)
            if name in on_global and row["found"]:
                row["global_abs_bias_um"] = abs(on_global[name] - on_global[source])
            rows.append(row)
        if truth and name != truth:
            rows.append(about | _against(walls.get(name), walls[truth], spacing) | {"against": "truth"})

    image: dict[str, Any] = {"morphology": morphology(walls[source], spacing), **recording.attributes}
    image |= {"patient_key": min(recording.possible_patients), "is_on_a_wall": lies_on_a_wall(scan, walls[source])}
    image |= {"id": recording.id, "reference": source, "reference_cimt_um": own[source]["polyline"]}
    image |= {"simulated": bool(truth) or recording.attributes.get("simulated", "").lower() in ("yes", "true", "1")}
    return image | {"wall_to_lumen_db": wall_to_lumen_db(scan, walls[source]), "has_global_support": shared}, rows


def _against(wall: Wall | None, reference: Wall, spacing: Spacing) -> dict[str, Any]:
    """The thickness of another structure says nothing of a method's bias, so a wall not found has none."""
    row = score_cells(wall, reference, spacing)
    kept = row if row["found"] else {name: row[name] for name in ("found", "coverage", "li_error_um") if name in row}
    return kept | {"error_um": penalised_error_um(row)}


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
