"""Whether `uncertainty_mm` is honest on degraded scans, and whether large errors get a flag.

python -m benchmarks.degraded MODEL DATA

Phantoms and `waves/` are held to their truth. Real frames have none, so they are held to their own clean reading.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import cimtnet
from benchmarks.true_wall import BRNO_MM_PER_PX, PHANTOM_SEED, WAVES_MM_PER_PX, measured, rows
from cimtnet import Scan, measure_wall
from cimtnet.phantoms.phantom import simulate

LARGE_ERROR_MM = 0.15


def jpeg(pixels, quality):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)


def degraded(scan, rng):
    """Noise, blur, darkness, saturation, compression and haze, each mild and severe."""
    pixels = scan.pixels
    for level in (1, 2):
        haze = cv2.GaussianBlur(rng.standard_normal(pixels.shape), (0, 0), 4, sigmaY=1.5)
        for changed in (
            pixels + rng.normal(0, 15 * level, pixels.shape),
            cv2.GaussianBlur(pixels, (0, 0), 0.13 * level / scan.spacing.y_mm),
            pixels - 25.0 * level,
            pixels * 2.5 * level,
            jpeg(pixels, 16 // level),
            np.hypot(pixels, 30 * level * np.abs(haze) / haze.std()),
        ):
            yield Scan(np.clip(changed, 0, 255).astype(np.uint8), scan.spacing, scan.area)


def tries(method, scans_and_truths):
    """For each degraded scan that gets a number: its error, its uncertainty and whether it is flagged."""
    rng, outcomes, count = np.random.default_rng(0), [], 0
    for scan, truth in scans_and_truths:
        for result in (measured(method, changed) for changed in degraded(scan, rng)):
            count += 1
            if result and result.uncertainty_mm:  # else it has only plaque, and rough lines
                is_wall = isinstance(truth, cimtnet.Wall)
                true_mm = measure_wall(truth.on(result.wall.columns), scan.spacing).cimt_mean_mm if is_wall else truth
                outcomes.append((abs(result.cimt_mean_mm - true_mm), result.uncertainty_mm, bool(result.flags)))
    return count, *np.array(outcomes).T


def sets(method, data):
    phantoms = [simulate([PHANTOM_SEED, index, 3]) for index in range(80)]
    yield "Phantoms", [(phantom.scan, phantom.wall) for phantom in phantoms]
    truth = rows(data / "waves" / "truth.csv")
    waves = [cimtnet.read_scan(data / "waves" / f"{row['id']}.png", WAVES_MM_PER_PX) for row in truth]
    yield "Waves", [(scan, float(row["wall_mm"])) for scan, row in zip(waves, truth, strict=True)]
    cyprus = [cimtnet.read_scan(path) for path in sorted(data.glob("cyprus/images/*"))]
    brno = [cimtnet.read_scan(path, BRNO_MM_PER_PX) for path in sorted(data.glob("brno/*.jpg"))]
    for name, scans in (("Cyprus", cyprus), ("Brno", brno)):
        yield name, [(scan, clean.cimt_mean_mm) for scan in scans if (clean := measured(method, scan))]


if __name__ == "__main__":
    cv2.setNumThreads(0)
    ribbon = cimtnet.load(sys.argv[1], reader="truth", folds=[0])
    for name, scans in sets(ribbon, Path(sys.argv[2])):
        count, error, uncertainty, flagged = tries(ribbon, scans)
        large = error > LARGE_ERROR_MM
        print(
            f"{name}: {count} tries, {len(error)} get a number, {flagged.sum():.0f} of those flagged; "
            f"{large.sum()} errors over {LARGE_ERROR_MM} mm, {(large & (flagged == 0)).sum()} unflagged; "
            f"{np.mean(error <= 2 * uncertainty):.0%} within twice the uncertainty"
        )
