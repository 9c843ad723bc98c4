"""From an input to a results folder, resuming where an earlier call stopped."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash
from filelock import FileLock, Timeout
from tqdm import tqdm

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Region
from cimtnet.io.calibration import as_spacing, cf_file_of
from cimtnet.io.images import MmPerPx
from cimtnet.io.profiles import wall_paths
from cimtnet.io.results import HEADER, read_header, write_header, write_tables
from cimtnet.prediction.journal import NAME, Journal
from cimtnet.prediction.measure_file import GivenContours, Job
from cimtnet.prediction.models import choose_device, load
from cimtnet.prediction.review import write_review
from cimtnet.prediction.rollups import write_loops, write_participants
from cimtnet.prediction.sources import Source, find_sources
from cimtnet.prediction.workers import measure_files
from cimtnet.processes import cores

_GPU_WORKERS = 2
_REASONS_KEPT = 5


@dataclass(frozen=True)
class BatchSummary:
    """Frames by status, the stray files skipped, the files done by an earlier call, and the first refusals."""

    ok: int
    flagged: int
    refused: int
    stray: int
    resumed: int
    refusals: list[str]


def predict(
    input: str | Path,
    out: str | Path,
    model: str | Path = "default",
    *,
    mm_per_px: MmPerPx = None,
    region: Region | str | None = None,
    reference: str | None = None,
    contours: str | Path | None = None,
    folds: Sequence[int] | None = None,
    parameters: Mapping[str, Any] | None = None,
    overlays: bool = True,
    overwrite: bool = False,
    device: str = "auto",
    workers: int | None = None,
) -> BatchSummary:
    """Measure a file, a folder, a data set or a manifest. The arguments are those of `cimtnet predict`."""
    out, traced = Path(out).expanduser(), Path(contours).expanduser() if contours else None
    job = Job(out, as_spacing(mm_per_px), region, reference, traced, overlays)
    sources, stray = find_sources(Path(input).expanduser())
    _check(job, sources)
    device = "cpu" if traced else choose_device(model, device)
    workers = min(workers or {"cpu": cores(), "cuda": _GPU_WORKERS, "eager": 1}[device], len(sources))
    loading: dict[str, Any] = {"model": model, "folds": folds, "device": device, "parameters": parameters}
    method = None if traced else load(**loading, threads=1)
    loading["threads"] = max(cores() // workers, 1)
    stamps = {source.id: _stamp(source, job) for source in sources}

    with _open_results(out, method.fingerprint if method else GivenContours.name, stamps, overwrite) as journal:
        to_do = [source for source in sources if not _is_done(journal, source, stamps[source.id], job)]
        done = len(sources) - len(to_do)
        finished = zip(to_do, measure_files(method, loading, job, to_do, workers), strict=True)
        for source, rows in tqdm(finished, total=len(sources), initial=done, unit="file", disable=None):
            journal.add(stamps[source.id], rows)

        def all_rows() -> Iterator[dict[str, Any]]:
            return (source.extra | row for source in sources for row in journal.rows_of(source.id))

        write_loops(out, all_rows())
        if {"patient", "side"} <= sources[0].extra.keys():
            write_participants(out, all_rows())
        write_review(out, journal, [source.id for source in sources])
        write_tables(out, all_rows, list(sources[0].extra))
        counts: Counter[str] = Counter()
        refusals: list[str] = []
        for row in all_rows():
            counts[row["status"]] += 1
            if row["status"] == "refused" and row["frame"] == 1 and len(refusals) < _REASONS_KEPT:
                refusals.append(f"{row['id']}: {row['reason']}")
    return BatchSummary(counts["ok"], counts["flagged"], counts["refused"], stray, done, refusals)


def _check(job: Job, sources: Sequence[Source]) -> None:
    if isinstance(job.region, str) and not (job.region == "reference" and all(s.archive for s in sources)):
        raise InputError("region=reference needs a data set in the CUBS layout; otherwise give left and right in px")
    if job.contours and not job.contours.is_dir():
        raise InputError(f"{job.contours}: there is no such folder; give the one with the -LI.txt and -MA.txt files")
    if job.contours and job.contours.resolve().is_relative_to(job.out.resolve()):
        raise InputError(f"{job.out} holds the contours to be measured; choose another `out`")


def _stamp(source: Source, job: Job) -> str:
    """Changes when anything that a file's rows depend on does, the model aside."""
    paths = [Path(source.path), cf_file_of(Path(source.path))]
    if job.contours:
        paths += wall_paths(job.contours, source.id)
    stats = [(stat.st_size, stat.st_mtime_ns) for stat in (path.stat() for path in paths if path and path.exists())]
    facts = (stats, source.spacing, source.region, source.fault, job.blanket, job.region, job.reference)
    return xxhash.xxh3_64_hexdigest(ascii(facts).encode())


def _is_done(journal: Journal, source: Source, stamp: str, job: Job) -> bool:
    entry = journal.entries.get(source.id)
    if not (entry and entry.stamp == stamp and entry.read):
        return False
    return not job.overlays or all(row.get("has_overlay", True) for row in journal.rows_of(source.id))


@contextmanager
def _open_results(out: Path, model: str, stamps: Mapping[str, str], overwrite: bool) -> Iterator[Journal]:
    if any(out.glob("[!.]*")) and not (out / NAME).exists():
        raise InputError(f"{out} holds files that `cimtnet predict` did not write; choose a new or empty `out`")
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock", timeout=2).acquire()
    except Timeout:
        raise InputError(f"{out}: another command is writing there; wait for it, or choose another `out`") from None
    with lock, closing(Journal(out)) as journal:
        other_model = (out / HEADER).exists() and read_header(out)["model"] != model
        measured = {name: entry.stamp for name, entry in journal.entries.items() if entry.measured}
        changed = [name for name, stamp in measured.items() if stamps.get(name) != stamp]
        if not overwrite and (changed or (measured and other_model)):
            what = "another model" if other_model else f"other files or settings ({len(changed)}, such as {changed[0]})"
            raise InputError(f"{out} holds results from {what}; choose another `out`, or add overwrite=true")
        if overwrite or other_model:
            journal.clear()
            _remove_outputs(out)
        write_header(out, model)
        yield journal


def _remove_outputs(out: Path) -> None:
    for pattern in ("measurements.csv", "timings.csv", "loops.csv", "participants.csv", "review*.html"):
        for path in out.glob(pattern):
            path.unlink()
    for name in ("contours", "overlays"):
        shutil.rmtree(out / name, ignore_errors=True)
