"""One author's labels of many scans. Each label is matched to its scan, or else named."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Spacing
from cimtnet.core.validity import valid_wall
from cimtnet.core.wall import Wall
from cimtnet.io.walk import walk
from cimtnet.labels.annotation_files import ANNOTATION_SUFFIXES, read_annotations
from cimtnet.labels.kinds import Annotation, ContourFiles, ImageShape, Label, MaskFile, OutlineFile, naming
from cimtnet.labels.mask_files import mask_stem
from cimtnet.labels.matching import match_names, name_key

_CONTOUR_FILE = re.compile(r"(.+)-(li|ma)\.txt", re.IGNORECASE)
_OUTLINE_SUFFIX = re.compile(r"([-_ ](outline|plaque)[-_ ]?\d*)?\.txt$", re.IGNORECASE)
_PANE_AND_FRAME = re.compile(r"(.+?)(?:#(\d+))?(?:@(\d{4,}))?", re.DOTALL)
_ANALYSTS_RECTANGLE = "_rect.txt"  # CUBS keeps these beside its contours
_NAMES_SHOWN = 20


class Part(NamedTuple):
    """The pane and the frame that a label is for, each from 1, or 0 where its name does not say."""

    pane: int = 0
    frame: int = 0


class TracingSource(ABC):
    """Scans go by their names in their data set."""

    path: Path

    @abstractmethod
    def has(self, name: str) -> bool:
        """Whether there is a label for that still image, even an empty one."""

    @abstractmethod
    def wall(self, name: str, shape: ImageShape, spacing: Spacing) -> Wall | None:
        """As traced on an image of that shape and scale."""

    def valid_wall(self, name: str, shape: ImageShape, spacing: Spacing) -> Wall | None:
        """As `wall`, but lines that are no wall are refused."""
        return self.wall(name, shape, spacing)

    def remarks(self) -> list[str]:
        """What a user should hear of how the labels were matched."""
        return []


class LabelFiles(TracingSource):
    """`paths` are folders or single files. `scans` lists the names that each scan goes by, its own first.

    `wall_class` names the wall among several classes. `not_labels` are the scans' own files, as absolute paths.
    With `outlines`, a text file that is no contour file is a polygon.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        scans: Mapping[str, Sequence[str]],
        wall_class: Sequence[str] = (),
        not_labels: Collection[str] = (),
        outlines: bool = False,
    ) -> None:
        self.path = paths[0] if len(paths) == 1 else paths[0].parent
        self._paths, self._scans, self._wall_class, self._not_labels = paths, scans, wall_class, not_labels
        self._outlines = outlines
        self._strays: list[str] = []
        self._loosely_matched: list[str] = []

    def has(self, name: str) -> bool:
        return Part() in self.labels_of(name)

    def wall(self, name: str, shape: ImageShape, spacing: Spacing) -> Wall | None:
        labels = self.labels_of(name).get(Part())
        return _only(labels).wall(shape, spacing, self._wall_class) if labels else None

    def valid_wall(self, name: str, shape: ImageShape, spacing: Spacing) -> Wall | None:
        labels = self.labels_of(name).get(Part())
        return self.read(labels, shape, spacing) if labels else None

    def read(self, labels: Sequence[Label], shape: ImageShape, spacing: Spacing) -> Wall | None:
        """The wall of one frame's labels. Refuses two labels, and lines that are no wall."""
        label = _only(labels)
        if wall := label.wall(shape, spacing, self._wall_class):
            with naming(label):
                valid_wall(wall, spacing, shape)
        return wall

    def labels_of(self, name: str) -> Mapping[Part, Sequence[Label]]:
        return self._by_scan.get(name, {})

    @property
    def holds_contour_files(self) -> bool:
        """Whether these could be a results folder's contours, corrected."""
        return all(isinstance(label, ContourFiles) for _, label in self._labels)

    @property
    def has_classes(self) -> bool:
        return not self.holds_contour_files

    def require_a_match(self) -> None:
        if not self._labels:
            stray = f", only such as {self._strays[0]}" if self._strays else ""
            raise InputError(f"{self.path}: no contour files, masks or annotations here{stray}; check the path")
        if not self._by_scan:
            raise InputError(
                f"{self.path}: no label has the name of one scan ({self._labels[0][0]} against "
                f"{next(iter(self._scans))}); name each label as its scan"
            )

    def unused(self, used: Collection[str]) -> list[str]:
        """All but those labels, each as text, and the files that are no labels."""
        return [str(label) for _, label in self._labels if str(label) not in used] + self._strays

    def remarks(self) -> list[str]:
        stills = (parts.get(Part(), ()) for parts in self._by_scan.values())
        unused = self.unused({str(label) for labels in stills for label in labels})
        return [*self.remark_on_loose_matches(), *remark_on_unused(unused)]

    def remark_on_loose_matches(self) -> list[str]:
        if not (self._by_scan and self._loosely_matched):
            return []
        return [f"Labels that were matched by a similar name: {_some(self._loosely_matched)}."]

    @cached_property
    def _by_scan(self) -> dict[str, dict[Part, list[Label]]]:
        own_names = {name_key(names[0]) for names in self._scans.values()}
        parted = [(*_split(name, own_names), label) for name, label in self._labels]
        matches = match_names((name for name, _, _ in parted), self._scans)
        by_scan: dict[str, dict[Part, list[Label]]] = defaultdict(dict)
        for name, part, label in parted:
            if name in matches:
                by_scan[matches[name].scan].setdefault(part, []).append(label)
        self._loosely_matched = [f"{name} to {match.scan}" for name, match in matches.items() if match.loose]
        return dict(by_scan)

    @cached_property
    def _labels(self) -> list[tuple[str, Label]]:
        """Each with the name of the image that it claims."""
        labels: list[tuple[str, Label]] = []
        contours: dict[str, dict[str, str]] = defaultdict(dict)
        for below, path in self._files():
            if contour := _CONTOUR_FILE.fullmatch(below):
                contours[name_key(contour[1])][contour[2].lower()] = str(path)
            elif stem := mask_stem(below):
                labels.append((stem, MaskFile(str(path))))
            elif path.suffix.lower() in ANNOTATION_SUFFIXES:
                labels += self._annotations(below, path)
            elif self._outlines and path.suffix.lower() == ".txt":
                labels.append((_OUTLINE_SUFFIX.sub("", below), OutlineFile(str(path))))
            elif not below.lower().endswith(_ANALYSTS_RECTANGLE):
                self._strays.append(f"{path} (no kind of label that is read)")
        return labels + [(name, ContourFiles(pair.get("li"), pair.get("ma"))) for name, pair in contours.items()]

    def _files(self) -> Iterator[tuple[str, Path]]:
        """Each with its path below the folder that was given."""
        for given in self._paths:
            if not given.exists():
                raise InputError(f"{given}: there is no such file or folder; check the path")
            if given.is_file():
                yield given.name, given
                continue
            for folder, _, names in walk(given):
                below = "".join(f"{part}/" for part in folder.relative_to(given).parts)
                whole = folder.resolve()
                yield from ((below + n, folder / n) for n in names if str(whole / n) not in self._not_labels)

    def _annotations(self, below: str, path: Path) -> list[tuple[str, Label]]:
        try:
            images = read_annotations(path)
        except InputError as error:
            if path in self._paths:
                raise
            self._strays.append(str(error).partition(";")[0])
            return []
        folder = below.removesuffix(path.name).removesuffix("annotations/")
        return [(folder + image.path, Annotation(str(path), image)) for image in images]


def remark_on_unused(unused: Sequence[str]) -> list[str]:
    if not unused:
        return []
    return [f"Labels that are not used, as they fit no scan or more than one: {_some(unused)}. Name each as its scan."]


def _some(names: Sequence[str]) -> str:
    more = f"; and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return "; ".join(names[:_NAMES_SHOWN]) + more


def _split(name: str, scans: Collection[str]) -> tuple[str, Part]:
    """`a#2@0003` is for the third frame of the second pane of `a`, unless a scan has that very name."""
    parts = _PANE_AND_FRAME.fullmatch(name)
    if not parts or name_key(name) in scans:
        return name, Part()
    return parts[1], Part(int(parts[2] or 0), int(parts[3] or 0))


def _only(labels: Sequence[Label]) -> Label:
    if len(labels) > 1:
        first, second = map(str, labels[:2])
        which = f"{first} stands twice" if first == second else f"{first} and {second} both label it"
        raise InputError(f"{which}; keep one, or give each image a name of its own")
    return labels[0]
