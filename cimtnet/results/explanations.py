"""Each flag in plain words, with the value that raised it."""

from cimtnet.core import flags
from cimtnet.core.measurement import CAROTID_LUMEN_MM, COARSE_MM_PER_PX
from cimtnet.results.record import Row

_LOW_MM, _HIGH_MM = CAROTID_LUMEN_MM
_EXPLANATIONS = {
    flags.PLAQUE: "The wall is up to {plaque_max_mm} mm thick: over 1.5 mm, or well above the wall around it.",
    flags.NO_SEGMENT: "{length_mm} mm of wall are traced, and no 10 mm of that meet the protocol.",
    flags.COARSE: f"A pixel is over {COARSE_MM_PER_PX} mm deep, so the wall spans only a few.",
    flags.TOO_THIN: "At {whole_mm} mm, both lines probably lie on one echo.",
    flags.DOUBTFUL_SCALE: f"The lumen is not the {_LOW_MM} to {_HIGH_MM} mm of a carotid, so check the scale.",
    flags.UNCERTAIN: "The model expects to be off by about {uncertainty_mm} mm, as the lines are not clear.",
    flags.LOW_CONFIDENCE: "The model is not sure of its lines.",
    flags.MAY_HAVE_PLAQUE: "Beyond the end of the tracing, the wall seems to thicken. Draw the lines out if so.",
    flags.MAY_BE_UPSIDE_DOWN: "The picture looks somewhat as if the probe were at the bottom.",
    flags.MAY_BE_ANOTHER_WALL: "The shipped model sees the far wall elsewhere.",
    flags.NO_BEATS: "The diameter shows no pulse, so this is the median of the frames and not end-diastole.",
    flags.MANY_DROPPED: "{refused} of the {frames} frames were dropped, as the probe slipped or the wall faded.",
    flags.FRAMES_DISAGREE: "The frames run from {cimt_min_mm} to {cimt_max_mm} mm.",
}


class _Rounded(dict[str, object]):
    def __getitem__(self, name: str) -> object:
        value = self.get(name, "?")
        return f"{value:.{1 if value > 5 else 2}f}" if isinstance(value, float) else value


def explain_flags(scan: Row) -> list[tuple[str, str]]:
    """For a row of `ScanResult`. A flag of another package's method has no explanation."""
    explained = [(flag, _EXPLANATIONS.get(flag, "").format_map(_Rounded(scan))) for flag in scan["flags"]]
    lumen = f" It is {scan['lumen_mm']:.1f} mm." if "lumen_mm" in scan else ""
    return [(flag, text + lumen * (flag == flags.DOUBTFUL_SCALE)) for flag, text in explained]


def urgency(scan: Row) -> tuple[int, float]:
    """Sorts the worst first. A flagged scan carries a number that someone will use, so it precedes a refused one."""
    rank = 3 if scan.get("review") else ("flagged", "refused", "ok").index(scan["status"])
    return rank, -len(scan["flags"]) - scan.get("uncertainty_mm", 0)
