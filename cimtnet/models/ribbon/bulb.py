"""Where the common carotid ends."""

import numpy as np

from cimtnet.core.limits import LIMITS
from cimtnet.core.stretches import best_run
from cimtnet.core.tracing import Bulb
from cimtnet.models.ribbon.fine_lines import FarStrip
from cimtnet.models.ribbon.strips import OVERVIEW_COLUMN_MM
from cimtnet.models.ribbon.vessel_map import VesselMap

_SHORTEST_MM = 3


def find_bulb(vessel: VesselMap, strip: FarStrip) -> Bulb | None:
    """Past a bulb, the artery narrows again. The common carotid is the side with more clear wall and a wider lumen."""
    x, votes = vessel.far.x, (vessel.bulb - 0.5) * vessel.lumen
    run = best_run(votes)
    if len(x[run]) * OVERVIEW_COLUMN_MM < _SHORTEST_MM or votes[run].sum() <= LIMITS.model.bulb_votes:
        return None
    width_px = vessel.far.li_px - vessel.near.li_px
    clear = np.interp(x, strip.x, strip.confidence) * vessel.lumen * width_px
    on_left = bool(clear[: run.start].sum() < clear[run.stop :].sum())
    inside, outside = (run.stop - 1, run.stop) if on_left else (run.start, run.start - 1)
    if not 0 <= outside < len(x):
        return Bulb(float(x[inside]), on_left)
    return Bulb(float(np.interp(0, votes[[outside, inside]], x[[outside, inside]])), on_left)
