"""Picture files: TIFF, PNG, JPEG and the like."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cimtnet.core.header import Header
from cimtnet.io.image_file import ImageFile
from cimtnet.io.pixels import Frame, bits_of, check_size, to_frame

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "JPEG2000", "WEBP", "GIF")
_READ_AS_THEY_ARE = ("L", "RGB", "RGBA", "LA", "I", "F", "I;16", "I;16B", "I;16L")
_SUBFILE_TYPE, _REDUCED = 254, 1
_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_ORIENTATION, _ON_ITS_SIDE = 274, (5, 6, 7, 8)


def open_picture(path: Path) -> ImageFile:
    # From an open file, as Pillow maps a named one into memory and then loses its orientation.
    with ExitStack() as opened:
        image = opened.enter_context(Image.open(opened.enter_context(path.open("rb")), formats=_FORMATS))
        check_size(*image.size)
        header = Header(aspect=_aspect(image), frame_time_s=(image.info.get("duration") or 0) / 1000 or None)
        pages = _full_size_pages(image)
        frames = _frames(image, pages)
        weakref.finalize(frames, opened.pop_all().close)  # a caller may want the header alone
    return ImageFile(len(pages), header, frames)


def _aspect(image: Image.Image) -> float:
    """Dots per inch are no scale, but their ratio is the pixels' shape."""
    across, down = image.info.get("dpi") or image.info.get("aspect") or image.info.get("jfif_density") or (1, 1)
    if not (across > 0 and down > 0) or across == down:
        return 1.0
    return float(across / down if image.getexif().get(_ORIENTATION) in _ON_ITS_SIDE else down / across)


def _full_size_pages(image: Image.Image) -> list[int]:
    """A TIFF may hold previews beside its frames, and a JPEG's further pictures are nothing else."""
    count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    check_size(*image.size, count)
    if image.format != "TIFF" or count == 1:
        return list(range(count))
    sizes = []
    for page in range(count):
        image.seek(page)
        check_size(*image.size)
        is_preview = image.tag_v2.get(_SUBFILE_TYPE, 0) & _REDUCED  # type: ignore[attr-defined]
        sizes.append((not is_preview, image.width * image.height))
    largest = max(sizes)
    return [page for page, size in enumerate(sizes) if size == largest]


def _frames(image: Image.Image, pages: Sequence[int]) -> Iterator[Frame]:
    if len(pages) == 1:
        yield to_frame(_page(image, pages[0]))
        return
    bits = bits_of(pixels for page in pages if (pixels := _page_if_whole(image, page)) is not None)
    for number, page in enumerate(pages, 1):
        pixels = _page_if_whole(image, page)
        yield Frame.damaged(number) if pixels is None else to_frame(pixels, bits)


def _page_if_whole(image: Image.Image, page: int) -> np.ndarray | None:
    with suppress(OSError, ValueError, EOFError):
        return _page(image, page)
    return None


def _page(image: Image.Image, page: int) -> np.ndarray:
    image.seek(page)
    ImageOps.exif_transpose(image, in_place=True)
    pixels = np.asarray(image if image.mode in _READ_AS_THEY_ARE else image.convert("RGB"))
    if image.mode.startswith("I;16") and getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO:
        return 2 ** bits_of([pixels]) - 1 - pixels  # Pillow inverts 8 bits only
    return pixels
