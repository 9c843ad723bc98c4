"""From an input to a results folder, going on where an earlier call stopped."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

from tqdm import tqdm

from cimtnet.calibration.sources import MmPerPx
from cimtnet.core.errors import InputError
from cimtnet.core.participant import label_digest
from cimtnet.core.scan import Region
from cimtnet.datasets.loader import find_recordings
from cimtnet.datasets.recording import Recording
from cimtnet.io.columns import cell_for
from cimtnet.prediction import folder_model
from cimtnet.prediction.importing import LabelFates, are_corrections, open_labels
from cimtnet.prediction.measure_file import Batch, MeasuredFile
from cimtnet.prediction.models import choose_device
from cimtnet.prediction.one_scale import check_shared_scales
from cimtnet.prediction.options import NONE, carried_over, changes_to_tracings, require_a_fitting_region, with_options
from cimtnet.prediction.predictor import Predictor
from cimtnet.prediction.recognising import files_of, recognise
from cimtnet.processes import cores, for_each_position
from cimtnet.results.folder import ResultsFolder, stored_settings
from cimtnet.results.record import Record, Update
from cimtnet.results.settings import NO_MODEL, Progress, Settings
from cimtnet.results.summary import Summary

_GPU_WORKERS = 2
_STORE_EVERY_S = 0.25
_NO_LABEL = "`contours` has no tracing of it; add one"


def predict(
    input: str | Path,
    out: str | Path,
    model: str | Path | None = None,
    *,
    mm_per_px: MmPerPx | str = None,
    ruler_mm: float | str | None = None,
    region: Region | str | None = None,
    reference: str | None = None,
    contours: str | Path | None = None,
    wall_class: str | int | Sequence[str | int] | None = None,
    protocol: str | None = None,
    reader: str | None = None,
    folds: Sequence[int] | str | None = None,
    parameters: Mapping[str, Any] | None = None,
    check_view: bool | None = None,
    overlays: bool | None = None,
    masks: bool | None = None,
    cubs: bool | None = None,
    overwrite: bool = False,
    device: str = "auto",
    workers: int | None = None,
) -> Summary:
    """Measure a file, a folder, a data set or a manifest. The arguments are those of `cimtnet predict`.

    One that is left at None keeps the value that the folder `out` has, or else its default.
    """
    folder = Path(out).expanduser()
    before = stored_settings(folder)
    options = _given(mm_per_px=mm_per_px, ruler_mm=ruler_mm, region=region, reference=reference, protocol=protocol)
    options |= _given(check_view=check_view, overlays=overlays, masks=masks, cubs=cubs, wall_class=_classes(wall_class))
    settings = with_options(before or Settings(), options)

    stray: list[str] = []
    recordings = find_recordings(Path(input).expanduser(), settings.mm_per_px, settings.wall_class, stray)
    require_a_fitting_region(settings, recordings)
    labels = None
    if contours and contours != NONE:
        labels = open_labels(Path(contours).expanduser(), recordings, settings.wall_class, folder)
    if options.get("wall_class", NONE) != NONE and not (labels and labels.has_classes) and region != "reference":
        raise InputError("wall_class names the wall in masks or annotations; give those as `contours`, or leave it out")

    notes: list[str] = []
    model_changes = _given(reader=reader, folds=folds, parameters=parameters or None)
    own_model = before.model if before else None
    if labels and not (model or before):  # corrections of another folder's contours go with that folder's model
        origin = stored_settings(labels.path.parent) if labels.path.name == "contours" else None
        own_model = folder_model.borrowed(origin.model, labels.path.parent, folder) if origin else None
        model = None if own_model or are_corrections(labels, recordings) else NO_MODEL
    if model == folder_model.DEFAULT and own_model and own_model.source == model and not overwrite:
        model = None
    chosen, choice = folder_model.choose_model(folder, own_model, model, model_changes, notes)
    if chosen.source == NO_MODEL and not (labels or before):
        raise InputError("without a model, give `contours`")
    if choice and folder_model.judges_the_view(choice):
        if check_view is False:
            raise InputError(f"{chosen.method} always judges the view; leave out check_view=false")
        settings = replace(settings, check_view=True)
    settings = replace(settings, model=folder_model.with_exports(folder, chosen, choice) if choice else chosen)
    if before and (kept := carried_over(settings, options | model_changes | _given(model=model))):
        notes.append(f"As before in this folder: {', '.join(kept)}.")
    predictor, workers = _predictor(folder, settings, choice, device, workers, len(recordings))

    # A new folder is made only once nothing stands against the batch.
    usual_rulers = {} if before else check_shared_scales(recordings, ())
    with ResultsFolder.open(folder, for_a_batch=True) as results:
        record = results.record
        recordings, forgotten = _without_the_forgotten(recordings, record)
        if before:
            results.require_unchanged_tables()
            _require_the_same_study(results, settings, recordings, has_labels=bool(contours), overwrite=overwrite)
            if not choice and chosen.source != NO_MODEL:
                _require_no_new_scans(results, recordings)
            usual_rulers = check_shared_scales(recordings, _scaled_by_hand(record))
        if choice:
            folder_model.keep_model(folder, settings.model, choice)
        batch = Batch(
            folder.resolve(),
            settings,
            recordings,
            predictor,
            why_no_model=_NO_LABEL if chosen.source == NO_MODEL else folder_model.choices_without_a_model(chosen),
            usual_rulers=usual_rulers,
            labels=labels,
            drops_labels=contours == NONE or bool(labels and overwrite),
            forgotten=record.forgotten(),
            is_new=not before,
        )
        results.begin_batch(settings, imports=bool(contours))
        uses_torch = bool(predictor and predictor.uses_torch)
        files = for_each_position(batch.measure, batch.refuse_for_a_crash, len(recordings), workers, fresh=uses_torch)
        with closing(files):
            summary = _store(results, batch, files, forgotten)
    if any(each.patient for each in recordings) and not any(each.columns for each in recordings):
        notes.append(
            "For a table of participants, give a manifest with patient and side; `cimtnet manifest` starts one."
        )
    summary.stray = len(stray)
    summary.notes[:0] = notes
    return summary


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _classes(wall_class: str | int | Sequence[str | int] | None) -> tuple[str, ...] | str | None:
    if wall_class is None or wall_class == NONE:
        return wall_class
    return (str(wall_class),) if isinstance(wall_class, str | int) else tuple(map(str, wall_class))


def _predictor(
    folder: Path, settings: Settings, choice: folder_model.Choice | None, device: str, workers: int | None, files: int
) -> tuple[Predictor | None, int]:
    """Also how many workers there are."""
    if not choice:
        return None, workers or cores()
    device = choose_device(choice["model"], device)
    workers = min(workers or {"cpu": cores(), "cuda": _GPU_WORKERS, "eager": 1}[device], files)
    loading = choice | {"device": device, "threads": max(cores() // workers, 1)}
    return Predictor(folder.resolve(), settings, loading), workers


def _without_the_forgotten(recordings: list[Recording], record: Record) -> tuple[list[Recording], list[str]]:
    """Also the ids of those that are left out."""
    if not (forgotten := record.forgotten()):
        return recordings, []
    gone = {each.id: None for each in recordings if each.patient and label_digest(each.patient) in forgotten}
    return [each for each in recordings if each.id not in gone], list(gone)


def _require_the_same_study(
    results: ResultsFolder, settings: Settings, recordings: Sequence[Recording], *, has_labels: bool, overwrite: bool
) -> None:
    """Measured scans give way only with `overwrite`. A scan under another name is no other scan."""
    record = results.record
    if record.read(Progress).imports and not has_labels:
        raise InputError(f"{results.folder}: its batch was interrupted while it read `contours`; give those again")
    if overwrite:
        return
    changed = next(changes_to_tracings(results.settings, settings), None)
    if changed and any(record.has_lines(entry) for entry in record.entries()):
        raise InputError(
            f"{results.folder} holds results from another {changed} setting; choose another `out`, or add "
            "overwrite=true"
        )
    if not any(each.columns for each in recordings) and any(cell_for("patient", e.columns) for e in record.entries()):
        raise InputError(
            f"{results.folder} has its participants from a manifest, and this input is none; give the manifest, or "
            "add overwrite=true to go without them"
        )
    ids = {recording.id for recording in recordings}
    absent = [
        each for each in record.entries() if each.file_id not in ids and each.id not in ids and record.has_lines(each)
    ]
    listed = {entry.file_id for entry in record.entries()} if absent else set()
    found = files_of(absent, sorted(recordings, key=lambda recording: recording.id in listed), record)
    if gone := [entry.id for entry in absent if entry.id not in found]:
        if lost := [recording.typed for recording in recordings if not Path(recording.path).exists()]:
            raise InputError(f"{len(lost)} files of this input are not found, such as {lost[0]}; mend their paths")
        raise InputError(
            f"{results.folder} holds {len(gone)} scans that this input lacks, such as {gone[0]}; choose another "
            "`out`, or add overwrite=true to take them out of the tables"
        )


def _require_no_new_scans(results: ResultsFolder, recordings: Sequence[Recording]) -> None:
    record, forgotten = results.record, results.record.forgotten()
    known = {name for entry, _ in record.history() for name in (entry.pixels, entry.file_hash)}
    never_read = {entry.id for entry in record.entries() if not entry.pixels}  # they stay refused
    for recording, file_hash, pixels in recognise([r for r in recordings if r.id not in never_read], record):
        if pixels and known.isdisjoint([file_hash, *pixels]) and forgotten.isdisjoint(map(label_digest, pixels)):
            choices = folder_model.choices_without_a_model(results.settings.model)
            raise InputError(f"{results.folder}: {recording.id} is new here, but {choices}")


def _scaled_by_hand(record: Record) -> set[str]:
    """The hash of the first frame of each such scan."""
    scales = (entry for entry in record.entries() if any(each.subject == "scale" for each in record.decisions(entry)))
    return {entry.frame_hashes[0] for entry in scales} if record.decided_scans() else set()


def _store(results: ResultsFolder, batch: Batch, files: Iterable[MeasuredFile], forgotten: list[str]) -> Summary:
    """Several files to a commit."""
    waiting: list[Update] = []
    ids: set[str] = set()
    fates, resumed, stored_at = LabelFates(), 0, monotonic()
    for recording, file in zip(
        batch.recordings, tqdm(files, total=len(batch.recordings), unit="file", disable=None), strict=True
    ):
        waiting += file.updates
        resumed += file.resumed
        forgotten += [] if file.updates else [recording.id]
        if file.labels:
            fates.add(file.labels)
        if monotonic() - stored_at > _STORE_EVERY_S:
            _commit(results, waiting, ids)
            stored_at = monotonic()
    _commit(results, waiting, ids)
    results.keep_only(ids)
    summary = results.finish()
    summary.resumed = resumed
    if batch.labels:
        fates.tell(summary, batch.labels)
    if forgotten:
        summary.notes.append(
            f"{len(forgotten)} files, such as {forgotten[0]}, are left out, as they were forgotten here. "
            "Remove them from the input."
        )
    return summary


def _commit(results: ResultsFolder, waiting: list[Update], ids: set[str]) -> None:
    first_position = len(ids)
    for update in waiting:
        if update.entry.id in ids:  # a pane's id is made only once its file is open
            raise InputError(f"two scans are called {update.entry.id}; give one of them another name or `id`")
        ids.add(update.entry.id)
    results.store(waiting, first_position)
    waiting.clear()
