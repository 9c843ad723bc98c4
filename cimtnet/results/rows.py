"""A scan's rows in the tables. They can all be derived again from the record."""

from dataclasses import dataclass, field, fields

from cimtnet.core.plaque import NOT_ASSESSABLE, Plaque

OK, FLAGGED, REFUSED = "ok", "flagged", "refused"
_DIGITS = 4


@dataclass(kw_only=True)
class FrameRow:
    """The columns of `measurements.csv` in their order, and `seconds` for `timings.csv`."""

    id: str
    frame: int
    frames: int
    status: str
    reason: str
    method: str
    fold: str
    trained_on: str
    region: str
    cimt_mean_mm: float | None = None
    cimt_max_mm: float | None = None
    length_mm: float | None = None
    confidence: float | None = None
    segment_mean_mm: float | None = None
    segment_max_mm: float | None = None
    segment_left_mm: float | None = None
    segment_right_mm: float | None = None
    mm_per_px_x: float | None
    mm_per_px_y: float | None
    calibration: str
    pixels_hash: str
    cimt_sd_mm: float | None = None
    uncertainty_mm: float | None = None
    lumen_mm: float | None = None
    bulb_distance_mm: float | None = None
    plaque_max_mm: float | None = None
    reader: str = ""
    protocol: str = ""
    review: str
    reviewer: str
    recheck: str
    plaque: str = NOT_ASSESSABLE
    seconds: float | None


@dataclass(kw_only=True)
class LoopNumbers:
    distension_mm: float | None = None
    heart_rate_bpm: float | None = None
    beats: int | None = None
    cimt_beat_sd_mm: float | None = None
    distension_beat_sd_mm: float | None = None
    distensibility_per_kpa: float | None = None
    beta: float | None = None
    end_diastolic_frames: str = ""
    frames: int
    ok: int
    flagged: int
    refused: int
    cimt_median_mm: float | None = None
    cimt_min_mm: float | None = None
    cimt_max_mm: float | None = None
    cimt_sd_mm: float | None = None


@dataclass(frozen=True)
class Sketch:
    """What `review.html` draws. Places are from the image's top left corner, and `curve_mm` is a loop's lumen."""

    profile_mm: list[float]
    box_mm: list[float]
    overlay_mm: list[float]  # its left and right end, as a plaque may lie beyond the wall's box
    screen_mm: list[int] | None
    segment_mm: list[float] | None
    curve_mm: list[float | None]


@dataclass(kw_only=True)
class ScanRow:
    """A still image or a loop as a whole. `frame` stands for it, and it is `trusted` if its numbers may count."""

    id: str
    status: str
    reason: str
    flags: list[str]
    frame: int
    frames: int
    trusted: bool
    review: str
    reviewer: str
    recheck: str
    has_a_label: bool
    calibration: str
    reader: str = ""
    protocol: str = ""
    cimt_mm: float | None = None
    segment_max_mm: float | None = None
    lumen_mm: float | None = None
    uncertainty_mm: float | None = None
    plaque: str = NOT_ASSESSABLE
    is_rejected_for_plaque: bool = False
    plaque_max_mm: float | None = None
    plaques: list[Plaque] = field(default_factory=list)
    whole_mm: float | None = None
    length_mm: float | None = None
    loop: LoopNumbers | None = None
    sketch: Sketch | None = None


FRAME_COLUMNS = tuple(field.name for field in fields(FrameRow) if field.name != "seconds")
LOOP_COLUMNS = (
    *("id", "status", "reason", "cimt_mm", "lumen_mm"),
    *(field.name for field in fields(LoopNumbers)),
    *("reader", "protocol", "review", "reviewer", "recheck", "plaque", "plaque_max_mm"),
)
PLAQUE_COLUMNS = ("id", "counts", *(field.name for field in fields(Plaque)))


def rounded(value: float | None, digits: int = _DIGITS) -> float | None:
    return None if value is None else round(float(value), digits)
