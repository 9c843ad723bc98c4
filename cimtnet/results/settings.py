"""How a results folder's scans are measured. A command changes the settings that it names, and no others."""

from dataclasses import asdict, dataclass, field
from typing import Any

from cimtnet import __version__
from cimtnet.calibration.sources import MmPerPx
from cimtnet.core.limits import LIMITS
from cimtnet.core.prediction import IMPORTED
from cimtnet.core.protocol import MANNHEIM, PROTOCOLS
from cimtnet.core.scan import Region
from cimtnet.results.layout import FORMAT_VERSION

NO_MODEL = "none"
REFERENCE_REGION = "reference"


@dataclass(frozen=True)
class Model:
    """The folder's model. `source` is its name, or the path of its run from the folder, and empty if unknown.

    `kept` is the folder's own export of it, and `view_judge` that of the model which judges the view for it.
    """

    fingerprint: str = IMPORTED
    method: str = IMPORTED
    source: str = NO_MODEL
    reader: str | None = None
    folds: tuple[int, ...] | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    kept: str = ""
    view_judge: str = ""


@dataclass(frozen=True)
class Settings:
    """All but `model` are the options of `cimtnet predict`."""

    model: Model = field(default_factory=Model)
    check_view: bool = True
    mm_per_px: MmPerPx = None
    ruler_mm: float | None = None
    region: Region | str | None = None
    reference: str | None = None
    wall_class: tuple[str, ...] = ()
    protocol: str = MANNHEIM.name
    overlays: bool = True
    masks: bool = False
    cubs: bool = False

    def header(self) -> dict[str, Any]:
        """What `results.json` tells a person."""
        options = asdict(self)
        return {
            "format_version": FORMAT_VERSION,
            "cimtnet_version": __version__,
            "model": self.model.fingerprint,
            "model_details": options.pop("model"),
            **options,
            "protocol_details": asdict(PROTOCOLS[self.protocol]) | {"limits": asdict(LIMITS)},
        }


@dataclass(frozen=True)
class Progress:
    """How far the folder has come. `version` is that of the cimtnet which last derived all of its tables.

    A batch that `imports` labels must be given them again to go on. `announced` are the ids of the decisions that
    were last reported as applying to no scan.
    """

    batch_is_running: bool = False
    imports: bool = False
    version: str = ""
    announced: tuple[str, ...] = ()
