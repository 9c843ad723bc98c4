"""A results folder under review: what each reader sees of it, and storing what they do."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
import xxhash

from cimtnet.core.errors import CimtError, InputError
from cimtnet.core.scan import Scan
from cimtnet.core.tracing import Tracing
from cimtnet.core.validity import valid_wall
from cimtnet.editor import corrections, requests
from cimtnet.editor.following import Follower
from cimtnet.editor.remeasuring import Remeasurer, is_alike, scale_between
from cimtnet.editor.scan_files import ScanFiles
from cimtnet.editor.views import View, frame_view, list_item, scan_view
from cimtnet.imaging.ruler import find_ruler
from cimtnet.io.images import open_image
from cimtnet.results.attempt import Attempt
from cimtnet.results.deriving import derive
from cimtnet.results.folder import ResultsFolder
from cimtnet.results.packing import pack_review, unpack, unpack_review
from cimtnet.results.rebuilding import protocol_of, result_of
from cimtnet.results.record import Entry
from cimtnet.results.reviews import ACCEPTED, WHOLE_LOOP, Review, basis_of, in_force, latest_reviews
from cimtnet.results.scans import ScanResult


class OutdatedViewError(CimtError):
    """The scan was changed in another tab since the reader saw it."""


@dataclass(frozen=True)
class _Seen:
    """One pane as a reader sees it: in a blind round, without the method's tracings and without other reviews."""

    entry: Entry
    attempts: list[Attempt]
    reviews: list[Review]

    @property
    def version(self) -> int:
        return self.reviews[-1].number if self.reviews else 0

    def judged(self, frame: int) -> list[Attempt]:
        return self.attempts if frame == WHOLE_LOOP else [self.attempts[frame - 1]]

    def current(self, frame: int) -> Review | None:
        return in_force(latest_reviews(self.reviews).get((self.attempts[0].id, frame)), self.judged(frame))


class Desk:
    """For one thread at a time."""

    def __init__(self, results: ResultsFolder, moved: Mapping[str, str]) -> None:
        self._record, self._protocol = results.record, protocol_of(results.folder)
        self._scans, self._remeasurer = ScanFiles(results.folder, moved), Remeasurer(results)
        self._recording_of: dict[str, str] = {}
        self._attempts = lru_cache(maxsize=4)(self._read_attempts)
        self._items: dict[str, View] = {}
        for entry, derived in self._record.shown():
            self._list(entry, derived.scans)
        self.follower = Follower(results, ScanFiles(results.folder, moved))
        self.follower.notice(self._record.reviewed_ids())  # a killed editor may have left their files behind

    def items(self, who: requests.Reader) -> list[View]:
        """The worst first. A blind round shuffles them, and shows only what that reader has done."""
        if not who.blind_round:
            return sorted(self._items.values(), key=lambda item: item["urgency"])
        reviews = (review for name in self._record.reviewed_ids() for review in self._record.reviews(name))
        done = {review.id: review.label for review in reviews if _is_own(review, who)}
        order = sorted(self._items, key=lambda name: xxhash.xxh32_digest(f"{name} {who}".encode()))
        return [
            {"id": name, "status": "blind", "review": done.get(name), "frames": self._items[name]["frames"]}
            for name in order
        ]

    def view(self, place: requests.Place, seen: _Seen | None = None) -> View:
        seen = seen or self._seen(place)
        scan = self._result(seen)
        frame = scan.frames[self._frame(place, seen) - 1] if place.frame else scan.shown
        view = scan_view(scan, frame) | {"version": seen.version, "trouble": self.follower.trouble}
        latest = latest_reviews(seen.reviews)
        view["states"] = {key[1]: review.number for key, review in latest.items()}
        if place.blind_round:
            view |= {"status": "blind", "flags": [], "reason": ""}
        return view

    def frames(self, place: requests.Place) -> list[View]:
        return [frame_view(frame) for frame in self._result(self._seen(place)).frames]

    def pixels(self, name: str, frame: int) -> np.ndarray:
        entry = self._entry(name)
        attempts = self._attempts(name, entry.stamp)
        if not 1 <= frame <= len(attempts):
            raise InputError(f"{name} has no frame {frame}")
        return self._scans.pixels(entry, attempts[frame - 1])

    def change(self, change: requests.Change) -> View:
        seen = self._seen(change)
        if change.version != seen.version:
            raise OutdatedViewError("this scan was changed in another tab, so your last step was not applied")
        review = self._review(change, seen)
        if change.preview:
            return self.view(change, replace(seen, reviews=[*seen.reviews, replace(review, number=seen.version)]))
        stored = replace(
            review, blind_round=change.blind_round, made_at=datetime.now(UTC).isoformat(timespec="seconds")
        )
        try:
            self._record.add_review(seen.entry.id, stored)
            derived = result_of(self._record, seen.entry, self._protocol).derived()
            self._record.show(seen.entry, derived)
            self._record.commit()
        finally:
            self._record.roll_back()
        self._list(seen.entry, derived.scans)
        self.follower.notice([seen.entry.id])
        return self.view(change)

    def rescale(self, request: requests.Rescale) -> int:
        """Returns how many files it measured again."""
        entry, mm_per_px = self._entry(request.id), None
        if request.ticks:
            mm_per_px = scale_between(
                request.ticks, request.apart_mm, open_image(self._scans.path(entry)).header.aspect
            )
        entries = [entry, *(self._alike(request.id) if request.all_like_it else [])]
        with self.follower.writing:
            for each in entries:
                try:
                    self._remeasurer.rescale(each, self._scans.path(each), mm_per_px, request.reader)
                finally:
                    self._record.roll_back()
                self._list(each, self._record.derived(each.id).scans)
        self.follower.notice(each.id for each in entries)
        return len(entries)

    def _alike(self, name: str) -> list[Entry]:
        """The other files that look like it and have the same scale from the same source, or like it have none."""

        def scale_of(recording: str) -> list[object]:
            return [self._record.derived(recording).frames[0].get(key) for key in ("calibration", "mm_per_px_y")]

        own, pixels = self._recording_of[name], self.pixels(name, 1)
        scale, ruler, alike = scale_of(own), find_ruler(pixels), []
        for recording, other in {recording: other for other, recording in self._recording_of.items()}.items():
            with suppress(CimtError):
                if recording != own and scale_of(recording) == scale and is_alike(pixels, ruler, self.pixels(other, 1)):
                    alike.append(self._entry(other))
        return alike

    def _review(self, change: requests.Change, seen: _Seen) -> Review:
        action, frame = change.action, self._frame(change, seen)
        on_whole_loop = isinstance(action, requests.Decide) or (isinstance(action, requests.Restore) and action.whole)
        frame = WHOLE_LOOP if on_whole_loop and len(seen.attempts) > 1 else frame
        judged, current = seen.judged(frame), seen.current(frame)
        review = Review(change.id, frame, change.reader, judged[0].pixels_hash, basis_of(judged))
        if isinstance(action, requests.Restore):
            earlier = next((r for r in seen.reviews if (r.number, r.frame) == (action.number, frame)), None)
            return replace(earlier, number=0) if earlier else review
        if isinstance(action, requests.Decide):
            own = current.tracing if current else None
            has_lines = own or any(made.tracing for made in judged) or any(r.tracing for r in seen.reviews)
            if action.kind == ACCEPTED and not has_lines:
                raise InputError("there is nothing to accept; trace the wall, or reject the scan")
            return replace(review, tracing=own, decision=action.kind, note=action.note)
        shown = current.tracing if current and current.tracing else judged[0].tracing
        tracing = self._corrected(change, seen, judged[0], shown)
        return unpack_review(0, pack_review(replace(review, tracing=tracing)))  # as it will be read back

    def _corrected(self, change: requests.Change, seen: _Seen, made: Attempt, tracing: Tracing | None) -> Tracing:
        if not made.spacing:
            raise InputError("this scan has no scale yet; set it first")
        action, scan = change.action, Scan(self._scans.pixels(seen.entry, made), made.spacing, made.area)
        if isinstance(action, requests.PickVessel):
            if change.blind_round:
                raise InputError("a blind reading is traced by hand")
            return self._remeasurer.trace_vessel(scan, action.at)
        if isinstance(action, requests.Draw):
            drawn = corrections.from_clicks(scan, action.first, action.second, action.snap, change.reader)
            return replace(drawn, bulb=tracing.bulb) if tracing else drawn
        if not tracing:
            raise InputError("there is no tracing to change; trace the wall first")
        if isinstance(action, requests.MoveSegment):
            return replace(tracing, segment_left_px=action.x)
        if isinstance(action, requests.Drag):
            tracing = corrections.drag(tracing, scan, action.line, action.to, action.reach_mm, action.snap)
        elif isinstance(action, requests.MoveEnd):
            tracing = corrections.move_end(tracing, scan, action.kind, action.x)
        # The model's doubts were about its own lines.
        wall = valid_wall(tracing.wall, scan.spacing, scan.pixels.shape)
        return replace(tracing, wall=wall, doubts=(), uncertainty_mm=None)

    def _seen(self, place: requests.Place) -> _Seen:
        entry = self._entry(place.id)
        attempts = self._attempts(place.id, entry.stamp)
        reviews = [review for review in self._record.reviews(entry.id) if review.id == place.id]
        if not place.blind_round:
            return _Seen(entry, attempts, [review for review in reviews if not review.blind_round])
        hidden = [replace(made, tracing=None, reason="" if made.spacing else made.reason) for made in attempts]
        return _Seen(entry, hidden, [replace(review, blind_round=0) for review in reviews if _is_own(review, place)])

    def _read_attempts(self, name: str, stamp: str) -> list[Attempt]:
        return [made for made in map(unpack, self._record.tracings(self._recording_of[name], stamp)) if made.id == name]

    def _result(self, seen: _Seen) -> ScanResult:
        return derive(seen.attempts, self._protocol, seen.reviews, seen.entry.columns).scans[0]

    def _frame(self, place: requests.Place, seen: _Seen) -> int:
        if not 1 <= (frame := place.frame or 1) <= len(seen.attempts):
            raise InputError(f"{place.id} has no frame {frame}")
        return frame

    def _entry(self, name: str) -> Entry:
        if not (entry := self._record.entry(self._recording_of.get(name, ""))):
            raise InputError(f"this folder has no scan {name!r}")
        return entry

    def _list(self, entry: Entry, scans: Sequence[dict]) -> None:
        if len(scans) > 1:  # with a scale, a split screen has become its panes
            self._items.pop(entry.id, None)
            self._recording_of.pop(entry.id, None)
        for scan in scans:
            self._recording_of[scan["id"]], self._items[scan["id"]] = entry.id, list_item(scan)


def _is_own(review: Review, who: requests.Reader) -> bool:
    return (review.reader.casefold(), review.blind_round) == (who.reader.casefold(), who.blind_round)
