"""The whole circle on phantoms of a look that the shipped model reads badly: predict, correct, fine-tune, predict.

python -m benchmarks.teaching

The corrections go through the editor's server, as ten clicks on each true line, each about half a pixel off.
"""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from urllib.request import Request, urlopen

import cv2
import numpy as np

import cimtnet
from benchmarks.accuracy import measured
from benchmarks.timing import run_command
from cimtnet import Scan
from cimtnet.evaluation.scores import score
from cimtnet.phantoms.phantom import simulate
from cimtnet.phantoms.writer import write_phantoms
from tests.editor.conftest import editor

SEED, CORRECTED, OTHERS = 9090, 20, 60
GHOST_MM, CLICKS, CLICK_ERROR_PX = 0.3, 10, 0.5


def ghosted(index):
    """A scanner that shows each echo a second time, a little shallower, and with noise."""
    phantom = simulate([SEED, index], plaque=False, bulb=False)
    pixels, spacing = phantom.scan.pixels, phantom.scan.spacing
    ghost = np.roll(pixels, -round(GHOST_MM / spacing.y_mm), axis=0)
    noise = cv2.GaussianBlur(np.random.default_rng(index).normal(0, 20, pixels.shape), (0, 0), 0.8)
    shown = np.maximum(pixels, 0.6 * ghost) + noise * (pixels > 0)
    return replace(phantom, scan=Scan(shown.clip(0, 255).astype(np.uint8), spacing))


def correct(address, name, truth, rng):
    x = np.linspace(truth.li.x[0], truth.li.x[-1], CLICKS)
    li, ma = (np.interp(x, line.x, line.y) + rng.normal(0, CLICK_ERROR_PX, CLICKS) for line in (truth.li, truth.ma))
    action = {"kind": "draw", "first": np.c_[x, li].tolist(), "second": np.c_[x, ma].tolist(), "snap": False}
    change = json.dumps({"reader": "script", "id": name, "version": 0, "action": action})
    urlopen(Request(f"{address}api/change", change.encode(), {"Content-Type": "application/json"})).close()


def show(name, method, phantoms):
    results = [measured(method, phantom.scan) for phantom in phantoms]
    scores = [r and score(r.wall, p.truth, p.scan.spacing) for r, p in zip(results, phantoms, strict=True)]
    errors_um = [scored.abs_bias_um for scored in scores if scored and scored.found]
    print(f"{name}: found {len(errors_um)} of {len(phantoms)}, CIMT absolute error {np.mean(errors_um):.0f} µm")


if __name__ == "__main__":
    others = [ghosted(index) for index in range(CORRECTED, CORRECTED + OTHERS)]
    show("Before", cimtnet.load("default"), others)
    with tempfile.TemporaryDirectory() as folder:
        scans, results, run = (Path(folder) / name for name in ("scans", "results", "run"))
        write_phantoms(scans, CORRECTED, ghosted)
        run_command("predict", f"input={scans}", f"out={results}")
        with editor(results) as (_, address):
            rng = np.random.default_rng(0)
            for index in range(CORRECTED):
                correct(address, f"phantom_{index:04d}", ghosted(index).truth, rng)
        seconds, _ = run_command("train", "init=default", f"data.root={results}", "data.split=all", f"out={run}")
        show(f"After {seconds:.0f} s of training", cimtnet.load(run), others)
