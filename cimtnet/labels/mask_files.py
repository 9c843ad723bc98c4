"""Masks as pictures, NIfTI or NRRD, and which of their classes is the wall."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cimtnet.core.errors import InputError, first_line
from cimtnet.core.scan import Spacing
from cimtnet.io.images import is_dicom, read_pixels, without_image_suffix
from cimtnet.io.pixels import check_size

_VOLUME_SUFFIX = re.compile(r"(\.nii(\.gz)?|(\.seg)?\.nrrd)$", re.IGNORECASE)
# With more values than this, a mask was compressed, blurred or resized.
_MOST_EXACT_VALUES = 16
_HIGHEST_CLASS_NUMBER = 20
# How far such a mask's values stray within a class, as a share of its highest value.
_NOISE_SHARE = 0.16
# A class has at least this many pixels inside it, and this share of all such pixels.
_LEAST_CORE_PX, _LEAST_CORE_SHARE = 12, 0.01
_BLACK_IS_BACKGROUND_SHARE = 0.1
_MOST_CLASSES = 8
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_MEANINGS = {
    "li": re.compile(r"\b(li|lumen intima)\b"),
    "ma": re.compile(r"\b(ma|media adventitia)\b"),
    "wall": re.compile(r"\b(imc|imt|cimt|intima media|wall)\b"),
    "plaque": re.compile(r"plaque"),
    "other": re.compile(r"\b(near|lumen(?! intima)|(?<!media )adventitia|plaque|vein|roi)\b"),
}

Colour = tuple[float, ...]


@dataclass(frozen=True)
class Mask:
    """`values` is (rows, columns, 1 or 3). `names` are a palette's numbers or a segment's names, by colour."""

    values: np.ndarray
    names: dict[Colour, str] = field(default_factory=dict)


def means(name: str, meaning: str) -> bool:
    """Whether a class of that name is "li", "ma", the "wall", "plaque", or something "other" than the far wall."""
    return bool(_MEANINGS[meaning].search(re.sub(r"[\W_]+", " ", name.casefold())))


def mask_stem(name: str) -> str | None:
    """None if a file of this name is no mask."""
    stem = _VOLUME_SUFFIX.sub("", name)
    stem = stem if stem != name else without_image_suffix(name)
    return stem if stem != name else None


def read_area(
    path: Path, shape: tuple[int, ...], spacing: Spacing, classes: Sequence[str], of_plaque: bool = False
) -> np.ndarray:
    """For each pixel of an image of that shape, whether the mask marks it as wall, or as plaque."""
    layers = _read_volume(path, shape) if _VOLUME_SUFFIX.search(path.name) else [_read_picture(path)]
    require_same_size(layers[0].values.shape[:2], shape)
    areas = {names: area for layer in layers for names, area in _areas_by_class(layer).items()}
    if not areas:
        return np.zeros(shape, bool)
    wanted = {name.casefold().removeprefix("#") for name in classes}
    chosen = [area for names, area in areas.items() if wanted & {name.casefold().removeprefix("#") for name in names}]
    if len(chosen) > len(wanted):
        raise InputError(f"several of its layers have the class {' or '.join(classes)}; give the segment's name")
    is_named_otherwise = any(means(name, "wall" if of_plaque else "other") for names in areas for name in names)
    if chosen or (len(areas) == 1 and not wanted and not is_named_otherwise):
        return np.logical_or.reduce(chosen or list(areas.values()))
    listed = ", ".join(_describe(names, area, spacing) for names, area in areas.items())
    if of_plaque and wanted:  # that scan has no plaque
        return np.zeros(shape, bool)
    if of_plaque:
        raise InputError(f"it holds {listed}; name the plaque's class with data.plaque_class=")
    if wanted:
        raise InputError(f"it has no class {' or '.join(classes)}, but {listed}; mark the wall, or name its class")
    what = "several classes" if len(areas) > 1 else "another class than the wall"
    raise InputError(
        f"it holds {what}: {listed}; name the far wall's with wall_class= (data.wall_class= to train or report)"
    )


def require_same_size(traced: Sequence[int], image: Sequence[int]) -> None:
    if tuple(traced) != tuple(image):
        raise InputError(f"it is {traced[1]}x{traced[0]} and the image {image[1]}x{image[0]}; give it at that size")


def _describe(names: tuple[str, ...], area: np.ndarray, spacing: Spacing) -> str:
    thickness_mm = area.sum() / max(area.any(axis=0).sum(), 1) * spacing.y_mm
    return f"{' or '.join(names)} ({thickness_mm:.1f} mm thick)"


def _areas_by_class(mask: Mask) -> dict[tuple[str, ...], np.ndarray]:
    """By the names of each class. A soft edge's pixel goes to the nearest."""
    background, *classes = _colours(mask.values)
    if len(classes) > _MOST_CLASSES:
        raise InputError("it is a picture with many shades, and no mask; mark the wall in one colour, on black")
    distances = [np.abs(mask.values - np.array(colour, np.float32)).sum(axis=2) for colour in (background, *classes)]
    nearest = np.argmin(distances, axis=0)
    return {_names_of(colour, mask): nearest == index for index, colour in enumerate(classes, 1)}


def _names_of(colour: Colour, mask: Mask) -> tuple[str, ...]:
    is_grey = len(set(colour)) == 1
    own = f"{colour[0]:g}" if is_grey else "#" + "".join(f"{round(channel):02x}" for channel in colour)
    return tuple(dict.fromkeys([mask.names.get(colour, own), own]))


def _colours(values: np.ndarray) -> list[Colour]:
    """The background's, and then each class's. Those of soft edges and of JPEG's ripples are left out."""
    colours, counts = _counted(values.reshape(-1, values.shape[2]))
    is_exact = len(colours) <= _MOST_EXACT_VALUES
    noise = 0.0 if is_exact else _NOISE_SHARE * float(values.max())
    black_share = counts[colours.max(axis=1) <= noise].sum() / counts.sum()
    background = np.zeros_like(colours[0]) if black_share > _BLACK_IS_BACKGROUND_SHARE else colours[0]
    holds_class_numbers = is_exact and values.max() <= _HIGHEST_CLASS_NUMBER and not (colours % 1).any()
    if holds_class_numbers or len(colours) <= 2:
        classes = [colour for colour in colours if (colour != background).any()]
    else:
        classes = _solid_colours(values, background, noise)
    return [tuple(background.tolist()), *sorted(tuple(colour.tolist()) for colour in classes)]


def _solid_colours(values: np.ndarray, background: np.ndarray, noise: float) -> list[np.ndarray]:
    """A soft edge only leads from one colour to another, so none of its pixels is as far out as its neighbours."""
    contrast = np.abs(values - background).sum(axis=2)
    highest, lowest = cv2.dilate(contrast, _NEIGHBOURS), cv2.erode(contrast, _NEIGHBOURS)
    is_core = highest - lowest <= noise if noise else contrast == highest
    is_marked = np.abs(values - background).max(axis=2) > noise
    core = values[is_core & is_marked]
    least = max(_LEAST_CORE_PX, _LEAST_CORE_SHARE * len(core))
    solid: list[np.ndarray] = []
    while len(core) >= least and len(solid) <= _MOST_CLASSES:
        colour = _counted(core)[0][0]
        is_alike = np.abs(core - colour).max(axis=1) <= 2 * noise
        if is_alike.sum() >= least:
            solid.append(colour)
        core = core[~is_alike]
    return solid or [values.reshape(-1, values.shape[2])[contrast.argmax()]]


def _counted(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colours of (pixels, channels) and how often each occurs, the commonest first."""
    as_one_number = pixels.astype(float) @ 256.0 ** np.arange(pixels.shape[1])
    _, firsts, counts = np.unique(as_one_number, return_index=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return pixels[firsts[order]], counts[order]


def _read_picture(path: Path) -> Mask:
    """A scan's reader would turn colours into greys, and so two classes into one."""
    grey = read_pixels(path)  # which refuses a damaged or oversized file in the usual words
    if is_dicom(path):
        return Mask(grey[..., None].astype(np.float32))
    with Image.open(path) as image:
        if len(image.getbands()) == 1 and image.mode != "P":
            return Mask(np.asarray(image, np.float32)[..., None])
        rgba = np.asarray(image.convert("RGBA"), np.float32)
        palette = np.reshape(image.getpalette() or [], (-1, 3)).astype(float).tolist()
    rgb, opacity = rgba[..., :3], rgba[..., 3:]
    if opacity.min() < opacity.max():
        return Mask(opacity) if not np.ptp(rgb, axis=(0, 1)).any() else Mask(rgb * (opacity > opacity.max() / 2))
    numbers = {tuple(colour): str(number) for number, colour in reversed(list(enumerate(palette)))}
    return Mask(rgb, numbers)


def _read_volume(path: Path, shape: tuple[int, ...]) -> list[Mask]:
    """3D Slicer keeps segments that overlap in several layers."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read_nrrd(path, shape) if path.suffix.lower() == ".nrrd" else [_read_nifti(path, shape)]
    except InputError:
        raise
    except Exception as error:  # a damaged volume raises nearly anything
        raise InputError(f"it cannot be read ({first_line(error)}); save it again, or as a PNG mask") from error


def _read_nifti(path: Path, shape: tuple[int, ...]) -> Mask:
    import nibabel  # slow to import

    volume = nibabel.load(path)
    _require_one_slice(volume.shape)  # type: ignore[attr-defined]
    return Mask(_as_image(np.asarray(volume.dataobj), shape))  # type: ignore[attr-defined]


def _read_nrrd(path: Path, shape: tuple[int, ...]) -> list[Mask]:
    import nrrd

    header = nrrd.read_header(str(path))
    if "data file" in header or "datafile" in header:
        raise InputError("its pixels lie in another file; save it as one .nrrd file")
    has_layers = header.get("kinds", [""])[0] == "list"
    sizes = header["sizes"].tolist()
    _require_one_slice(sizes[has_layers:])
    if has_layers and sizes[0] > _MOST_CLASSES:
        raise InputError(f"it has {sizes[0]} layers; keep the wall's segment alone")
    voxels, _ = nrrd.read(str(path))
    offset = [int(part) for part in header.get("Segmentation_ReferenceImageExtentOffset", "").split()]
    layers = []
    for index, layer in enumerate(voxels if has_layers else [voxels]):
        uncropped = _uncropped(layer, offset, shape) if offset else layer
        layers.append(Mask(_as_image(uncropped, shape), _segment_names(header, index)))
    return layers


def _segment_names(header: dict[str, str], layer: int) -> dict[Colour, str]:
    segments = [key.removesuffix("Name") for key in header if re.fullmatch(r"Segment\d+_Name", key)]
    return {
        (float(header.get(f"{segment}LabelValue", 1)),): header[f"{segment}Name"]
        for segment in segments
        if int(header.get(f"{segment}Layer", 0)) == layer
    }


def _uncropped(voxels: np.ndarray, offset: Sequence[int], shape: tuple[int, ...]) -> np.ndarray:
    """3D Slicer can store just the box around its segments."""
    before = np.array(offset[:2])
    after = np.array(shape[::-1]) - voxels.shape[:2] - before
    if min(*before, *after) < 0:
        return voxels
    return np.pad(voxels.reshape(voxels.shape[:2]), np.column_stack([before, after]))


def _require_one_slice(sizes: Sequence[int]) -> None:
    sides = [size for size in sizes if size > 1]
    if len(sides) != 2:
        raise InputError(
            f"it is {' x '.join(map(str, sizes))}, and not one slice; save each traced frame by itself, "
            "named as in a@0003 for a loop's third"
        )
    check_size(*sides)


def _as_image(voxels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Volumes put x first. One that a script saved may have the image's own order."""
    plane = np.squeeze(voxels).astype(np.float32)
    has_rows_first = plane.shape == tuple(shape) != plane.T.shape
    return np.ascontiguousarray(np.nan_to_num(plane if has_rows_first else plane.T))[..., None]
