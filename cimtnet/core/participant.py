"""Who is who: the one rule by which two rows name the same patient, side or visit."""

import datetime
import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

LEFT, RIGHT = "left", "right"
_ARTERY = r"[\W_]*(cca|common carotid( artery)?|carotid|side)?[\W_]*"
_SIDES = {
    LEFT: re.compile(f"{_ARTERY}(l|lt|left|sin|sinister){_ARTERY}"),
    RIGHT: re.compile(f"{_ARTERY}(r|rt|right|dx|dex|dexter){_ARTERY}"),
}
_WHOLE_NUMBER_AS_DECIMAL = re.compile(r"(\d+)[.,]0")
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d([.,]\d+)?e\+\d+")
_MIDNIGHT = re.compile(r"[ t]0?0:00(:00)?$")
_MAY_BE_A_DATE = re.compile(r"(\d{1,4}|[a-z]{3,9})([-/., ]+(\d{1,4}|[a-z]{3,9})){2}|\d\d[a-z]{3}\d{4}")
_CLEAR_DATES = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d-%b-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d%b%Y",
    "%b %d, %Y",
    "%B %d, %Y",
)
_DATES_IN_EITHER_ORDER = ("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y")
# These may as well be codes, such as centre-family-member, so they are only ever doubted.
_DATES_WITHOUT_A_CENTURY = ("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%Y%m%d")
_WORD_FOR_A_VISIT = re.compile(r"^(visit|v)[\W_]*(?=\d)")
_SIDE_AT_THE_END = re.compile(r"[_ -](l|r|lt|rt|left|right)$")
_TIME_OF_DAY = re.compile(r"(?<=\d)[ t]\d\d?:\d\d.*")
_DAY_NUMBER, _SPREADSHEET_DAY_0 = re.compile(r"[345]\d{4}"), datetime.date(1899, 12, 30)
_DIGEST_LENGTH = 24


@dataclass(frozen=True, slots=True)
class Participant:
    """Whose artery a scan shows, and when. Equal values mean the same; any may be empty.

    `side` is "left", "right", or else as typed.
    """

    patient: str = ""
    side: str = ""
    visit: str = ""

    @classmethod
    def typed_as(cls, patient: str, side: str = "", visit: str = "") -> "Participant":
        known_side = next((name for name, spellings in _SIDES.items() if spellings.fullmatch(label_key(side))), side)
        return cls(label_key(patient), known_side, label_key(visit))

    @property
    def has_side(self) -> bool:
        return self.side in _SIDES


@lru_cache(maxsize=1024)
def label_key(label: str) -> str:
    """Without the differences that nobody means: letter case, Unicode forms, spaces, `.0`, and a date's form."""
    visible = "".join(char for char in unicodedata.normalize("NFKC", label) if unicodedata.category(char) != "Cf")
    key = _MIDNIGHT.sub("", " ".join(visible.casefold().split()))
    if number := _WHOLE_NUMBER_AS_DECIMAL.fullmatch(key):
        return number[1]
    if _MAY_BE_A_DATE.fullmatch(key):
        dates = _dates(key, _CLEAR_DATES) or _dates(key, _DATES_IN_EITHER_ORDER)
        return dates.pop() if len(dates) == 1 else key
    return key


def loose_key(label: str) -> str:
    """As `label_key`, and without leading zeros, accents and punctuation, which may or may not be meant."""
    key = label_key(label)
    unaccented = "".join(char for char in unicodedata.normalize("NFD", key) if not unicodedata.combining(char))
    return " ".join(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", unaccented)) or key


def label_digest(key: str) -> str:
    """Stands for a label where it must be recognised and not shown."""
    return "#" + hashlib.sha256(key.encode(errors="replace")).hexdigest()[:_DIGEST_LENGTH]


def is_digest(label: str) -> bool:
    return bool(re.fullmatch(f"#[0-9a-f]{{{_DIGEST_LENGTH}}}", label))


def is_rounded(key: str) -> bool:
    """Whether a spreadsheet has written a long number as, for instance, 4.10237E+11."""
    return bool(_ROUNDED_BY_A_SPREADSHEET.fullmatch(key))


def unclear_labels(rows: Iterable[tuple[Participant, str, str]]) -> Iterator[str]:
    """Why a table's patients or visits cannot be told apart for sure. A row also has those two cells as typed."""
    patients: dict[str, str] = {}
    visits: dict[str, dict[str, str]] = defaultdict(dict)
    for who, typed_patient, typed_visit in rows:
        if who.patient:
            patients.setdefault(who.patient, typed_patient)
        if who.patient and who.visit:
            visits[who.patient].setdefault(who.visit, typed_visit)
    for key, typed in patients.items():
        if is_rounded(key):
            yield (
                f"the patient {typed!r} is a long number that a spreadsheet has rounded, so several people may share "
                "it; take the numbers from their source again, into a column that is formatted as text"
            )
    for first, second in _look_alikes(patients, lambda key: _SIDE_AT_THE_END.sub("", key)):
        yield f"{first!r} and {second!r} may be one patient or two; spell them alike, or give one another code"
    for patient, labels in visits.items():
        for first, second in _look_alikes(labels, _telling_part_of_a_visit):
            yield f"{first!r} and {second!r} of {patients[patient]} may be one visit or two; spell all visits one way"


def _telling_part_of_a_visit(key: str) -> str:
    """Two times of one day may be one visit, and a spreadsheet may give a day as its number."""
    if _DAY_NUMBER.fullmatch(key):
        return (_SPREADSHEET_DAY_0 + datetime.timedelta(int(key))).isoformat()
    return _TIME_OF_DAY.sub("", _WORD_FOR_A_VISIT.sub("", key))


def _look_alikes(typed_by_key: Mapping[str, str], telling_part: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    """Labels that differ in leading zeros, accents or punctuation alone, or of which one may be the other's date."""
    if len(typed_by_key) < 2:
        return
    first_with: dict[str, str] = {}
    for key, typed in typed_by_key.items():
        if (first := first_with.setdefault(loose_key(telling_part(key)), typed)) != typed:
            yield first, typed
        elif _MAY_BE_A_DATE.fullmatch(key) or (key.isdecimal() and len(key) == len("yyyymmdd")):
            for date in _dates(key, (*_DATES_IN_EITHER_ORDER, *_DATES_WITHOUT_A_CENTURY)) & typed_by_key.keys():
                yield typed_by_key[date], typed


def _dates(text: str, forms: Iterable[str]) -> set[str]:
    """Each day that the text can mean, as year-month-day."""
    found = set()
    for form in forms:
        with suppress(ValueError):
            found.add(datetime.datetime.strptime(text, form).date().isoformat())
    return found
