"""Text files and the numbers in them, as people save and type them."""

import re
from pathlib import Path

from cimtnet.core.errors import InputError

MAX_TEXT_BYTES = 256 * 2**20
_ENCODINGS = ["utf-8", "windows-1252"]  # in this order, unless a byte order mark names another
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path}: a text file may hold {MAX_TEXT_BYTES >> 20} MiB at most; split it")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check that the file is there and readable") from error
    if data.isascii():  # nearly every file, which is spared the import
        return data.decode()
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def parse_number(text: str) -> float:
    """A number with a decimal point or comma. Raises ValueError."""
    if not is_number(text := text.strip().replace("\u2212", "-")):
        raise ValueError(f"{text!r} is not a number")
    return float(text.replace(",", "."))


def split_list(text: str) -> list[str]:
    """`[a,b]` or `a,b`."""
    inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    return [item.strip() for item in inner.split(",") if item.strip()]


def split_paths(text: str) -> list[Path]:
    """One path, or several as `[a,b]`."""
    is_list = text.startswith("[") and text.endswith("]") and not Path(text).exists()
    return [Path(item).expanduser() for item in (split_list(text) if is_list else [text])]
