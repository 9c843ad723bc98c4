"""From an input to a results folder, going on where an earlier call stopped."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

from tqdm import tqdm

from cimtnet.core.calibration import MmPerPx
from cimtnet.core.errors import InputError
from cimtnet.core.method import Method
from cimtnet.core.protocol import MANNHEIM, PROTOCOLS, Protocol
from cimtnet.core.scan import Region
from cimtnet.datasets.loader import find_recordings
from cimtnet.datasets.recording import Recording
from cimtnet.datasets.tracing_sources import TracingSource, open_tracings
from cimtnet.methods.registry import BASELINES
from cimtnet.prediction.earlier import Earlier, holds_the_old_default, require_same_batch
from cimtnet.prediction.job import REFERENCE_REGION, Job
from cimtnet.prediction.models import choose_device, load
from cimtnet.prediction.rulers import usual_rulers
from cimtnet.prediction.tracing import NoMethod
from cimtnet.prediction.workers import measure_files
from cimtnet.processes import cores
from cimtnet.results.attempt import IMPORTED
from cimtnet.results.folder import ResultsFolder, Update, path_from
from cimtnet.results.frame_files import Extras
from cimtnet.results.frames import FLAGGED, OK, REFUSED
from cimtnet.results.layout import is_results_folder
from cimtnet.results.reading import read_record
from cimtnet.results.rebuilding import protocol_of
from cimtnet.runs.run import Run

_GPU_WORKERS = 2
_STORE_EVERY_S = 0.25
NO_MODEL = "none"


@dataclass(frozen=True)
class BatchSummary:
    """Frames by status, the stray files skipped, the files done by an earlier call, and the first refusals.

    `imported` frames are measured from `contours`. `spared` are files that a person changed, left as they are.
    `refused_scans` counts still images and whole loops, and not the frames that a measured loop dropped.
    `changed_convention` says that the folder held results of the shipped model of 0.1.0, which read thinner.
    """

    ok: int
    flagged: int
    refused: int
    stray: int
    resumed: int
    refusals: list[str]
    imported: int
    spared: list[str]
    refused_scans: int
    changed_convention: bool


def predict(
    input: str | Path,
    out: str | Path,
    model: str | Path | None = None,
    *,
    mm_per_px: MmPerPx = None,
    ruler_mm: float | None = None,
    region: Region | str | None = None,
    reference: str | None = None,
    contours: str | Path | None = None,
    protocol: str | None = None,
    reader: str | None = None,
    folds: Sequence[int] | None = None,
    parameters: Mapping[str, Any] | None = None,
    check_view: bool = True,
    overlays: bool = True,
    masks: bool = False,
    cubs: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    workers: int | None = None,
) -> BatchSummary:
    """Measure a file, a folder, a data set or a manifest. The arguments are those of `cimtnet predict`."""
    found = find_recordings(Path(input).expanduser(), mm_per_px)
    recordings, folder = found.recordings, Path(out).expanduser()
    given = open_tracings(Path(contours).expanduser()) if contours else None
    _check(folder, region, reference, given, recordings)
    chosen_protocol = _protocol(protocol, folder, overwrite)
    if ruler_mm and mm_per_px:
        raise InputError("mm_per_px and ruler_mm both set the scale; leave one out")
    model = model or (NO_MODEL if given and not _are_corrections(given, recordings) else "default")
    choice = {"reader": reader, "folds": folds, "parameters": parameters}
    loading, workers = _loading(model, choice, device, workers, len(recordings), bool(given))
    method = _checked_method(loading, check_view)
    job = Job(
        out=folder.resolve(),
        model=method.fingerprint or method.name,
        loading=loading,
        region=region,
        reference=reference,
        given=given,
        protocol=chosen_protocol,
        extras=Extras(overlays, masks, cubs),
        ruler_mm=ruler_mm,
        usual_rulers=usual_rulers(recordings),
        checks_the_view=check_view and bool(loading) and not method.judges_the_view,
    )
    options: dict[str, object] = {
        "mm_per_px": mm_per_px,
        "ruler_mm": ruler_mm,
        "region": region and str(region),
        "reference": reference,
        "check_view": check_view,
        "contours": bool(given),
        "protocol": job.protocol.name,
        "extras": vars(job.extras),
        "loading": loading and choice | {"model": _from_folder(model, job.out)},
    }

    with ExitStack() as opened:
        corrected = given.path.parent if given and given.path.name == "contours" else None
        origin = opened.enter_context(read_record(corrected)) if corrected and is_results_folder(corrected) else None
        results = opened.enter_context(ResultsFolder.open(folder))
        ids = {recording.id for recording in recordings}
        default_has_changed = model == "default" and holds_the_old_default(results)
        same = require_same_batch(
            results, job.model, options, ids, default_has_changed=default_has_changed, overwrite=overwrite
        )
        results.begin(job.model, options, afresh=not same)
        earlier = Earlier(results, origin, same_batch=same)
        updates = opened.enter_context(closing(measure_files(job, method.name, recordings, earlier.known, workers)))
        resumed = _store(results, updates, len(recordings))
        results.keep_only(ids)
        totals = results.finish()
    return BatchSummary(
        ok=totals.statuses[OK],
        flagged=totals.statuses[FLAGGED],
        refused=totals.statuses[REFUSED],
        stray=len(found.stray),
        resumed=resumed + earlier.from_format_1,
        refusals=totals.refusals,
        imported=totals.methods[IMPORTED] if loading else 0,
        spared=sorted(results.files.spared),
        refused_scans=totals.refused_scans,
        changed_convention=default_has_changed and not reader,
    )


def _check(
    out: Path,
    region: Region | str | None,
    reference: str | None,
    given: TracingSource | None,
    recordings: Sequence[Recording],
) -> None:
    if isinstance(region, str) and not (region == REFERENCE_REGION and all(r.data_set for r in recordings)):
        raise InputError("region=reference needs a data set with tracings; otherwise give left and right in px")
    if reference and region != REFERENCE_REGION:
        raise InputError("`reference` names the tracings for region=reference; add that, or leave it out")
    if given and given.path.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out} holds the contours to be measured; choose another `out`")


def _protocol(name: str | None, out: Path, overwrite: bool) -> Protocol:
    """Without a name, a folder keeps its own."""
    if not name:
        return protocol_of(out) if is_results_folder(out) and not overwrite else MANNHEIM
    if name not in PROTOCOLS:
        raise InputError(f"there is no protocol {name!r}; choose from {', '.join(PROTOCOLS)}")
    return PROTOCOLS[name]


def _checked_method(loading: dict[str, Any] | None, check_view: bool) -> Method:
    """This one measures nothing, as each worker loads its own."""
    method: Method = NoMethod()
    if loading:
        on_one_thread: dict[str, Any] = loading | {"threads": 1}
        method = load(**on_one_thread)
    if method.judges_the_view and not check_view:
        raise InputError(f"{method.name} always judges the view; leave out check_view=false")
    return method


def _from_folder(model: str | Path, out: Path) -> str:
    """How the editor finds the model again."""
    folder = Path(model).expanduser()
    is_a_run = model not in ("default", *BASELINES) and Run.exists(folder)
    return f"./{path_from(out, str(folder))}" if is_a_run else str(model)


def _are_corrections(given: TracingSource, recordings: Sequence[Recording]) -> bool:
    """Contour files correct a model's tracings. Masks, annotations and a data set's own tracings stand alone."""
    data_sets = {recording.data_set for recording in recordings if recording.data_set}
    own = {source.path.resolve() for data_set in data_sets for source in data_set.sources.values()}
    return given.holds_contour_files and given.path.resolve() not in own


def _loading(
    model: str | Path, choice: dict[str, Any], device: str, workers: int | None, files: int, has_contours: bool
) -> tuple[dict[str, Any] | None, int]:
    """The arguments with which each worker loads the model, and how many workers there are."""
    if model == NO_MODEL:
        if not has_contours or any(choice.values()):
            raise InputError("without a model, give `contours`, and leave out reader, folds and method.*")
        return None, min(workers or cores(), files)
    device = choose_device(model, device)
    workers = min(workers or {"cpu": cores(), "cuda": _GPU_WORKERS, "eager": 1}[device], files)
    return choice | {"model": model, "device": device, "threads": max(cores() // workers, 1)}, workers


def _store(results: ResultsFolder, updates: Iterator[Update], files: int) -> int:
    """Several files to a commit. Returns how many were traced already."""
    waiting: list[Update] = []
    resumed, stored_at = 0, monotonic()
    for update in tqdm(updates, total=files, unit="file", disable=None):
        waiting.append(update)
        resumed += update.entry.traced_stamp not in update.tracings and update.derived.was_read
        if monotonic() - stored_at > _STORE_EVERY_S:
            results.store(waiting)
            waiting, stored_at = [], monotonic()
    results.store(waiting)
    return resumed
