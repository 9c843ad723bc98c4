"""Whether a ribbon model finds plaque and the bulb, invents none, and is not misled by burnt-in lines.

python -m benchmarks.disease MODEL DATA

DATA holds `waves-disease/`, `patients/`, `brno/` and `cyprus/`. Only the last may have taught the model.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import cimtnet
from benchmarks.true_wall import BRNO_MM_PER_PX, PHANTOM_SEED, is_ok, measured, rows, values
from cimtnet import WallNotFoundError
from cimtnet.core.plaque import DOUBTFUL, PRESENT, Plaque
from cimtnet.phantoms.phantom import simulate

DISEASE_MM_PER_PX, BULB_WITHIN_MM, MOVED_MM = 0.07, 2, 0.05
PHANTOMS = 200
WHITE, GREEN, YELLOW = (255, 255, 255), (60, 255, 60), (255, 255, 0)


def with_verdict(result, verdict):
    return [plaque for plaque in result.plaques if plaque.verdict == verdict] if result else []


def lies_at(plaque, wall, x_mm):
    return plaque.wall == wall and plaque.left_mm <= x_mm <= plaque.right_mm


def wave_scenes(method, folder):
    truth = rows(folder / "truth.csv")
    results = [measured(method, cimtnet.read_scan(folder / f"{row['id']}.png", DISEASE_MM_PER_PX)) for row in truth]
    errors_mm, invented, bulbs, false_bulbs = [], 0, 0, 0
    for row, result in zip(truth, results, strict=True):
        x_mm = float(row["plaque_px"] or "nan") * DISEASE_MM_PER_PX
        right = [plaque for plaque in with_verdict(result, PRESENT) if lies_at(plaque, "far", x_mm)]
        errors_mm += [round(plaque.height_mm - float(row["plaque_mm"]), 2) for plaque in right]
        invented += sum(not lies_at(plaque, "far", x_mm) for plaque in (result.plaques if result else []))
        bulb = result and result.tracing.bulb
        bulbs += bool(bulb and row["bulb_side"] == ("left" if bulb.on_left else "right"))
        false_bulbs += bool(bulb and not row["bulb_side"])
    plain_mm = np.array([r.thickness_mm[~r.plaque].mean() if r else np.nan for r in results])
    error_um = 1000 * (plain_mm - [float(row["wall_mm"]) for row in truth])
    lumen_um = 1000 * np.abs(values(results, "lumen_mm") - [float(row["lumen_mm"]) for row in truth])
    print(
        f"Wave scenes: {len(errors_mm)} of {sum(bool(row['plaque']) for row in truth)} plaques, heights off by "
        f"{errors_mm} mm; {invented} invented; {bulbs} of {sum(bool(row['bulb_px']) for row in truth)} bulbs, "
        f"{false_bulbs} invented; plain wall off by {np.nanmean(np.abs(error_um)):.0f} µm on "
        f"{np.isfinite(error_um).sum()} (bias {np.nanmean(error_um):+.0f}); lumen off by "
        f"{np.nanmean(lumen_um):.0f} µm on {np.isfinite(lumen_um).sum()}, at most {np.nanmax(lumen_um):.0f}"
    )


def patients(method, folder):
    for row in rows(folder / "manifest.csv"):
        try:
            result = method.measure(cimtnet.read_scan(folder / row["path"], float(row["mm_per_px"])))
        except WallNotFoundError as error:
            print(f"{row['path']}: {error}")
        else:
            plaques = [f"{p.verdict}, {p.wall} wall, {p.site}, {p.height_mm:.1f} mm" for p in result.plaques]
            print(f"{row['path']}: {result.cimt_mean_mm:.3f} mm, {result.flags}, {plaques}")


def healthy(method, name, scans):
    results = [measured(method, scan) for scan in scans]
    present, doubtful = (sum(bool(with_verdict(r, verdict)) for r in results) for verdict in (PRESENT, DOUBTFUL))
    print(f"{name}: of {len(scans)}, {present} have plaque, {doubtful} a doubtful one; {sum(map(is_ok, results))} ok")


def phantom_plaques(method):
    outcomes = {"over 2 mm": [], "lower, on the far wall": [], "lower, on the near wall": []}
    for index in range(PHANTOMS):
        phantom = simulate([PHANTOM_SEED, index, 6], plaque=True, thickness_mm=0.45 + 0.65 * index / PHANTOMS)
        result = measured(method, phantom.scan)
        for outline in phantom.plaques:
            true = Plaque.of(outline, phantom.scan.spacing, None, knows_the_site=False)
            middle_mm = (true.left_mm + true.right_mm) / 2
            found = [plaque for plaque in (result.plaques if result else []) if lies_at(plaque, true.wall, middle_mm)]
            kind = "over 2 mm" if true.height_mm > 2 else f"lower, on the {true.wall} wall"
            outcomes[kind].append((found[0].verdict, found[0].height_mm - true.height_mm) if found else ("missed", 0))
    for kind, outcome in outcomes.items():
        errors_mm = [abs(error_mm) for verdict, error_mm in outcome if verdict == PRESENT]
        print(
            f"Phantoms, {len(outcome)} plaques {kind}: {len(errors_mm)} present, with a median height error of "
            f"{np.median(errors_mm):.2f} mm; {sum(verdict == DOUBTFUL for verdict, _ in outcome)} more are doubtful"
        )


def phantom_bulbs(method):
    close = false = 0
    for index in range(PHANTOMS):
        with_bulb, without = (simulate([PHANTOM_SEED, index, 5], bulb=bulb) for bulb in (True, False))
        found = (result := measured(method, with_bulb.scan)) and result.tracing.bulb
        apart_mm = abs(found.start_px - with_bulb.bulb.start_px) * with_bulb.scan.spacing.x_mm if found else np.inf
        close += apart_mm <= BULB_WITHIN_MM
        false += bool((result := measured(method, without.scan)) and result.tracing.bulb)
    print(f"Phantoms, {PHANTOMS} with a bulb: {close} within {BULB_WITHIN_MM} mm; as many without: {false} invented")


def burnt_in(scan, wall, rng):
    """Graphics that share no code with those of training: tracings a little off, an ECG, and calipers."""
    x, middle = wall.li.x, len(wall.li.x) // 2
    across = np.arange(scan.width)
    spikes_px = 35 * np.clip(1 - np.abs((across + rng.integers(110)) % 110 - 55) / 4, 0, 1)
    ends = [(x[middle], line.y[middle] + rng.normal(0, 2)) for line in (wall.li, wall.ma)]
    graphics = {
        "tracing": [np.c_[x, line.y + rng.uniform(-3, 3)] for line in (wall.li, wall.ma)],
        "ECG": [np.c_[across, wall.li.y[middle] + rng.uniform(-12, 12) - spikes_px]],
        "calipers": [np.add(end, [arm, np.negative(arm)]) for end in ends for arm in ((6, 0), (0, 6))],
    }
    graphics["thick tracing"] = [line[::8] for line in graphics["tracing"]]
    for name, lines in graphics.items():
        pen = (2, cv2.LINE_AA) if name == "thick tracing" else (1, cv2.LINE_8)
        for colour in (WHITE, GREEN, YELLOW):
            rgb = cv2.cvtColor(scan.pixels, cv2.COLOR_GRAY2RGB)
            cv2.polylines(rgb, [line.round().astype(np.int32) for line in lines], False, colour, *pen)
            yield f"{name} in colour" if colour != WHITE else f"{name} in grey", rgb
            if colour == GREEN:
                yield f"{name} in grey", cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def drawn_lines(method, name, scans):
    rng, outcomes = np.random.default_rng(0), {}
    for scan in scans:
        if clean := measured(method, scan):
            for kind, pixels in burnt_in(scan, clean.wall, rng):
                result = measured(method, cimtnet.read_scan(pixels, scan.spacing.y_mm))
                is_moved = abs(values([result], "cimt_mean_mm")[0] - clean.cimt_mean_mm) > MOVED_MM
                outcomes.setdefault(kind, []).append((is_ok(result), is_ok(result) and is_moved))
    for kind, outcome in outcomes.items():
        ok, moved = np.sum(outcome, axis=0)
        print(f"{name}, {kind}: of {len(outcome)}, {ok} are ok, and {moved} of those over {MOVED_MM} mm off")


if __name__ == "__main__":
    cv2.setNumThreads(0)
    ribbon, data = cimtnet.load(sys.argv[1], reader="truth", folds=[0]), Path(sys.argv[2])
    brno = [cimtnet.read_scan(path, BRNO_MM_PER_PX) for path in sorted(data.glob("brno/*.jpg"))]
    wave_scenes(ribbon, data / "waves-disease")
    patients(ribbon, data / "patients")
    healthy(ribbon, "Brno", brno)
    drawn_lines(ribbon, "Cyprus", [cimtnet.read_scan(path) for path in sorted(data.glob("cyprus/images/*"))])
    drawn_lines(ribbon, "Brno", brno)
    plain = [simulate([PHANTOM_SEED, index, 7], plaque=False, thickness_mm=0.7) for index in range(PHANTOMS)]
    healthy(ribbon, "Phantoms without plaque", [phantom.scan for phantom in plain])
    phantom_plaques(ribbon)
    phantom_bulbs(ribbon)
