"""A ribbon model against the check sets, none of which it learnt from.

python -m benchmarks.true_wall MODEL DATA [CROSS_SECTIONS]

DATA holds `waves/`, `brno/`, `cubs-samples/` and `cyprus/`. CROSS_SECTIONS are recordings kept out of training.
"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np

import cimtnet
from cimtnet import Scan, Spacing, WallNotFoundError

PHANTOM_SEED = 4242
WAVES_MM_PER_PX, BRNO_MM_PER_PX, CROSS_SECTION_MM_PER_PX = 0.06, 0.08, 0.06
UPSIDE_DOWN_OFF_MM, STRETCH = 0.03, 1.5


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def measured(method, scan):
    try:
        return method.measure(scan)
    except WallNotFoundError:
        return None


def values(results, name):
    return np.array([getattr(result, name, None) or np.nan for result in results], float)


def is_ok(result):
    return bool(result and not result.flags)


def waves(method, folder):
    truth = rows(folder / "truth.csv")
    results = [measured(method, cimtnet.read_scan(folder / f"{row['id']}.png", WAVES_MM_PER_PX)) for row in truth]
    error = 1000 * (values(results, "cimt_mean_mm") - [float(row["wall_mm"]) for row in truth])
    lumen = 1000 * (values(results, "lumen_mm") - [float(row["lumen_mm"]) for row in truth])
    print(
        f"Waves: {sum(map(bool, results))} of {len(truth)} measured, {sum(map(is_ok, results))} ok; CIMT absolute "
        f"error {np.nanmean(np.abs(error)):.0f} µm, bias {np.nanmean(error):.0f}; range over the displays "
        f"{np.nanmean(np.ptp(error.reshape(-1, 3), axis=1)):.0f}; lumen error {np.nanmean(np.abs(lumen)):.0f} µm "
        f"on {np.isfinite(lumen).sum()}"
    )


def cubs_samples(method, folder):
    for row in rows(folder / "reference.csv"):
        result = measured(method, cimtnet.read_scan(folder / "images" / f"{row['id']}.tiff"))
        read = f"{result.cimt_mean_mm:.3f} {result.flags}" if result else "refused"
        print(f"{row['id']}: {read}, against A1's {row['a1_cimt_mm']}")


def brno(method, folder):
    readings = rows(folder / "diameters.csv")
    results = [measured(method, cimtnet.read_scan(folder / f"{row['id']}.jpg", BRNO_MM_PER_PX)) for row in readings]
    first, second = (np.array([float(row[name]) for row in readings]) for name in ("first_px", "second_px"))
    error = values(results, "lumen_mm") / BRNO_MM_PER_PX - (first + second) / 2
    print(
        f"Brno: {sum(map(is_ok, results))} of {len(results)} ok, {results.count(None)} refused; lumen on "
        f"{np.isfinite(error).sum()}, {np.nanmean(np.abs(error)):.1f} px from the readings' mean (bias "
        f"{np.nanmean(error):+.1f}), which are {np.abs(first - second).mean():.1f} px apart"
    )


def upside_down(method, name, scans):
    turned = [measured(method, cimtnet.read_scan(scan.pixels[::-1], scan.spacing.y_mm)) for scan in scans]
    off = np.abs(values(turned, "cimt_mean_mm") - values([measured(method, scan) for scan in scans], "cimt_mean_mm"))
    wrong = sum(is_ok(result) and not shift <= UPSIDE_DOWN_OFF_MM for result, shift in zip(turned, off, strict=True))
    print(f"Upside down, {name}: of {len(scans)}, {sum(map(bool, turned))} get a number and {wrong} are ok and off")


def wrong_scale(method, scans):
    for factor in (1, 0.5, 2):
        rescaled = (Scan(s.pixels, Spacing(*[factor * s.spacing.y_mm] * 2), s.area) for s in scans)
        print(f"Cyprus at {factor} times its scale: {sum(is_ok(measured(method, scan)) for scan in rescaled)} ok")


def stretched(method, scans):
    taller = [cv2.resize(scan.pixels, None, fx=1, fy=STRETCH, interpolation=cv2.INTER_CUBIC) for scan in scans]
    results = [measured(method, Scan(pixels, scan.spacing)) for pixels, scan in zip(taller, scans, strict=True)]
    ratio = values(results, "cimt_mean_mm") / values([measured(method, scan) for scan in scans], "cimt_mean_mm")
    print(
        f"Cyprus, stretched {STRETCH} times: {np.isfinite(ratio).sum()} read {np.nanmedian(ratio):.3f} times (median)"
    )


if __name__ == "__main__":
    cv2.setNumThreads(0)
    ribbon, data = cimtnet.load(sys.argv[1], reader="truth", folds=[0]), Path(sys.argv[2])
    waves(ribbon, data / "waves")
    cubs_samples(ribbon, data / "cubs-samples")
    brno(ribbon, data / "brno")
    cyprus = [cimtnet.read_scan(path) for path in sorted(data.glob("cyprus/images/*"))]
    others = [cimtnet.read_scan(path, BRNO_MM_PER_PX) for path in data.glob("brno/*.jpg")]
    others += [cimtnet.read_scan(path) for path in sorted(data.glob("cubs-samples/images/*"))[:2]]
    upside_down(ribbon, "other scanners", others)
    upside_down(ribbon, "Cyprus", cyprus)
    wrong_scale(ribbon, cyprus)
    stretched(ribbon, cyprus)
    if len(sys.argv) > 3:
        across = [cimtnet.read_scan(path, CROSS_SECTION_MM_PER_PX) for path in Path(sys.argv[3]).iterdir()]
        print(f"Cross-sections: {sum(bool(measured(ribbon, scan)) for scan in across)} of {len(across)} get a number")
