"""MP4, MOV and AVI files, and the video streams inside DICOM, through the FFmpeg in OpenCV."""

import io
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2

from cimtnet.core.errors import InputError
from cimtnet.core.header import Header
from cimtnet.io.image_file import ImageFile
from cimtnet.io.pixels import Frame, check_size, has_colour

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # quiet
_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_FRAME_RATES = (1, 1000)
# After this many frames in a row that cannot be decoded, the video has ended.
_MOST_DAMAGED = 30


def is_video(start: bytes) -> bool:
    """FFmpeg would also follow a playlist to other files, so it is given these containers only."""
    return start[4:8] in _FIRST_BOXES or (start[:4] == b"RIFF" and start[8:12] == b"AVI ")


def open_video(source: Path | bytes) -> ImageFile:
    stream = source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    video = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    cv2.utils.logging.setLogLevel(level)
    if not video.isOpened():
        stream.close()
        raise InputError("it is a video that is damaged, or in a codec that is not read; export it as H.264 or MJPEG")
    claimed = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 1)
    check_size(int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)), claimed)
    rate, across, down = map(video.get, (cv2.CAP_PROP_FPS, cv2.CAP_PROP_SAR_NUM, cv2.CAP_PROP_SAR_DEN))
    header = Header(
        aspect=across / down if across > 0 and down > 0 else 1.0,
        frame_time_s=1 / rate if _FRAME_RATES[0] <= rate <= _FRAME_RATES[1] else None,
    )
    return ImageFile(claimed, header, _frames(video, stream))


def _frames(video: cv2.VideoCapture, stream: io.IOBase) -> Iterator[Frame]:
    damaged: list[Frame] = []
    try:
        for number in count(1):
            decoded, bgr = video.read()
            if not decoded:
                damaged.append(Frame.damaged(number))
                if len(damaged) < _MOST_DAMAGED:
                    continue
                if len(damaged) == number:
                    raise InputError("it is a video with no frame that can be decoded; export it again")
                return
            check_size(bgr.shape[1], bgr.shape[0], number)
            yield from damaged
            damaged.clear()
            yield Frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), bgr[..., ::-1] if has_colour(bgr) else None)
    finally:
        video.release()
        stream.close()
