"""Write simulated scans with their true contours, in the CUBS layout.

cimtnet simulate n=200 seed=0 out=data/phantoms
cimtnet simulate n=50 mm_per_px=0.0787 vein=true out=data/veins
cimtnet simulate n=5 frames=150 out=data/loops

n=, seed=, out=   how many, which, and where
morphology=       "inclined up", "inclined down", straight, "curved down" or "curved up"; by default each in turn
thickness_mm=     from 0.3 to 2.5; by default drawn at random, like the rest
mm_per_px=        from 0.03 to 0.12
plaque=, vein=, bulb=   true or false
frames=           more than 1 writes loops as DICOM, at 30 frames a second, with their truth in manifest.csv
no_artery_share=  the share of images that show no artery, and so have no contours
"""

from collections.abc import Sequence
from itertools import count
from typing import Any

from cimtnet.cli.options import Option, as_path, between, boolean, one_of, read_options, whole
from cimtnet.core.errors import InputError
from cimtnet.datasets.case_tables import MORPHOLOGIES
from cimtnet.labels.on_a_wall import lies_on_a_wall
from cimtnet.phantoms.loop import simulate_loop
from cimtnet.phantoms.phantom import Phantom, simulate
from cimtnet.phantoms.writer import write_phantoms

_OPTIONS: dict[str, Option] = {
    "n": whole(1, 100_000),
    "seed": whole(0, 2**31),
    "out": as_path,
    "morphology": one_of(MORPHOLOGIES),
    "thickness_mm": between(0.3, 2.5),
    "mm_per_px": between(0.03, 0.12),
    "frames": whole(1, 2000),
    "plaque": boolean,
    "vein": boolean,
    "bulb": boolean,
    "no_artery_share": between(0, 1),
}


def run(arguments: Sequence[str]) -> int:
    options = read_options("simulate", arguments, _OPTIONS)
    share = options["no_artery_share"]
    shape = {key: options[key] for key in ("thickness_mm", "mm_per_px", "plaque", "vein", "bulb")}
    if options["frames"] > 1:
        return _write_loops(options, shape)

    def make(index: int) -> Phantom:
        """Now and then, clutter hides a wall so well that a training would refuse its true contours."""
        morphology = options["morphology"] or MORPHOLOGIES[index % len(MORPHOLOGIES)]
        artery = int((index + 1) * share) == int(index * share)
        tries = (simulate([options["seed"], index, k], morphology=morphology, artery=artery, **shape) for k in count())
        return next(each for each in tries if not each.truth or lies_on_a_wall(each.scan, each.truth))

    write_phantoms(options["out"], options["n"], make)
    print(f"Wrote {options['n']} phantoms to {options['out']}")
    return 0


def _write_loops(options: dict[str, Any], shape: dict[str, Any]) -> int:
    from cimtnet.phantoms.loop_writer import write_loops  # pydicom is slow to import

    if options["no_artery_share"]:
        raise InputError("every loop shows an artery; leave out no_artery_share")
    shape |= {"frames": options["frames"], "morphology": options["morphology"] or "straight"}
    write_loops(options["out"], options["n"], lambda index: simulate_loop([options["seed"], index], **shape))
    print(f"Wrote {options['n']} loops. Measure them with: cimtnet predict input={options['out'] / 'manifest.csv'}")
    return 0
