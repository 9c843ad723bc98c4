"""The door for results folders of earlier releases, which become today's record. No other module knows of them.

Format 1 held rows and contour files. Format 2 held a record in which all hung on a file's name: its *attempts*, one a
frame, in sets that were named by a *stamp*, and its *reviews*. Format 1 is first read as attempts too.
"""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from cimtnet.calibration.ruler import Ruler
from cimtnet.calibration.sources import OPTION, REVIEWER, Calibration
from cimtnet.core.errors import CimtError, InputError
from cimtnet.core.flags import LOW_CONFIDENCE
from cimtnet.core.measurement import measure_wall
from cimtnet.core.prediction import IMPORTED, Prediction
from cimtnet.core.scan import Region, Spacing
from cimtnet.core.tracing import Author, Tracing
from cimtnet.core.wall import Wall
from cimtnet.io.columns import participant_of
from cimtnet.io.database import open_database
from cimtnet.io.output_folder import HIDDEN_LEDGER, OutputFolder, Written, digest_of
from cimtnet.io.profiles import read_wall
from cimtnet.io.stored import read_versioned
from cimtnet.io.tables import read_table
from cimtnet.results.decisions import ACCEPTED, EDITED, Decision, blind_round_of, bound_to
from cimtnet.results.entry import Entry, digest
from cimtnet.results.frame_files import frame_files
from cimtnet.results.layout import (
    BACKUPS,
    FORMAT_VERSION,
    HEADER,
    MEASUREMENTS,
    RECORD,
    TABLES,
    TABLES_OWNER,
    file_stem,
    is_results_folder,
)
from cimtnet.results.packing import Predictions, content_key, pack, unpack_tracing
from cimtnet.results.record import Record
from cimtnet.results.result import ScanResult
from cimtnet.results.settings import NO_MODEL, REFERENCE_REGION, Model, Progress, Settings

Stored = dict[str, Any]
_JOURNAL = "progress.jsonl"
_STAMP_OF_FORMAT_1 = "format 1"
_WHOLE_LOOP = 0
_MISSING_FOLD = "which held this image out, is missing"
_NO_OWN_SCALE = "its own scale was not stored; run `cimtnet predict` again"
# A contour file of format 1 is as written if it still gives its row's numbers.
_SAME_MEAN_MM, _SAME_LENGTH_MM = 0.003, 0.001
_SEGMENT_BONUS = 1e-5


def version_of(folder: Path) -> int:
    """Refuses a folder that cannot be opened whole."""
    if not is_results_folder(folder):
        raise InputError(f"{folder}: it has no {HEADER}; give the `out` of a `cimtnet predict`")
    tables: set[str] = set()
    if (folder / RECORD).is_file():
        with closing(open_database(folder / RECORD, None)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if version == FORMAT_VERSION:
            return FORMAT_VERSION
    version = read_versioned(folder / HEADER, FORMAT_VERSION)["format_version"]
    if version == 1 and not (folder / MEASUREMENTS).exists():
        raise InputError(f"{folder}: cimtnet 0.1.0 left this batch half done; measure again, into another `out`")
    if version > 1 and "shown" not in tables:
        raise InputError(
            f"{folder}: its {RECORD}, which holds the tracings and the reviews, is missing or empty, so nothing was "
            "written; put that file back from a copy, or keep these tables and measure into another `out`"
        )
    return min(version, 2)


def convert(folder: Path, version: int, record: Record) -> None:
    """Fills a new record, and changes nothing in the folder. Two copies of a folder give the same ids."""
    if version == 1:
        converter = _Converter(folder, record, settings_of(folder), is_finished=True)
        for recording in _recordings_of_format_1(folder):
            converter.add(recording)
    else:
        with closing(open_database(folder / RECORD, None)) as old:
            is_finished = ("false",) in old.execute("SELECT value FROM settings WHERE key = 'interrupted'").fetchall()
            converter = _Converter(folder, record, settings_of(folder), is_finished)
            for recording in _recordings_of_format_2(old):
                converter.add(recording)
    converter.finish()
    _adopt_files(folder, record, BACKUPS[version - 1])
    record.commit()


def clear_away(folder: Path) -> None:
    """What a converted folder no longer needs."""
    (folder / HIDDEN_LEDGER).unlink(missing_ok=True)


def settings_of(folder: Path) -> Settings:
    header = read_versioned(folder / HEADER, FORMAT_VERSION)
    if "mm_per_px" not in header and (folder / MEASUREMENTS).exists():  # format 1 did not store its options
        for row in read_table(folder / MEASUREMENTS, "id"):
            header |= {"mm_per_px": float(row["mm_per_px_y"])} if row["calibration"] == OPTION else {}
            header |= {"region": REFERENCE_REGION} if row["region"] == REFERENCE_REGION else {}
    fingerprint, loading = header["model"] or IMPORTED, header.get("loading") or {}
    model = Model(
        fingerprint,
        method=fingerprint.partition(" ")[0],
        source=NO_MODEL if fingerprint == IMPORTED else loading.get("model", ""),
        reader=loading.get("reader"),
        folds=tuple(loading["folds"]) if loading.get("folds") else None,
        parameters=loading.get("parameters") or {},
    )
    region = header.get("region")
    if region and region != REFERENCE_REGION:
        region = Region(*(None if end == "None" else int(end) for end in re.findall(r"=(-?\w+)", region)))  # type: ignore[arg-type]
    options = {
        name: header[name]
        for name in ("check_view", "mm_per_px", "ruler_mm", "reference", "protocol")
        if name in header
    }
    return Settings(model, region=region, **options, **header.get("extras", {}))


@dataclass
class _Recording:
    """All that an older folder held on one file. `shown` is its place in the tables, if it has one.

    `attempts` are by stamp, the latest last. An attempt's `tracing` is unpacked.
    """

    id: str
    shown: Stored | None
    attempts: dict[str, list[Stored]]
    reviews: list[Stored] = field(default_factory=list)
    scales: list[tuple[int, str, float | None, str]] = field(default_factory=list)


@dataclass(frozen=True)
class _Seen:
    """One pane under one stamp, and the keys under which its tracings are now stored."""

    entry: Entry
    attempts: list[Stored]
    label: str = ""

    def basis(self) -> str:
        """The hash by which a review named what it judged."""
        token = xxhash.xxh3_64()
        for attempt in self.attempts:
            token.update(f"{attempt.get('pixels_hash', '')} {_spacing(attempt)}".encode())
            if tracing := attempt.get("tracing"):
                token.update(np.concatenate([tracing.wall.li.y, tracing.wall.ma.y]).round(2).data)
        return token.hexdigest()


class _Converter:
    def __init__(self, folder: Path, record: Record, settings: Settings, is_finished: bool) -> None:
        self._folder, self._record, self._settings, self._is_finished = folder, record, settings, is_finished
        self._listed = 0
        self._reviews: list[tuple[Stored, _Seen]] = []

    def add(self, recording: _Recording) -> None:
        shown = recording.shown or {}
        current = (shown.get("stamp"), shown.get("traced_stamp"))
        earlier = [
            self._store(recording, attempts, attempts, stamp, is_current=False)
            for stamp, of_the_file in recording.attempts.items()
            for attempts in _by_pane(of_the_file)
            if stamp not in current
        ]
        listed = []
        if shown:
            in_force, traced = (_by_pane(recording.attempts[stamp]) for stamp in current)  # type: ignore[index]
            for panes in zip(in_force, traced, strict=True):
                listed.append(
                    self._list(self._store(recording, *panes, shown["traced_stamp"], is_current=True), earlier)
                )
        for seen in earlier:
            self._record.put(seen.entry, None)
        latest_first = [*listed, *reversed(earlier)]
        self._add_scales(recording, latest_first)
        self._reviews += [(review, _what_was_reviewed(review, latest_first)) for review in recording.reviews]

    def finish(self) -> None:
        self._add_reviews()
        self._record.write(self._settings)
        self._record.write(Progress(batch_is_running=not self._is_finished))

    def _store(
        self, recording: _Recording, in_force: list[Stored], traced: list[Stored], stamp: str, *, is_current: bool
    ) -> _Seen:
        """Only the model behind the current tracings of a finished batch is known."""
        entry, model = _entry(recording, in_force), self._settings.model
        is_the_models = (
            is_current and self._is_finished and all(a["method"] in (model.method, IMPORTED) for a in traced)
        )
        author = Author("model", model.fingerprint if is_the_models else "")
        own = {a["frame"]: _prediction(a, author) for a in traced if a["method"] != IMPORTED and _spacing(a)}
        labelled = {
            attempt["frame"]: _prediction(attempt, None)
            for attempt, before in zip(in_force, traced, strict=True)
            if attempt["method"] == IMPORTED and (attempt.get("tracing") or attempt["reason"] != before["reason"])
        }
        is_complete = is_the_models and stamp != _STAMP_OF_FORMAT_1 and len(own) > 0
        key = entry.cache_key(entry.calibration.spacing, self._settings) if is_complete and entry.calibration else ""
        has_lines = any(prediction.tracing for prediction in own.values())
        entry = replace(entry, prediction=self._add_tracings(entry, own, key if has_lines else ""))
        return _Seen(entry, in_force, self._add_tracings(entry, labelled))

    def _add_tracings(self, entry: Entry, predictions: Predictions, key: str = "") -> str:
        packed = pack(predictions)
        key = key or content_key(entry.key, packed)
        self._record.add_tracings(key, entry.key, packed)
        return key

    def _list(self, seen: _Seen, earlier: Sequence[_Seen]) -> _Seen:
        entry = seen.entry
        if not entry.pixels and entry.path and (file := entry.file(self._folder)).is_file():
            entry = replace(entry, file_hash=digest_of(file) or "")
        if entry.calibration and entry.calibration.source == REVIEWER:
            before = (
                each.entry
                for each in reversed(earlier)
                if (each.entry.id, each.entry.pixels) == (entry.id, entry.pixels)
            )
            own = next((e.calibration for e in before if e.calibration and e.calibration.source != REVIEWER), None)
            entry = replace(entry, calibration=own, why_untraced="" if own else _NO_OWN_SCALE)
        self._record.put(entry, self._listed)
        self._listed += 1
        if seen.label:
            labels = self._record.tracings(seen.label).values()
            source = next((each.tracing.author.name for each in labels if each.tracing), IMPORTED)
            label = Decision("label", source, label=seen.label, id=digest(seen.label))
            self._record.add_decision(bound_to(label, entry, ()))
        return replace(seen, entry=entry)

    def _add_scales(self, recording: _Recording, latest_first: Sequence[_Seen]) -> None:
        """They were for a whole file, and named it by its hash."""
        set_by_hand = [
            (s.entry, _spacing(s.attempts[0]) or _first_spacing(s))
            for s in latest_first
            if s.attempts[0].get("calibration") == REVIEWER
        ]
        scan_of: dict[str, str] = {}
        latest: dict[str, str] = {}
        for number, file_hash, mm_per_px, person in recording.scales:
            entry, spacing = next(((e, s) for e, s in set_by_hand if s and s.y_mm == mm_per_px), (None, None))
            scan = scan_of.setdefault(file_hash, entry.pixels if entry else file_hash)
            spacing = spacing or (Spacing(mm_per_px, mm_per_px) if mm_per_px else None)
            replaces = (latest[scan],) if scan in latest else ()
            latest[scan] = digest(number, recording.id, file_hash, mm_per_px, person)
            self._record.add_decision(
                Decision("scale", person, spacing=spacing, scan=scan, replaces=replaces, id=latest[scan])
            )
            if entry:
                self._record.add_alias(file_hash, entry.pixels)
            else:
                self._record.put(Entry(recording.id, file_hash=scan), None)

    def _add_reviews(self) -> None:
        """Each was the state of one frame, or the decision on a loop. A corrected still counted as accepted."""
        listed = set(self._record.ids())
        latest: dict[tuple[Any, ...], dict[str, Decision]] = defaultdict(dict)
        for review, seen in sorted(self._reviews, key=lambda pair: pair[0]["number"]):
            entry = seen.entry
            by_id = latest[entry.key, entry.pane, blind_round_of(review["reader"], review["blind_round"])]
            before = by_id.get(entry.id) or Decision("review", "")
            corrections = dict(self._record.tracings(before.corrections))
            verdict, note = before.verdict, before.note
            if review["frame"] != _WHOLE_LOOP:
                corrections.pop(review["frame"], None)
            if review["tracing"]:
                corrections[review["frame"]] = Prediction("", review["tracing"])
            if review["frame"] == _WHOLE_LOOP or entry.frames == 1:
                verdict, note = review["decision"] or (ACCEPTED if review["tracing"] else ""), review["note"]
            if verdict in ("", EDITED):
                verdict = EDITED if corrections else ""
            # For a change to one of its frames, what the loop's decision judged stays.
            judged = before if before.verdict and review["frame"] != _WHOLE_LOOP and entry.frames > 1 else None
            decision = Decision(
                "review",
                review["reader"],
                verdict,
                note,
                corrections=self._add_tracings(entry, corrections),
                prediction=judged.prediction if judged else entry.prediction,
                label=judged.label if judged else seen.label,
                spacing=_first_spacing(seen),
                blind_round=review["blind_round"],
                replaces=tuple(each.id for name, each in by_id.items() if name == entry.id or name not in listed),
                made_at=review["made_at"],
                id=digest({name: value for name, value in review.items() if name != "tracing"}),
            )
            by_id[entry.id] = decision
            self._record.add_decision(
                bound_to(decision, entry, self._record.twins(entry) if entry.id in listed else ())
            )


def _by_pane(attempts: list[Stored]) -> list[list[Stored]]:
    return [list(frames) for _, frames in groupby(attempts, lambda attempt: attempt["id"])]


def _spacing(attempt: Stored) -> Spacing | None:
    return Spacing(**attempt["spacing"]) if attempt.get("spacing") else None


def _first_spacing(seen: _Seen) -> Spacing | None:
    return next(filter(None, map(_spacing, seen.attempts)), None)


def _entry(recording: _Recording, attempts: list[Stored]) -> Entry:
    first = attempts[0]
    read = next((attempt for attempt in attempts if attempt.get("spacing")), first)
    shown, spacing = recording.shown or {}, _spacing(read)
    columns, ruler = shown.get("columns", {}), first.get("ruler")
    times_s = tuple(attempt.get("time_s") for attempt in attempts)
    entry = Entry(
        first["id"],
        path=shown.get("path", "").replace("\\", "/").encode(errors="surrogateescape"),
        pane=int(first["id"].rpartition("#")[2]) if first["id"] != recording.id else 0,
        shape=tuple(read["shape"]) if read.get("shape") else None,
        area=Region(**read["area"]) if read.get("area") else None,
        mirrored_rows=tuple(read["mirrored_rows"]) if read.get("mirrored_rows") else None,
        times_s=None if None in times_s else times_s,  # type: ignore[arg-type]
        r_waves=tuple(index for index, attempt in enumerate(attempts) if attempt.get("r_wave")),
        ruler=Ruler(ruler["column"], tuple(ruler["rows"]), ruler["period_px"]) if ruler else None,
        calibration=Calibration(spacing, read["calibration"]) if spacing else None,
        region=Region(*shown["region"]) if shown.get("region") else None,
        region_source=read["region"],
        participant=participant_of(columns),
        columns=columns,
        why_untraced=_as_text(first["reason"]) if not spacing or first["method"] == IMPORTED else "",
    )
    return entry.with_frames([attempt["pixels_hash"] for attempt in attempts])


def _prediction(attempt: Stored, author: Author | None) -> Prediction:
    """Without an `author`, it was imported."""
    tracing = attempt.get("tracing")
    return Prediction(
        attempt["method"],
        tracing and replace(tracing, author=author or Author("file", tracing.reader or IMPORTED)),
        reason=_as_text(attempt["reason"]),
        fold=attempt["fold"],
        trained_on=attempt["trained_on"],
        awaits_a_fold=_MISSING_FOLD in attempt["reason"],
        region=attempt["region"],
        seconds=attempt.get("seconds"),
    )


def _as_text(reason: str) -> str:
    return reason.encode(errors="backslashreplace").decode()


def _what_was_reviewed(review: Stored, latest_first: Sequence[_Seen]) -> _Seen:
    index = max(review["frame"] - 1, 0)
    same_name = [seen for seen in latest_first if seen.entry.id == review["id"]] or latest_first
    same_pixels = [seen for seen in same_name if seen.entry.frame_hashes[index : index + 1] == (review["pixels_hash"],)]
    return next((seen for seen in same_pixels if seen.basis() == review["basis"]), (same_pixels or same_name)[0])


def _recordings_of_format_2(old: sqlite3.Connection) -> Iterator[_Recording]:
    """Those in the tables, in their order, and then the others."""
    ids = [name for (name,) in old.execute("SELECT recording FROM shown ORDER BY position")]
    ids += [name for (name,) in old.execute("SELECT DISTINCT recording FROM tracings ORDER BY recording")]
    for name in dict.fromkeys(ids):

        def rows(columns: str, table: str, name: str = name) -> list[Any]:
            return old.execute(f"SELECT {columns} FROM {table} WHERE recording = ? ORDER BY rowid", [name]).fetchall()

        attempts = defaultdict(list)
        for stamp, about, points in rows("stamp, about, points", "tracings"):
            attempts[stamp].append(_unpacked(about, points))
        shown = [json.loads(entry) for (entry,) in rows("entry", "shown")]
        reviews = [_unpacked(*packed) | {"number": n} for n, *packed in rows("number, about, points", "reviews")]
        scales = rows("rowid, file_hash, mm_per_px, reader", "scales")
        yield _Recording(name, shown[0] if shown else None, dict(attempts), reviews, scales)


def _unpacked(text: str, points: bytes) -> Stored:
    """An attempt or a review."""
    about = json.loads(text)
    if lines := about.get("tracing"):
        lines |= {"flags": lines.pop("doubts"), "author": {"kind": "person", "name": about.get("reader", "")}}
        about["tracing"] = unpack_tracing(lines, points)
    return about


def _recordings_of_format_1(folder: Path) -> Iterator[_Recording]:
    timings = read_table(folder / "timings.csv", "id") if (folder / "timings.csv").exists() else []
    seconds = {(row["id"], row["frame"]): row["seconds"] for row in timings}
    table = read_table(folder / MEASUREMENTS, "id")
    names = list(table[0]) if table else []
    of_the_manifest = names[names.index("pixels_hash") + 1 :] if "pixels_hash" in names else []
    columns = {row["id"]: {name: row[name] for name in of_the_manifest} for row in table}
    for rows in _rows_by_file(folder, [row | {"seconds": seconds.get((row["id"], row["frame"]))} for row in table]):
        name = rows[0]["id"]
        shown = {"stamp": _STAMP_OF_FORMAT_1, "traced_stamp": _STAMP_OF_FORMAT_1, "columns": columns.get(name, {})}
        yield _Recording(name, shown, {_STAMP_OF_FORMAT_1: [_attempt_of_a_row(folder, row) for row in rows]})


def _rows_by_file(folder: Path, table: list[Stored]) -> list[list[Stored]]:
    """The journal has them as they were written, whatever became of the table. A fold's test results have none."""
    files = {name: list(frames) for name, frames in groupby(table, lambda row: row["id"])}
    if (folder / _JOURNAL).exists():
        with (folder / _JOURNAL).open("rb") as journal, suppress(ValueError):  # a kill cuts the last line short
            for line in journal:
                _, frames = json.loads(line)
                files[frames[0]["id"]] = frames
    return list(files.values())


def _attempt_of_a_row(folder: Path, row: Stored) -> Stored:
    """Contour files that a person changed count as imported."""
    scale = {f"{axis}_mm": float(row[f"mm_per_px_{axis}"]) for axis in "xy" if row.get(f"mm_per_px_{axis}")}
    attempt = {name: row[name] for name in ("id", "method", "reason", "calibration", "fold", "region", "pixels_hash")}
    attempt |= {"frame": int(row["frame"]), "spacing": scale, "trained_on": row["trained_on"] == "yes"}
    attempt["seconds"] = float(row["seconds"]) if row.get("seconds") else None
    if row["status"] == "refused" or not scale:
        return attempt
    try:
        if not (wall := read_wall(folder / "contours", file_stem(row["id"], attempt["frame"], int(row["frames"])))):
            return attempt | {"reason": "its contour files are missing; predict again"}
        measured = measure_wall(wall, Spacing(**scale))
    except CimtError as error:
        return attempt | {"reason": str(error)}
    is_as_written = (
        abs(measured.cimt_mean_mm - float(row["cimt_mean_mm"])) <= _SAME_MEAN_MM
        and abs(measured.length_mm - float(row["length_mm"])) <= _SAME_LENGTH_MM
    )
    if not is_as_written:
        return attempt | {"method": IMPORTED, "tracing": Tracing(measured.wall), "reason": ""}
    wall = Wall(measured.wall.li, measured.wall.ma, _confidence(row, measured.wall.li.x * scale["x_mm"]))
    flags = (LOW_CONFIDENCE,) if LOW_CONFIDENCE in row["reason"] else ()
    return attempt | {"tracing": Tracing(wall, flags=flags, reader=row["method"]), "reason": ""}


def _confidence(row: Stored, x_mm: np.ndarray) -> np.ndarray | None:
    """Only its mean was stored, and where it was highest."""
    if not row.get("confidence"):
        return None
    left_mm, right_mm = (float(row.get(f"segment_{end}_mm") or 0) for end in ("left", "right"))
    in_segment = (x_mm > left_mm - _SAME_LENGTH_MM) & (x_mm < right_mm + _SAME_LENGTH_MM)
    return float(row["confidence"]) + _SEGMENT_BONUS * in_segment


def _adopt_files(folder: Path, record: Record, backup: str) -> None:
    """Tell the record which files are ours. The tables, and any file of unknown history, go to `backup` if replaced."""
    files, ledger = OutputFolder(folder, record.database), _old_ledger(folder)
    tables = {*TABLES, _JOURNAL, *(path.name for path in folder.glob("review-[0-9]*.html"))}
    for name, (owner, written, own_backup) in ledger.items():
        files.adopt(owner, [written], own_backup or (backup if name in tables else None))
    for name in () if ledger else tables:
        if found := digest_of(folder / name):
            files.adopt(TABLES_OWNER, [Written(name, name, found)], backup)
    settings = record.read(Settings)
    for entry in record.entries():
        result = ScanResult(entry, record.decisions(entry), record.tracings, settings)
        for file in frame_files(result, settings, lambda _: np.zeros(0)):
            _, known, own_backup = ledger.get(file.name, ("", None, backup))
            is_a_picture = file.name.endswith(".png")
            if known:  # under its pane's id, and a picture from format 1 with what it shows
                made_from = known.made_from or file.made_from * is_a_picture
                files.adopt(entry.id, [known._replace(made_from=made_from)], own_backup)
            elif not ledger and _is_surely_ours(file.name, result, backup) and (found := digest_of(folder / file.name)):
                files.adopt(entry.id, [Written(file.name, file.bundle, found, file.made_from)], backup)


def _is_surely_ours(name: str, result: ScanResult, backup: str) -> bool:
    """Without a ledger, a contour file may hold a person's edits. Those of format 1 were checked against their rows."""
    return not name.endswith(".txt") or (backup == BACKUPS[0] and not result.lines.labelled)


def _old_ledger(folder: Path) -> dict[str, tuple[str, Written, str | None]]:
    """By name, each file's owner and backup. It was hidden, so a copy may lack it."""
    if not (folder / HIDDEN_LEDGER).is_file():
        return {}
    with closing(open_database(folder / HIDDEN_LEDGER, None)) as ledger:
        rows = ledger.execute("SELECT owner, backup, name, bundle, digest, made_from FROM files").fetchall()
    return {file[0]: (owner, Written(*file), backup) for owner, backup, *file in rows}
