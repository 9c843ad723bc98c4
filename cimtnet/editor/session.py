"""A results folder under review: what each reader sees of it, and storing what they do."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from cimtnet.calibration.ruler import find_ruler
from cimtnet.core.errors import CimtError, InputError
from cimtnet.core.scan import Spacing
from cimtnet.editor import requests
from cimtnet.editor.following import Follower
from cimtnet.editor.remeasuring import Remeasurer, is_alike, scale_between
from cimtnet.editor.steps import Steps
from cimtnet.editor.views import View, frame_view, list_item, scan_view
from cimtnet.results.cross_checks import unapplied_work, with_other_patients
from cimtnet.results.decisions import Decision, blind_round_of, decide, standing
from cimtnet.results.entry import Entry, digest
from cimtnet.results.folder import ResultsFolder
from cimtnet.results.packing import Packed, Predictions, unpack
from cimtnet.results.record import Update
from cimtnet.results.result import ScanResult
from cimtnet.results.scan_files import ScanFiles
from cimtnet.results.tabulating import frame_rows, scan_row

_FRAMES_KEPT = 256


class OutdatedViewError(CimtError):
    """The scan was changed in another tab since the reader saw it."""


class ReviewSession:
    """For one thread at a time."""

    def __init__(self, results: ResultsFolder) -> None:
        self._record, self._settings = results.record, results.settings
        self._scans, self._remeasurer = ScanFiles(results.folder, _FRAMES_KEPT), Remeasurer(results)
        self._tracings = lru_cache(maxsize=8)(self._record.tracings)
        self._items = {entry.id: list_item(row) for entry, row in self._record.scan_rows()}
        self.unapplied = [f"{work.id}: {work.why}" for work in unapplied_work(self._record)]
        self.follower = Follower(results)
        # A killed editor may have left their files behind.
        self.follower.notice(e.id for key in self._record.decided_scans() for e, on in self._record.history(key) if on)

    def items(self, who: requests.Reader) -> list[View]:
        """The worst first. A blind round shuffles them, and shows only what that reader has done."""
        if not (blind_round := blind_round_of(who.reader, who.blind_round)):
            return sorted(self._items.values(), key=lambda item: item["urgency"])
        items = []
        for entry in sorted(self._record.entries(), key=lambda entry: digest(entry.id, blind_round)):
            own = standing(self._record.decisions(entry), entry, "review", blind_round)
            items.append(
                {"id": entry.id, "status": "blind", "review": own[0].review if own else None, "frames": entry.frames}
            )
        return items

    def view(self, place: requests.Place) -> View:
        entry = self._entry(place.id)
        return self._view(place, entry, self._record.decisions(entry))

    def frames(self, place: requests.Place) -> list[View]:
        entry = self._entry(place.id)
        result = self._result(place, entry, self._record.decisions(entry))
        return [frame_view(result, index) for index in range(entry.frames)]

    def pixels(self, name: str, frame: int) -> np.ndarray:
        entry = self._entry(name)
        return self._scans.pixels(entry, _checked_frame(entry, frame))

    def change(self, change: requests.Change) -> View:
        entry = self._entry(change.id)
        decisions = self._record.decisions(entry)
        if change.version != _version(change, entry, decisions):
            raise OutdatedViewError("this scan was changed in another tab, so your last step was not applied")
        twins = [] if change.blind_round else self._record.twins(entry)
        result, frame = self._result(change, entry, decisions), _checked_frame(entry, change.frame or 1)
        new, drawn = Steps(result, decisions, twins, self._scans, self._remeasurer).take(change, frame)
        if change.preview:
            return self._view(change, entry, [*decisions, *new], drawn) | {"version": change.version}
        self._store(entry, new, drawn)
        return self.view(change)

    def rescale(self, request: requests.Rescale) -> int:
        """Returns how many scans it measured again."""
        entry, spacing = self._entry(request.id), None
        if not entry.pixels:
            raise InputError("this scan has not been read yet; run `cimtnet predict` into this folder again")
        if request.ticks:
            spacing = scale_between(request.ticks, request.apart_mm, self._scans.reader(entry).header.aspect)
        entries = [entry, *(self._alike(entry) if request.all_like_it else [])]
        for each in entries:
            self._set_scale(self._entry(each.id), spacing, request.reader)
        return len(entries)

    def _set_scale(self, entry: Entry, spacing: Spacing | None, reader: str) -> None:
        """It holds for every row that shows this scan."""
        decision = decide(entry, self._record.decisions(entry), "scale", reader, spacing=spacing)
        tracings: dict[str, list[Packed]] = {}
        rows = [
            self._remeasurer.at_scale(row, spacing, self._scans, tracings)
            for row in (entry, *self._record.twins(entry))
        ]
        self._store(rows[0], [decision], tracings, rows[1:])

    def _store(
        self,
        entry: Entry,
        decisions: Sequence[Decision],
        tracings: dict[str, list[Packed]],
        twins: Sequence[Entry] | None = None,
    ) -> None:
        record = self._record
        rows = [entry, *(record.twins(entry) if twins is None else twins)]
        try:
            for key, packed in tracings.items():
                record.add_tracings(key, entry.key, packed)
            for decision in decisions:
                record.add_decision(decision)
            all_decisions = record.decisions(entry)
            results = [
                ScanResult(row, all_decisions, self._tracings, self._settings)
                for row in with_other_patients(rows, all_decisions)
            ]
            updates = [Update(result.entry, scan_row(result), frame_rows(result), []) for result in results]
            for update in updates:
                record.store(update)
            record.commit()
        finally:
            record.roll_back()
        self._items |= {update.entry.id: list_item(update.row) for update in updates}
        self.follower.notice(row.id for row in rows)

    def _alike(self, entry: Entry) -> list[Entry]:
        """The other scans that look like it and have the same scale from the same source, or like it have none."""

        def scale_of(each: Entry) -> object:
            return ScanResult(each, self._record.decisions(each), lambda _: {}, self._settings).lines.calibration

        pixels = self._scans.pixels(entry, 1)
        scale, ruler, alike = scale_of(entry), find_ruler(pixels), []
        for other in self._record.entries():
            is_a_candidate = other.pixels and other.id != entry.id and other.pane == entry.pane
            with suppress(CimtError):
                if (
                    is_a_candidate
                    and scale_of(other) == scale
                    and is_alike(pixels, ruler, self._scans.pixels(other, 1))
                ):
                    alike.append(other)
        return alike

    def _view(
        self,
        place: requests.Place,
        entry: Entry,
        decisions: Sequence[Decision],
        drawn: dict[str, list[Packed]] | None = None,
    ) -> View:
        result = self._result(place, entry, decisions, drawn)
        view = scan_view(result, _checked_frame(entry, place.frame) - 1 if place.frame else result.shown)
        reviews = standing(decisions, entry, "review", blind_round_of(place.reader, place.blind_round))
        view |= {"version": _version(place, entry, decisions), "standing": [review.id for review in reviews]}
        view |= {"trouble": self.follower.trouble}
        if place.blind_round:
            return view | {"status": "blind", "flags": [], "reason": "", "recheck": ""}
        return view | {"twins": self._record.twin_ids(entry)}

    def _result(
        self,
        who: requests.Reader,
        entry: Entry,
        decisions: Sequence[Decision],
        drawn: dict[str, list[Packed]] | None = None,
    ) -> ScanResult:
        def tracings(key: str) -> Predictions:
            return unpack(drawn[key]) if drawn and key in drawn else self._tracings(key)

        return ScanResult(entry, decisions, tracings, self._settings, blind_round_of(who.reader, who.blind_round))

    def _entry(self, name: str) -> Entry:
        if not (entry := self._record.entry(name)):
            raise InputError(f"this folder has no scan {name!r}")
        return entry


def _version(who: requests.Reader, entry: Entry, decisions: Sequence[Decision]) -> int:
    """It grows with every change that this reader can see."""
    blind_round = blind_round_of(who.reader, who.blind_round)
    seen = (
        each
        for each in decisions
        if each.subject == "scale" or (each.subject == "review" and each.round == blind_round)
    )
    return sum(each.concerns(entry) for each in seen)


def _checked_frame(entry: Entry, frame: int) -> int:
    if not 1 <= frame <= entry.frames:
        raise InputError(f"{entry.id} has no frame {frame}")
    return frame
