"""Phantoms on disk, in the CUBS layout."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from cimtnet.core.errors import InputError
from cimtnet.core.measurement import measure_tracing
from cimtnet.io.output_folder import OutputFolder
from cimtnet.io.profiles import write_wall
from cimtnet.io.tables import write_table
from cimtnet.phantoms.phantom import Phantom

_TRUE_CONTOURS = "GT-Phantom"
_MARK = "SIMULATED.txt"


def write_phantoms(folder: Path, count: int, make: Callable[[int], Phantom]) -> None:
    """Write `make(0)` to `make(count - 1)`, replacing the phantoms of an earlier call."""
    with simulated_folder(folder) as draft:
        _write_data_set(draft, count, make)


@contextmanager
def simulated_folder(folder: Path) -> Iterator[Path]:
    """An empty folder, whose files replace those of the last simulation in `folder`."""
    if not (folder / _MARK).exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds files that are not phantoms; choose a new or empty folder")
    with OutputFolder.open(folder) as output, output.replacing("phantoms") as draft:
        (draft / _MARK).write_text("These scans were written by `cimtnet simulate`. None shows a patient.\n")
        yield draft


def _write_data_set(folder: Path, count: int, make: Callable[[int], Phantom]) -> None:
    for part in ("images", "CF"):
        (folder / part).mkdir()

    def write(index: int) -> dict[str, object]:
        name, phantom = f"phantom_{index:04d}", make(index)
        Image.fromarray(phantom.scan.pixels).save(folder / "images" / f"{name}.tiff")
        (folder / "CF" / f"{name}_CF.txt").write_text(f"{phantom.scan.spacing.y_mm}\n")
        if truth := phantom.truth:
            write_wall(folder / "LIMA-Profiles" / _TRUE_CONTOURS, name, truth)
        measured = measure_tracing(tracing, phantom.scan.spacing) if (tracing := phantom.tracing) else None
        return {
            "id": name,
            "center": "simulator",
            "simulated": "yes",
            "morphology": phantom.morphology if truth else phantom.view,
            "plaque": "yes" if phantom.plaques else "no",
            "vein": "yes" if phantom.vein else "no",
            "true_cimt_um": measured and round(1000 * measured.cimt_mean_mm, 1),
            "true_lumen_mm": measured and measured.lumen_mm and round(measured.lumen_mm, 3),
            "true_bulb_px": phantom.bulb and round(phantom.bulb.start_px, 1),
        }

    with ThreadPoolExecutor() as pool:
        rows = list(pool.map(write, range(count)))
    write_table(folder / "cases.csv", list(rows[0]), rows)
