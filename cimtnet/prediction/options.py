"""From a command's options and a folder's settings to the settings of this batch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cimtnet.calibration.sources import as_spacing
from cimtnet.core.errors import InputError
from cimtnet.core.protocol import PROTOCOLS
from cimtnet.datasets.recording import Recording
from cimtnet.results.settings import REFERENCE_REGION, Settings

# Takes a setting away from a folder that has it.
NONE = "none"
# These change tracings, so measured scans give way to them only with `overwrite`.
_OF_THE_TRACINGS = ("mm_per_px", "ruler_mm", "region", "reference", "check_view")


def with_options(before: Settings, named: Mapping[str, Any]) -> Settings:
    """What is not `named` stays as it was, unless it would contradict what is."""
    changes = {name: getattr(Settings, name) if value == NONE else value for name, value in named.items()}
    if changes.get("mm_per_px") and changes.get("ruler_mm"):
        raise InputError("mm_per_px and ruler_mm both set the scale; leave one out")
    if changes.get("mm_per_px") or changes.get("ruler_mm"):
        changes = {"mm_per_px": None, "ruler_mm": None} | changes
    if changes.get("region", REFERENCE_REGION) != REFERENCE_REGION:
        changes.setdefault("reference", None)
    if changes.get("protocol", before.protocol) not in PROTOCOLS:
        raise InputError(f"there is no protocol {changes['protocol']!r}; choose from {', '.join(PROTOCOLS)}")
    as_spacing(changes.get("mm_per_px"))
    return replace(before, **changes)


def require_a_fitting_region(settings: Settings, recordings: Sequence[Recording]) -> None:
    region = settings.region
    if isinstance(region, str) and not (region == REFERENCE_REGION and all(each.data_set for each in recordings)):
        raise InputError("region=reference needs a data set with tracings; otherwise give left and right in px")
    if settings.reference and region != REFERENCE_REGION:
        raise InputError("`reference` names the tracings for region=reference; add that, or leave it out")


def changes_to_tracings(before: Settings, now: Settings) -> Iterator[str]:
    """The names of those settings."""
    if before.model.fingerprint != now.model.fingerprint:
        yield "model" if before.model.reader == now.model.reader else "reader"
    if as_spacing(before.mm_per_px) != as_spacing(now.mm_per_px):
        yield "mm_per_px"
    yield from (name for name in _OF_THE_TRACINGS[1:] if getattr(before, name) != getattr(now, name))


def carried_over(settings: Settings, named: Mapping[str, Any]) -> list[str]:
    """The folder's settings that decide numbers, that this command did not name, and that are not the defaults."""
    model, defaults = settings.model, Settings()
    kept = {name: getattr(settings, name) for name in (*_OF_THE_TRACINGS, "protocol")}
    kept = {name: value for name, value in kept.items() if value != getattr(defaults, name)}
    kept |= {"model": model.source not in ("default", "") and model.method, "reader": model.reader}
    return [f"{name}={value}" for name, value in kept.items() if name not in named and (value or name == "check_view")]
