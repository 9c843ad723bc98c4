"""The reasons for a person to look at a scan, as the tables spell them."""

from cimtnet.core.protocol import SEGMENT_MM

# These say what the wall is like. Every other flag doubts the tracing.
PLAQUE = "plaque"
NO_SEGMENT = f"under {SEGMENT_MM:g} mm of usable wall"
FINDINGS = frozenset((PLAQUE, NO_SEGMENT))

# Of any tracing.
COARSE = "pixels too coarse"
TOO_THIN = "too thin to be a wall"
DOUBTFUL_SCALE = "doubtful scale"
DRAWN_LINES = "lines are drawn on the wall"
MAY_HAVE_PLAQUE = "may have plaque"
OF_THE_SCALE = frozenset((COARSE, TOO_THIN, DOUBTFUL_SCALE))

# From ribbon, as a method or as the judge of another's view.
UNCERTAIN = "uncertain"
LOW_CONFIDENCE = "low confidence"
MAY_BE_UPSIDE_DOWN = "may be upside down"
MAY_BE_ANOTHER_WALL = "may be another wall"

# Of an imported tracing.
OFF_THE_WALL = "does not lie on a wall"

# Of a scan in its study. Accepting the scan clears none of these.
TWO_PARTICIPANTS = "listed for two participants"
COPIES_DISAGREE = "merged copies disagree"

# Of a whole loop.
NO_BEATS = "no heartbeat found"
MANY_DROPPED = "many frames dropped"
FRAMES_DISAGREE = "frames disagree"
