"""The shipped model on unseen simulated loops, on real frames warped to pulse, and on real loops.

python -m benchmarks.loops DATA [MODEL]

DATA holds `cyprus/` and `loops/`.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import cimtnet
from benchmarks.true_wall import PHANTOM_SEED, rows
from cimtnet.phantoms.loop import Pulse, simulate_loop
from cimtnet.phantoms.loop_writer import write_dicom

LOOPS, WARP_MM, REAL_MM_PER_PX = 30, 0.5, 0.059


def number(row, name):
    return float(row[name] or "nan")


def simulated(work, model):
    loops = [simulate_loop([PHANTOM_SEED, index, 7]) for index in range(LOOPS)]
    for index, loop in enumerate(loops):
        write_dicom(work / f"{index:02d}.dcm", loop)
    cimtnet.predict(work, work / "out", model, overlays=False)
    frames, errors, late = rows(work / "out" / "measurements.csv"), [], []
    for row in rows(work / "out" / "loops.csv"):
        loop = loops[int(row["id"])]
        if row["status"] != "ok":
            print(f"  loop {row['id']}: {row['status']}, {row['reason']}")
        if not (row["cimt_mm"] and row["distension_mm"]):
            continue
        first = next(frame for frame in frames if frame["id"] == row["id"] and frame["segment_left_mm"])
        x = np.arange(*(round(number(first, f"segment_{end}_mm") / loop.spacing.x_mm) for end in ("left", "right")))
        true_mm = cimtnet.measure_wall(loop.truth.wall.on(x.astype(float)), loop.spacing).cimt_mean_mm
        distension = number(row, "distension_mm") / loop.distension_mm - 1
        errors.append(
            (number(row, "cimt_mm") - true_mm, distension, number(row, "heart_rate_bpm") - loop.pulse.heart_rate_bpm)
        )
        onsets = 1 + loop.pulse.onsets_s / loop.times_s[1]
        late += [np.abs(onsets - int(frame)).min() for frame in row["end_diastolic_frames"].split()]
    cimt, distension, rate = np.array(errors).T
    print(
        f"Simulated, {len(errors)} of {LOOPS}: CIMT error {1000 * cimt.mean():.0f} µm, SD {1000 * cimt.std():.0f}; "
        f"distension off by {np.abs(distension).mean():.1%} (bias {distension.mean():.1%}), within 5% in "
        f"{(np.abs(distension) <= 0.05).sum()}; heart rate within 2 in {(np.abs(rate) <= 2).sum()}; "
        f"end-diastole within a frame in {np.mean(np.array(late) <= 1):.0%} of {len(late)} beats"
    )


def warped(work, model, folder):
    """Everything above the lumen's middle moves up, and everything below it down."""
    lines, swells = ["path,mm_per_px"], Pulse(75, np.arange(-1, 6) * 0.8 + 0.21).at(np.arange(75) / 30)
    for path in sorted(folder.glob("images/*"))[::3]:
        scan = cimtnet.read_scan(path)
        li = cimtnet.read_wall(folder / "LIMA-Profiles" / "Manual-A1", path.stem).li
        x, y = np.meshgrid(np.arange(scan.width, dtype="f4"), np.arange(scan.height, dtype="f4"))
        side = np.clip((y - li.at(x[0])) * scan.spacing.y_mm + 2.5, -1, 1).astype("f4")
        shifts = (np.float32(WARP_MM / 2 * swell / scan.spacing.y_mm) * side for swell in swells)
        first, *more = (Image.fromarray(cv2.remap(scan.pixels, x, y - shift, cv2.INTER_LINEAR)) for shift in shifts)
        first.save(work / path.name, save_all=True, append_images=more)
        lines.append(f"{path.name},{scan.spacing.y_mm}")
    (work / "m.csv").write_text("\n".join(lines))
    cimtnet.predict(work / "m.csv", work / "out", model, overlays=False)
    error = np.array([number(row, "distension_mm") / WARP_MM - 1 for row in rows(work / "out" / "loops.csv")])
    print(f"Warped real frames: {(np.abs(error) <= 0.1).sum()} of {len(error)} within 10%: {(100 * error).round()}")


def real(work, model, folder):
    cimtnet.predict(folder, work, model, mm_per_px=REAL_MM_PER_PX)
    for row in rows(work / "loops.csv"):
        farthest = max(abs(number(row, f"cimt_{end}_mm") - number(row, "cimt_median_mm")) for end in ("min", "max"))
        shown = ("id", "status", "reason", "cimt_mm", "lumen_mm", "distension_mm", "beats", "refused", "frames")
        print({name: row[name] for name in shown}, f"farthest frame {farthest:.3f} mm")


if __name__ == "__main__":
    data, ribbon = Path(sys.argv[1]), (sys.argv[2:] or ["default"])[0]
    for part, *folders in ((simulated,), (warped, data / "cyprus"), (real, data / "loops")):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch), ribbon, *folders)
