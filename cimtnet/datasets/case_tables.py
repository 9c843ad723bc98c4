"""What a data set says about its images: `cases.csv`, and the workbook of the technical CUBS archive."""

import re
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.io.images import without_image_suffix
from cimtnet.io.tables import MISSING, column_key, read_table

# In the order of the workbook's codes, 1 to 5. Inclined up rises to the right; curved up is a bowl.
MORPHOLOGIES = ("inclined up", "inclined down", "straight", "curved down", "curved up")
CASE_TABLES = ("cases.csv", "cases.xlsx")
SNR_CLASSES = ("low", "average", "high")


def read_case_tables(folder: Path) -> dict[str, dict[str, str]]:
    """For each id in lower case, its filled cells by lower-case column name."""
    described: dict[str, dict[str, str]] = {}
    for path in sorted(folder.iterdir(), key=lambda path: path.suffix != ".xlsx"):
        if re.fullmatch(r"cubs-tech.*\.xlsx", path.name.lower()):
            described |= _read_workbook(path)
        elif path.name.lower() in CASE_TABLES:
            for name, cells in _read_cases(path).items():
                described[name] = described.get(name, {}) | cells
    return described


def _read_cases(path: Path) -> dict[str, dict[str, str]]:
    described: dict[str, dict[str, str]] = {}
    for row in read_table(path, "id"):
        cells = {column_key(k): cell for k, cell in row.items() if cell.lower() not in MISSING and k != "id"}
        name = without_image_suffix(row["id"]).casefold()
        if name and described.setdefault(name, cells) != cells:
            raise InputError(f"{path}: {row['id']} has two rows that differ; keep one")
    return described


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
