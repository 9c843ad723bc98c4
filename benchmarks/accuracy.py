"""How a run's held-out folds, or a baseline, respond to thickness and to changed images.

python -m benchmarks.accuracy MODEL DATA_ROOT
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import cimtnet
from cimtnet import Scan, Spacing, measure_wall
from cimtnet.core.measurement import measure_tracing
from cimtnet.core.prediction import predict_frame
from cimtnet.datasets.case_tables import MORPHOLOGIES
from cimtnet.datasets.checks import check_recordings
from cimtnet.datasets.loader import find_traced_recordings
from cimtnet.evaluation.scores import score
from cimtnet.evaluation.summary import score_row, summarise
from cimtnet.phantoms.phantom import simulate

PHANTOM_SEED = 4242
LARGE_ERROR_UM = 150
CALEX_MM_PER_PX = 0.0787


def measured(method, scan, region=None):
    tracing = predict_frame(method, scan, region).tracing
    return tracing and measure_tracing(tracing, scan.spacing)


def mean_mm(method, scan):
    result = measured(method, scan)
    return result.cimt_mean_mm if result else np.nan


def with_pixels(scan, pixels):
    return Scan(np.clip(pixels, 0, 255).astype(np.uint8), scan.spacing)


def jpeg(pixels, quality):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)


def coarse_jpeg(scan):
    zoom = scan.spacing.y_mm / CALEX_MM_PER_PX
    pixels = cv2.resize(scan.pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return Scan(jpeg(pixels, 75), Spacing(CALEX_MM_PER_PX, CALEX_MM_PER_PX))


def stretched(scan, factor):
    return with_pixels(scan, cv2.resize(scan.pixels, None, fx=1, fy=factor, interpolation=cv2.INTER_CUBIC))


def without_calipers(scan):
    """Thin bright marks, painted over from their neighbours."""
    marks = cv2.morphologyEx(scan.pixels, cv2.MORPH_TOPHAT, np.ones((3, 3), np.uint8)) > 45
    mask = cv2.dilate(marks.astype(np.uint8), np.ones((7, 7), np.uint8))
    return with_pixels(scan, cv2.inpaint(scan.pixels, mask, 3, cv2.INPAINT_TELEA))


CHANGES = {
    "mirrored": lambda scan: with_pixels(scan, scan.pixels[:, ::-1]),
    "darker (x0.6)": lambda scan: with_pixels(scan, scan.pixels * 0.6),
    "brighter (gamma 0.7)": lambda scan: with_pixels(scan, 255 * (scan.pixels / 255) ** 0.7),
    "brighter (x1.4)": lambda scan: with_pixels(scan, scan.pixels * 1.4),
    "JPEG at 0.0787 mm/px": coarse_jpeg,
    "calipers painted out": without_calipers,
}


def real_frames(model, root):
    cases, _ = check_recordings(find_traced_recordings([root]), None)
    method, scans = cimtnet.load(model), [traced.scan() for traced in cases]
    folds = [method.provenance(scan) for scan in scans]
    assert not any(fold.trained_on for fold in folds), "the model was trained on these frames"
    # A changed frame has another hash, so the fold that held the original out is named explicitly.
    by_fold = {f.fold: cimtnet.load(model, folds=list(map(int, f.fold.split("+")))) for f in set(folds) if f.fold}
    methods = [by_fold.get(fold.fold, method) for fold in folds]
    outcomes = [predict_frame(m, scan) for m, scan in zip(methods, scans, strict=True)]
    print("Real frames:", summarise(list(map(score_row, outcomes, cases))))
    plain = np.array(list(map(mean_mm, methods, scans)))
    for name, change in CHANGES.items():
        shift = 1000 * np.abs(np.array(list(map(mean_mm, methods, map(change, scans)))) - plain)
        print(f"  {name}: median change {np.nanmedian(shift):.0f} µm, {np.isnan(shift).sum()} refused")
    for factor in (0.8, 1.2, 1.4, 1.6):
        ratio = np.array([mean_mm(m, stretched(s, factor)) for m, s in zip(methods, scans, strict=True)]) / plain
        within = np.mean(np.abs(ratio / factor - 1) <= 0.05)
        print(f"  stretched {factor}: reads {np.nanmedian(ratio):.3f} times (median), {within:.0%} of frames within 5%")


def phantoms(model):
    method = cimtnet.load(model, **({"folds": [0], "reader": "truth"} if Path(model).is_dir() else {}))
    pairs = []
    for index, thickness in enumerate(np.linspace(0.3, 2.5, 200)):
        phantom = simulate([PHANTOM_SEED, index], thickness_mm=thickness, plaque=False)
        if result := measured(method, phantom.scan):
            truth = measure_wall(phantom.wall.on(result.wall.columns), phantom.scan.spacing)
            pairs.append((1000 * (result.cimt_mean_mm - truth.cimt_mean_mm), not result.flags))
    error, is_ok = np.array(pairs).T
    large = np.abs(error) > LARGE_ERROR_UM
    print(
        f"Phantoms, 0.3 to 2.5 mm: {len(pairs)}/200 measured; {large.sum()} are over {LARGE_ERROR_UM} µm off, "
        f"{is_ok[large].sum():.0f} of those ok; the others: offset {error[~large].mean():.0f} µm, SD "
        f"{error[~large].std():.0f} µm; largest {np.abs(error).max():.0f} µm"
    )
    for name, settings in {
        "plain": {"vein": False},
        "vein": {"vein": True},
        "0.0787": {"mm_per_px": 0.0787},
    }.items():
        found = 0
        for index, thickness in enumerate(np.linspace(0.45, 1.2, 100)):
            shape = {"morphology": MORPHOLOGIES[index % 5], "thickness_mm": thickness, "plaque": False}
            phantom = simulate([PHANTOM_SEED, index, 1], **shape, **settings)
            result = measured(method, phantom.scan)
            scored = result and score(result.wall, phantom.truth, phantom.scan.spacing)
            found += bool(scored and scored.found)
        print(f"  {name}, 0.45 to 1.2 mm: wall found in {found}/100")
    empty = [measured(method, simulate([PHANTOM_SEED, index, 2], artery=False).scan) for index in range(200)]
    unflagged = sum(not result.flags for result in empty if result)
    print(f"  no artery: {empty.count(None)}/200 refused, {unflagged} neither refused nor flagged")


if __name__ == "__main__":
    cv2.setNumThreads(0)
    real_frames(sys.argv[1], Path(sys.argv[2]))
    phantoms(sys.argv[1])
