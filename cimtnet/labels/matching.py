"""Which scan a label, or a table's row, is meant for. Tools and spreadsheets change names on the way."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from cimtnet.io.images import without_image_suffix

_LABEL_WORD = r"(masks?|seg|segmentation|labels?|gt|annotation)"
_LABEL_AFFIX = re.compile(rf"([_. -]{_LABEL_WORD})+$|(^|(?<=/)){_LABEL_WORD}[_-]")
_USUAL_FOLDERS = re.compile(r"^(\./|images?/|masks?/|labels?/|default/)+")
# Label Studio puts eight hexadecimal digits before a name, and Roboflow a hash after it.
_UPLOAD_PREFIX = re.compile(r"(^|(?<=/))(?!\d{8})[0-9a-f]{8}-")
_COPY_SUFFIX = re.compile(r"(_(png|jpe?g|bmp|tiff?))?\.rf\.[0-9a-zA-Z]+$")
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)|(?<=\d)\.0$")
_FIRST_CHANNEL = "_0000"  # nnU-Net adds this to an image's name, and not to its label's


class Match(NamedTuple):
    """It is `loose` unless the names differ by no more than letter case, an extension or a word such as `_mask`."""

    scan: str
    loose: bool


def name_key(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()


def original_name(name: str) -> str:
    """Of the image from which Roboflow made this copy."""
    return _COPY_SUFFIX.sub("", name)


def match_names(given: Iterable[str], scans: Mapping[str, Sequence[str]]) -> dict[str, Match]:
    """For each `given` name that fits just one scan. `scans` lists the names that each goes by, its own first.

    Closer fits come first, and take their scans. Names that fit a scan equally well all get it.
    """
    matches: dict[str, Match] = {}
    waiting = list(dict.fromkeys(given))
    for rule in _RULES:
        if not waiting:
            break
        taken = {match.scan for match in matches.values()}
        fitting = _finder(scans, rule)
        for name in waiting:
            found = fitting(rule.of_given(name_key(name)))
            if len(found) == 1 and not found & taken:
                matches[name] = Match(min(found), rule.loose)
        waiting = [name for name in waiting if name not in matches]
    return matches


class _Rule(NamedTuple):
    """With `by_ending`, one path may have more folders before it than the other."""

    of_given: Callable[[str], str]
    of_scan: Callable[[str], str]
    own_name_only: bool = False
    by_ending: bool = False
    loose: bool = False


def _without_affix(name: str) -> str:
    return without_image_suffix(_LABEL_AFFIX.sub("", without_image_suffix(name)))


def _without_usual_folders(name: str) -> str:
    return _USUAL_FOLDERS.sub("", _without_affix(name))


def _undecorated(name: str) -> str:
    return original_name(_UPLOAD_PREFIX.sub("", _without_usual_folders(name)))


def _without_zeros(name: str) -> str:
    return _LEADING_ZEROS.sub("", name)


_RULES = (
    _Rule(str, str, own_name_only=True),
    _Rule(without_image_suffix, str, own_name_only=True),
    _Rule(_without_affix, str, own_name_only=True),
    _Rule(_without_usual_folders, str),
    _Rule(_without_usual_folders, str, by_ending=True, loose=True),
    _Rule(_undecorated, str, by_ending=True, loose=True),
    _Rule(_undecorated, lambda name: name.removesuffix(_FIRST_CHANNEL), by_ending=True, loose=True),
    _Rule(lambda name: _without_zeros(_undecorated(name)), _without_zeros, by_ending=True, loose=True),
)


def _finder(scans: Mapping[str, Sequence[str]], rule: _Rule) -> Callable[[str], set[str]]:
    whole, ending_in = defaultdict(set), defaultdict(set)
    for scan, names in scans.items():
        for name in names[:1] if rule.own_name_only else names:
            key = rule.of_scan(name_key(name))
            whole[key].add(scan)
            for ending in _endings(key) if rule.by_ending else ():
                ending_in[ending].add(scan)

    def fitting(key: str) -> set[str]:
        if key in whole or not rule.by_ending:
            return whole.get(key, set())
        return ending_in.get(key) or next((whole[ending] for ending in _endings(key) if ending in whole), set())

    return fitting


def _endings(path: str) -> list[str]:
    """The longest first."""
    parts = path.split("/")
    return ["/".join(parts[first:]) for first in range(1, len(parts))]
