"""Checking a data set before training, with every problem listed at once."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from cimtnet.core.errors import CimtError, InputError
from cimtnet.core.measurement import MIN_LENGTH_MM
from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.wall import Wall
from cimtnet.datasets.cubs import Case
from cimtnet.io.atomic import atomic_path
from cimtnet.io.images import read_pixels


@dataclass(frozen=True)
class TracedCase:
    """A case that passed the checks. `digest` is that of its pixels."""

    case: Case
    spacing: Spacing
    reference: Wall
    digest: str

    def scan(self) -> Scan:
        return Scan(read_pixels(self.case.image), self.spacing)

    def label_digest(self) -> str:
        li, ma = self.reference.li, self.reference.ma
        numbers = np.concatenate([li.x, li.y, ma.x, ma.y, [self.spacing.x_mm, self.spacing.y_mm]])
        return xxhash.xxh3_64_hexdigest(numbers.tobytes())


def check_cases(cases: Sequence[Case], reference: str | None) -> tuple[list[TracedCase], dict[str, str]]:
    """The usable cases, and for the id of each other one, what is wrong with it."""
    images = _ImageFacts(cases)
    usable, problems = [], {}
    for case in cases:
        source = case.archive.reference(reference)
        faults, spacing, wall = [], None, None
        try:
            spacing = case.spacing()
        except CimtError as error:
            faults.append(str(error))
        try:
            if not (wall := case.wall(source)):
                faults.append(f"{case.archive.folder}: {source} has no LI and MA tracing of it; trace it")
        except CimtError as error:
            faults.append(str(error))
        facts = images.facts[case.id]
        if isinstance(facts, str):
            faults.append(facts)
        elif wall and (fault := _geometry_fault(wall, facts[1], facts[2], spacing)):
            faults.append(f"{case.archive.sources[source] / case.id}-LI.txt and -MA.txt: {fault}")
        if faults or not (wall and spacing):
            problems[case.id] = " | ".join(faults)
        else:
            usable.append(TracedCase(case, spacing, wall, facts[0]))
    return usable, problems


def _geometry_fault(wall: Wall, height: int, width: int, spacing: Spacing | None) -> str | None:
    if not wall.lies_within(height, width):
        return f"points lie off the {width}x{height} image; give 1-based pixels, x before y"
    x = wall.columns
    if len(x) < 2 or (spacing and (len(x) - 1) * spacing.x_mm < MIN_LENGTH_MM):
        return f"LI and MA run together for under {MIN_LENGTH_MM:g} mm; trace both over the same stretch"
    if (np.interp(x, wall.li.x, wall.li.y) > np.interp(x, wall.ma.x, wall.ma.y)).any():
        return "LI lies below MA; swap the files or trace the far wall again"
    return None


class _ImageFacts:
    """For each id, (digest, height, width) or an error. Decoded once for each version of a file."""

    def __init__(self, cases: Sequence[Case]) -> None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        folders = sorted({str(case.archive.folder.resolve()) for case in cases})
        path = home / "cimtnet" / f"{xxhash.xxh3_64_hexdigest(ascii(folders).encode())}.json"
        self._known: dict[str, list] = {}
        with suppress(OSError, ValueError):
            self._known = json.loads(path.read_bytes())
        keys = [_version(case.image) for case in cases]
        with ThreadPoolExecutor() as pool:
            facts = list(pool.map(self._read, cases, keys))
        self.facts = {case.id: fact for case, fact in zip(cases, facts, strict=True)}
        known = {key: fact for key, fact in zip(keys, facts, strict=True) if isinstance(fact, list)}
        if known != self._known:
            with suppress(OSError), atomic_path(path) as partial:
                partial.write_text(json.dumps(known))

    def _read(self, case: Case, key: str) -> list | str:
        if key in self._known:
            return self._known[key]
        try:
            scan = Scan(read_pixels(case.image), Spacing(0.1, 0.1))
        except InputError as error:
            return str(error)
        return [scan.digest(), scan.height, scan.width]


def _version(path: Path) -> str:
    with suppress(OSError):
        stat = path.stat()
        return f"{stat.st_dev} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    return ""
