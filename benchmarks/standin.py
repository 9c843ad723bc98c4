"""A stand-in for both CUBS archives, made of phantoms, with errors of known size planted in its sources.

python -m benchmarks.standin INDEX OUT

INDEX holds `images.csv` (image_id, center, cf_mm_per_px, morph, snr) and the three lists of one split.
"""

import csv
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl
from PIL import Image

from cimtnet.datasets.case_tables import MORPHOLOGIES
from cimtnet.phantoms.phantom import simulate

TECHNICAL = "m7ndn58sv6-1/DATASET_CUBS_tech/DATASET_CUBS_tech"
CLINICAL = "DATASET for Carotid Ultrasound Boundary Study (CUBS) an open multi-center analysis [v1]"
# How much thicker each source reads than Manual-A1, in µm.
PLANTED_UM = {
    "Manual-A1s": 70,
    "Manual-A2": 40,
    "Computerized-CNR_IT": -70,
    "Computerized-CREATIS": 5,
    "Computerized-INESCTEC_PT": 30,
    "Computerized-POLITO_IT": -10,
    "Computerized-POLITO_UNET": 155,
    "Computerized-TUM_DE": -95,
    "Computerized-UCY_CY": -80,
    "GT-FAMUS": -120,
}
CLINICAL_SOURCES = {"Manual-A1'": 70, "Manual-A2": 40, "Manual-A3": 20, "Computerized-TUM_DE": -95}
FAILING_SOURCE, FAILS_EVERY = "Computerized-INESCTEC_PT", 4


def write_image(root, index, row):
    name, mm_per_px = row["image_id"], float(row["cf_mm_per_px"])
    technical = name.startswith("tech")
    archive = root / (TECHNICAL if technical else CLINICAL)
    images, profiles = ("images", "LIMA-Profiles") if technical else ("IMAGES", "SEGMENTATIONS")
    shape = MORPHOLOGIES[int(float(row["morph"])) - 1] if row["morph"] else None
    thickness = 0.55 + 0.7 * np.random.default_rng(index).random()
    phantom = simulate([index, 9], morphology=shape, mm_per_px=mm_per_px, thickness_mm=thickness, plaque=False)
    for folder in (images, "CF"):
        (archive / folder).mkdir(parents=True, exist_ok=True)
    picture = Image.fromarray(phantom.scan.pixels).convert("RGB" if index % 3 == 0 else "L")
    picture.save(archive / images / f"{name}.tiff", compression="packbits")
    (archive / "CF" / f"{name}_CF.txt").write_text(f"{mm_per_px}\r\n")

    truth = phantom.truth
    x, li, ma = truth.li.x, truth.li.y, truth.ma.y
    px_a_um = np.hypot(1, np.gradient(ma)) / mm_per_px / 1000
    for order, (source, planted) in enumerate(
        {"Manual-A1": 0, **(PLANTED_UM if technical else CLINICAL_SOURCES)}.items()
    ):
        if source == "GT-FAMUS" and row["center"] != "Toronto":
            continue
        folder = archive / profiles / source
        folder.mkdir(parents=True, exist_ok=True)
        manual = source.startswith("Manual")
        if manual:
            (folder / f"{name}_rect.txt").write_text("10 10 300 200\n")
        for interface, y in (("LI", li), ("MA", ma + planted * px_a_um)):
            path = folder / f"{name}-{interface}.txt"
            if source == FAILING_SOURCE and int(name[5:]) % FAILS_EVERY == 0:
                if index % 3:  # no file, an empty one, or NaN
                    path.write_text("" if index % 3 == 1 else "NaN NaN\n")
                continue
            picked = np.linspace(len(x) - 1, 0, 18 + len(interface + source) + (interface == "LI")).astype(int)
            points = np.column_stack([x, y])[picked if manual else slice(None)] + 1
            np.savetxt(path, points if manual or order % 2 else points.T, "%.3f")


def write_workbook(archive, rows):
    book = openpyxl.Workbook()
    book.active.append(["CUBS technical"])
    book.active.append(["Center", "Image", "Morphology", "SNR"])
    for before, row in zip([{}, *rows], rows, strict=False):
        centre = row["center"] if row["center"] != before.get("center") else None
        book.active.append([centre, row["image_id"], int(float(row["morph"])), int(float(row["snr"] or -9999))])
    book.save(archive / "CUBS-tech-SNR-geometry.xlsx")


def write_folds(archive, lists):
    """Fold 0 is the given split. The others rotate through it, with its training list cut in three."""
    patients = sorted({name[:9] for name in lists["Train"]})
    third = {patient: index % 3 for index, patient in enumerate(patients)}
    piles = [
        lists["Test"],
        lists["Val"],
        *([n for n in lists["Train"] if third[n[:9]] == k] for k in range(3)),
    ]
    for fold in range(5):
        test, val, *rest = piles[fold:] + piles[:fold]
        (archive / "Folds" / f"f{fold}").mkdir(parents=True)
        for part, names in (
            ("Train", [name for pile in rest for name in pile]),
            ("Val", val),
            ("Test", test),
        ):
            (archive / "Folds" / f"f{fold}" / f"{part}List.txt").write_text("".join(f"{n}\r\n" for n in names))


def build(root, rows, lists):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_image, [root] * len(rows), range(len(rows)), rows))
    write_workbook(root / TECHNICAL, [row for row in rows if row["image_id"].startswith("tech")])
    write_folds(root / TECHNICAL, lists)
    (root / CLINICAL / "ClinicalDatabase-CUBS.csv").write_text(";Patient ID;age\nCyprus;clin_0001;61,5\n")


if __name__ == "__main__":
    index = Path(sys.argv[1])
    with (index / "images.csv").open() as table:
        split = {part: (index / f"{part}List.txt").read_text().split() for part in ("Train", "Val", "Test")}
        build(Path(sys.argv[2]), list(csv.DictReader(table)), split)
