"""A scan as a results folder lists it. It is known by its pixels, and all else about it may change."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import xxhash

from cimtnet.calibration.ruler import Ruler
from cimtnet.calibration.sources import Calibration
from cimtnet.core.participant import Participant, label_digest
from cimtnet.core.scan import Region, Spacing
from cimtnet.results.settings import Settings


@dataclass(frozen=True, slots=True)
class Entry:
    """One pane of a still image or of a loop."""

    id: str
    # From the results folder, so that a study can move as a whole. A file's name need not be valid text.
    path: bytes = b""

    # What it is. A frame that cannot be read has an empty hash, and `pixels` is empty if none can.
    pixels: str = ""
    file_hash: str = ""
    frame_hashes: tuple[str, ...] = ("",)
    pane: int = 0  # from 1 on a split screen

    # What its file shows. `r_waves` are the indices of the frames nearest to the ECG's.
    shape: tuple[int, int] | None = None
    area: Region | None = None
    mirrored_rows: tuple[int, int] | None = None
    has_colour: bool = False
    times_s: tuple[float, ...] | None = None
    r_waves: tuple[int, ...] = ()
    ruler: Ruler | None = None

    # What the input says of it. `columns` are its manifest's, and a `fault` refuses it whatever a reviewer does.
    calibration: Calibration | None = None
    region: Region | None = None
    region_source: str = "none"
    participant: Participant = Participant()  # noqa: RUF009 (frozen)
    pane_is_named: bool = False
    columns: dict[str, str] = field(default_factory=dict)
    fault: str = ""

    # The key of the model's tracings in the record, or why there are none.
    prediction: str = ""
    why_untraced: str = ""

    # What only the whole study shows; see `cross_checks`.
    shared_with: str = ""
    rejected_for: tuple[str, ...] = ()
    has_doubtful_scale: bool = False
    work_on_an_earlier_image: str = ""
    differs_between_copies: str = ""

    @property
    def key(self) -> str:
        """What the record files its tracings and decisions under."""
        return self.pixels or self.file_hash or label_digest(self.id)

    @property
    def file_id(self) -> str:
        """The id of its row in the input."""
        return self.id if self.pane_is_named else self.id.removesuffix(f"#{self.pane}")

    @property
    def frames(self) -> int:
        return len(self.frame_hashes)

    @property
    def place(self) -> Region | None:
        """Where on a split screen it lies."""
        return self.area if self.pane else None

    @property
    def listing(self) -> tuple[str, str, str]:
        """Digests that tell two rows of one scan apart, ever more finely: by patient, by artery and visit, by id."""
        who = self.participant
        return label_digest(who.patient), label_digest(f"{who.side}\n{who.visit}"), label_digest(self.id)

    def with_frames(self, hashes: Sequence[str]) -> "Entry":
        pixels = hashes[0] if len(hashes) == 1 or not any(hashes) else digest(*hashes)
        return replace(self, pixels=pixels, frame_hashes=tuple(hashes))

    def cache_key(self, spacing: Spacing, settings: Settings) -> str:
        """Of all that the model's tracings at that scale depend on. The patient decides which folds of a run do."""
        picture = self.pixels, self.area, self.has_colour, float(spacing.x_mm), float(spacing.y_mm)
        search = self.region, self.region_source, self.participant.patient
        return digest(*picture, *search, settings.model.fingerprint, settings.check_view)

    def file(self, folder: Path) -> Path:
        return Path(os.path.normpath(folder.resolve() / os.fsdecode(self.path)))


def digest(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(parts).encode())


def path_from(folder: Path, file: str | Path) -> bytes:
    """`folder` is resolved."""
    try:
        path = os.path.relpath(file, folder)
    except ValueError:  # on another drive
        path = str(Path(file).absolute())
    return os.fsencode(path.replace(os.sep, "/"))
