"""Write simulated scans with their true contours, in the CUBS layout.

cimtnet simulate n=200 seed=0 out=data/phantoms
cimtnet simulate n=50 mm_per_px=0.0787 vein=true out=data/veins

n=, seed=, out=   how many, which, and where
morphology=       "inclined up", "inclined down", straight, "curved down" or "curved up"; by default each in turn
thickness_mm=     from 0.3 to 2.5; by default drawn at random, like the rest
mm_per_px=        from 0.03 to 0.12
plaque=, vein=, bulb=   true or false
no_artery_share=  the share of images that show no artery, and so have no contours
"""

from collections.abc import Sequence

from cimtnet.cli.options import Option, as_path, between, boolean, one_of, read_options, whole
from cimtnet.datasets.case_tables import MORPHOLOGIES
from cimtnet.datasets.phantoms.phantom import Phantom, simulate
from cimtnet.datasets.phantoms.writer import write_phantoms

_OPTIONS: dict[str, Option] = {
    "n": whole(1, 100_000),
    "seed": whole(0, 2**31),
    "out": as_path,
    "morphology": one_of(MORPHOLOGIES),
    "thickness_mm": between(0.3, 2.5),
    "mm_per_px": between(0.03, 0.12),
    "plaque": boolean,
    "vein": boolean,
    "bulb": boolean,
    "no_artery_share": between(0, 1),
}


def run(arguments: Sequence[str]) -> int:
    options = read_options("simulate", arguments, _OPTIONS)
    share = options["no_artery_share"]

    def make(index: int) -> Phantom:
        return simulate(
            [options["seed"], index],
            morphology=options["morphology"] or MORPHOLOGIES[index % len(MORPHOLOGIES)],
            artery=int((index + 1) * share) == int(index * share),
            **{key: options[key] for key in ("thickness_mm", "mm_per_px", "plaque", "vein", "bulb")},
        )

    write_phantoms(options["out"], options["n"], make)
    print(f"Wrote {options['n']} phantoms to {options['out']}")
    return 0
