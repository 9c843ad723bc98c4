"""What a data set says about its images: `cases.csv`, and the workbook of the technical CUBS archive."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.participant import label_key
from cimtnet.io.columns import cell_for, column_key, filled_cells
from cimtnet.io.tables import read_table
from cimtnet.io.who_is_who import unclear_patients
from cimtnet.labels.matching import match_names, original_name

# In the order of the workbook's codes, 1 to 5. Inclined up rises to the right; curved up is a bowl.
MORPHOLOGIES = ("inclined up", "inclined down", "straight", "curved down", "curved up")
CASE_TABLES = ("cases.csv", "cases.xlsx")
SNR_CLASSES = ("low", "average", "high")


def read_case_tables(paths: Iterable[Path], images: Sequence[str]) -> tuple[dict[str, dict[str, str]], list[str]]:
    """For each of the `images` that has a row, its filled cells by lower-case column name. Also the other rows' ids."""
    described: dict[str, dict[str, str]] = {}
    unused: list[str] = []
    for path in sorted(paths, key=lambda path: path.suffix != ".xlsx"):
        if re.fullmatch(r"cubs-tech.*\.xlsx", path.name.lower()):
            described |= _read_workbook(path)
        elif path.name.lower() in CASE_TABLES:
            rows, others = _read_cases(path, images)
            _require_same_patients(path, described, rows)
            described |= {name: described.get(name, {}) | cells for name, cells in rows.items()}
            unused += others
    return described, unused


def _require_same_patients(path: Path, earlier: dict[str, dict[str, str]], rows: dict[str, dict[str, str]]) -> None:
    for name, cells in rows.items():
        before, now = earlier.get(name, {}).get("patient"), cells.get("patient")
        if before and now and label_key(before) != label_key(now):
            raise InputError(f"{path} gives {name} to {now}, and the workbook beside it to {before}; keep one table")


def _read_cases(path: Path, images: Sequence[str]) -> tuple[dict[str, dict[str, str]], list[str]]:
    rows = [row for row in read_table(path, "id") if row["id"]]
    if doubt := next(unclear_patients(rows), None):
        raise InputError(f"{path}: {doubt}")
    ids = [row["id"] for row in rows]
    # A row may name one image, or the image from which several were copied.
    own = match_names(ids, {name: [name] for name in images})
    originals = match_names((name for name in ids if name not in own), {n: [n] for n in map(original_name, images)})
    by_name: dict[str, dict[str, str]] = {}
    for row in rows:
        if match := own.get(row["id"]) or originals.get(row["id"]):
            cells = _cells(row)
            if by_name.setdefault(match.scan, cells) != cells:
                raise InputError(f"{path}: {match.scan} has two rows that differ; keep one")
    if rows and images and not by_name:
        raise InputError(
            f"{path}: no row has the name of one image ({ids[0]} against {images[0]}); write each image's path "
            "below images/ into the column id"
        )
    found = {name: by_name.get(name, by_name.get(original_name(name))) for name in images}
    unused = [name for name in ids if name not in own and name not in originals]
    return {name: cells for name, cells in found.items() if cells is not None}, unused


def _cells(row: dict[str, str]) -> dict[str, str]:
    cells = filled_cells({name: cell for name, cell in row.items() if name != "id" and column_key(name) != "patient"})
    patient = cell_for("patient", row)
    return cells | {"patient": patient} if patient else cells


def _read_workbook(path: Path) -> dict[str, dict[str, str]]:
    import openpyxl  # slow to import, and only one archive has a workbook

    described = {}
    try:
        sheet = openpyxl.load_workbook(path, data_only=True).worksheets[0]
        for _, image, morphology, snr in sheet.iter_rows(min_row=3, max_col=4, values_only=True):
            if number := re.search(r"\d+", str(image)):
                cells = {"snr": dict(zip((-1, 0, 1), SNR_CLASSES, strict=True)).get(int(snr or 0), "none")}
                if morphology:
                    cells["morphology"] = dict(enumerate(MORPHOLOGIES, 1))[int(morphology)]
                described[f"tech_{int(number[0]):03d}"] = cells | ({} if snr is not None else {"snr": "none"})
    except Exception as error:  # a damaged workbook raises nearly anything
        raise InputError(
            f"{path}: cannot be read as CUBS's table ({error!r}); download it again or remove it"
        ) from error
    return described
