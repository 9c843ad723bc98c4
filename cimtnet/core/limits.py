"""Every limit that decides whether a scan is ok, flagged or refused. `results.json` lists them with the protocol."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ScaleLimits:
    possible_mm_per_px: tuple[float, float] = (0.01, 0.3)
    coarsest_mm_per_px: float = 0.12
    # The share by which two sources of one scan's scale may differ, and by which a ruler may differ from another.
    sources_tolerance: float = 0.02
    ruler_tolerance: float = 0.05
    lumen_mm: tuple[float, float] = (3.9, 9.6)
    # Arteries vary, and the median of several does so far less. It tells a wrong scale that single scans survive.
    fewest_for_a_median: int = 5
    median_lumen_mm: tuple[float, float] = (4.3, 8.8)
    # Where most lumens are not traced, the walls' median stands in.
    median_cimt_mm: tuple[float, float] = (0.38, 1.25)


@dataclass(frozen=True)
class WallLimits:
    shortest_mm: float = 1.0
    shortest_found_mm: float = 4.0  # by a method
    shortest_certain_mm: float = 11.0  # that an uncertain tracing is cut down to
    shortest_lumen_mm: float = 3.0
    thinnest_mean_mm: float = 0.25
    # The largest plaques stay below this, and a lumen does not.
    thickest_mean_mm: float = 4.5
    # Colour flow may come this close to LI over this share of the wall.
    flow_clearance_mm: float = 0.5
    flow_share: float = 0.05
    # Less colour than this is lettering, and no reason why no wall was found.
    least_flow_mm2: float = 10.0
    # A burnt-in line this close to the wall, for this long, may have been traced in its place.
    drawn_clearance_mm: float = 0.7
    drawn_length_mm: float = 2.5


@dataclass(frozen=True)
class PlaqueLimits:
    """After the Mannheim consensus."""

    thick_mm: float = 1.5
    rise_mm: float = 0.5
    rise_share: float = 0.5
    # On a wall thinner than 0.6 mm, 50% is less than a probe resolves.
    least_rise_mm: float = 0.3
    narrowest_mm: float = 1.0
    # The surrounding wall is the thinnest stretch this long, nearby. A rise of 0.5 mm stands out even from a short one.
    surroundings_mm: float = 10.0
    short_surroundings_mm: float = 4.0
    surroundings_within_mm: float = 15.0
    # A plaque's flanks belong to it until they are this close to the surrounding wall, or this far from it.
    flank_mm: float = 0.12
    longest_flank_mm: float = 4.0
    # Plaque is absent only if this much of each wall was searched.
    searched_mm: float = 10.0


@dataclass(frozen=True)
class LoopLimits:
    # A frame is dropped if it traces less of the loop's stretch, or if its depth or thickness is further off.
    traced_share: float = 0.6
    slip_mm: float = 0.7
    other_thickness_mm: float = 0.15
    dropped_share: float = 1 / 3
    # Plaque that shows in no more than half of the searched frames, but in this share, is doubtful.
    plaque_share: float = 0.25
    frames_apart_mm: float = 0.2
    # The wall is thickest at end-diastole, so a reading this far under the loop's median is a slip.
    end_diastole_thinner_mm: float = 0.08
    heart_rate_bpm: tuple[float, float] = (30, 200)
    least_rhythm: float = 0.2
    least_distension_mm: float = 0.08
    # The share by which a pause between beats may differ from the usual one.
    irregular_share: float = 0.2


@dataclass(frozen=True)
class ModelLimits:
    """Of ribbon, as a method or as the judge of another's view."""

    # Twice this is just under 0.15 mm, the error that must not pass without a flag.
    uncertainty_mm: float = 0.07
    # The probabilities at which a view is refused, and doubted.
    wrong_view: float = 0.9
    doubtful_view: float = 0.5
    another_wall_mm: float = 1.5
    # Of sure lumen, for an artery; and by how many columns' worth the bulb must outweigh the doubts of it.
    least_lumen_mm2: float = 3.0
    bulb_votes: float = 0.5
    # The probabilities at which a plaque waits for a reviewer, and at which it counts without one.
    doubtful_plaque: float = 0.5
    sure_plaque: float = 0.8
    drawn_line: float = 0.65


@dataclass(frozen=True)
class LabelLimits:
    """Ratios of the echoes around an imported tracing."""

    adventitia_over_blood: float = 1.35
    adventitia_over_deeper: float = 0.65
    sharper_mirrored: float = 1.8
    # Of one author's labels: so many that fit better mirrored, or that are off the wall, put all in doubt.
    fewest_together: int = 5
    mirrored_share: float = 0.7
    off_the_wall_share: float = 0.1


@dataclass(frozen=True)
class Limits:
    scale: ScaleLimits = ScaleLimits()
    wall: WallLimits = WallLimits()
    plaque: PlaqueLimits = PlaqueLimits()
    loop: LoopLimits = LoopLimits()
    model: ModelLimits = ModelLimits()
    label: LabelLimits = LabelLimits()


LIMITS = Limits()
