"""Each flag in plain words, with the value that raised it."""

from cimtnet.core import flags
from cimtnet.core.limits import LIMITS
from cimtnet.core.measurement import is_a_carotids
from cimtnet.core.plaque import DOUBTFUL, PRESENT, Plaque
from cimtnet.results.rows import FLAGGED, OK, REFUSED, ScanRow

_EXPLANATIONS = {
    flags.PLAQUE: "{plaques_present}.",
    flags.NO_SEGMENT: "{length_mm} mm of wall are traced, and no 10 mm of that meet the protocol.",
    flags.COARSE: f"A pixel is over {LIMITS.scale.coarsest_mm_per_px} mm deep, so the wall spans only a few.",
    flags.TOO_THIN: "At {whole_mm} mm, both lines probably lie on one echo.",
    flags.UNCERTAIN: "{expected_error}, as the lines are not clear.",
    flags.LOW_CONFIDENCE: "The model is not sure of its lines.",
    flags.MAY_HAVE_PLAQUE: "{plaques_in_doubt}.",
    flags.DRAWN_LINES: "The scanner's own lines or an ECG may hide the echoes. Export the frame without them.",
    flags.MAY_BE_UPSIDE_DOWN: "The picture looks somewhat as if the probe were at the bottom.",
    flags.MAY_BE_ANOTHER_WALL: "The shipped model sees the far wall elsewhere, or sees no two lines here.",
    flags.OFF_THE_WALL: "The imported lines do not follow a wall's echoes. They may be mirrored, or of another image.",
    flags.TWO_PARTICIPANTS: "It counts for neither until one of the two is rejected, or the manifest is mended.",
    flags.COPIES_DISAGREE: "It does not count until that is settled.",
    flags.NO_BEATS: "The diameter shows no pulse, so this is the median of the frames and not end-diastole.",
    flags.MANY_DROPPED: "{refused} of the {frames} frames were dropped, as the probe slipped or the wall faded.",
    flags.FRAMES_DISAGREE: "The frames run from {cimt_min_mm} to {cimt_max_mm} mm.",
}


def explain_flags(scan: ScanRow) -> list[tuple[str, str]]:
    """A flag of another package's method has no explanation."""
    values = {name: _as_text(value) for name, value in (vars(scan) | (vars(scan.loop) if scan.loop else {})).items()}
    values["expected_error"] = "The model has only sketched the wall"
    if scan.uncertainty_mm:
        values["expected_error"] = f"The model expects to be off by about {scan.uncertainty_mm:.2f} mm"
    values["plaques_present"] = _in_words(scan, PRESENT)
    values["plaques_in_doubt"] = _in_words(scan, DOUBTFUL) or "Beyond the end of the tracing, the wall seems to thicken"
    return [
        (
            flag,
            _doubt_of_the_scale(scan)
            if flag == flags.DOUBTFUL_SCALE
            else _EXPLANATIONS.get(flag, "").format_map(values),
        )
        for flag in scan.flags
    ]


def describe(plaque: Plaque) -> str:
    site = f" of the {plaque.site}" if plaque.site else ""
    return f"{plaque.height_mm:.1f} mm high and {plaque.length_mm:.0f} mm long, on the {plaque.wall} wall{site}"


def _in_words(scan: ScanRow, verdict: str) -> str:
    return "; ".join(describe(plaque) for plaque in scan.plaques if plaque.verdict == verdict)


def urgency(scan: ScanRow) -> tuple[int, float]:
    """Sorts the worst first. A flagged scan carries a number that someone will use, so it precedes a refused one."""
    rank = -1 if scan.recheck else 3 if scan.review else (FLAGGED, REFUSED, OK).index(scan.status)
    return rank, -len(scan.flags) - (scan.uncertainty_mm or 0)


def _doubt_of_the_scale(scan: ScanRow) -> str:
    if scan.lumen_mm is None or is_a_carotids(scan.lumen_mm):
        return "Taken together, the scans with this scale are not the size of carotids, so check the scale."
    low_mm, high_mm = LIMITS.scale.lumen_mm
    return f"The lumen is {scan.lumen_mm:.1f} mm, and a carotid's {low_mm} to {high_mm}, so check the scale."


def _as_text(value: object) -> object:
    return f"{value:.{1 if value > 5 else 2}f}" if isinstance(value, float) else value
