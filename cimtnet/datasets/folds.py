"""Splitting a data set into folds of whole patients."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from cimtnet.core.errors import InputError
from cimtnet.datasets.checks import TracedCase
from cimtnet.io.fold_lists import read_fold_lists
from cimtnet.io.runs import Fold

SCHEMES = ("folds", "centers", "all")
_FOLDS = 5
log = logging.getLogger(__name__)

_Patient = list[TracedCase]


def split(cases: Sequence[TracedCase], scheme: str, seed: int, locked_share: float) -> tuple[list[Fold], list[str]]:
    """The folds, and the ids of the patients locked out of all of them."""
    if scheme not in SCHEMES:
        raise InputError(f"there is no data.split {scheme!r}; choose from {', '.join(SCHEMES)}")
    if not 0 <= locked_share < 1:
        raise InputError(f"data.locked_share is {locked_share}; give a share from 0 to below 1, such as 0.2")
    patients = _by_centre(_patients(cases), np.random.default_rng(seed))
    # Every so many along the list, which keeps the centres' shares.
    is_locked = np.diff(np.floor(np.arange(len(patients) + 1) * locked_share + 0.5)) > 0
    locked = _ids([patient for patient, lock in zip(patients, is_locked, strict=True) if lock])
    patients = [patient for patient, lock in zip(patients, is_locked, strict=True) if not lock]
    if scheme == "all":
        return [Fold(_ids(patients), [], [])], locked
    folds = _leave_one_centre_out(patients) if scheme == "centers" else _listed_or_dealt(patients)
    for index, fold in enumerate(folds):
        if not (fold.train and fold.val and fold.test):
            raise InputError(
                f"fold {index} would have an empty list with {len(patients)} patients; add data, check that "
                "Folds/ names these images, or train on everything with data.split=all"
            )
    return folds, locked


def _ids(patients: Sequence[_Patient]) -> list[str]:
    return sorted(traced.case.id for patient in patients for traced in patient)


def _patients(cases: Sequence[TracedCase]) -> list[_Patient]:
    """Images of one patient. Two patients who share an identical image count as one."""
    merged: dict[str, str] = {}

    def root(key: str) -> str:
        while key in merged:
            key = merged[key]
        return key

    keys = ["patient " + traced.case.attributes["patient"].casefold() for traced in cases]
    for key, traced in zip(keys, cases, strict=True):
        if (a := root(traced.digest)) != (b := root(key)):
            merged[a] = b
    groups = defaultdict(list)
    for key, traced in zip(keys, cases, strict=True):
        groups[root(key)].append(traced)
    return sorted(groups.values(), key=lambda patient: _ids([patient]))


def _centre(patient: _Patient) -> str:
    return patient[0].case.attributes["center"]


def _by_centre(patients: list[_Patient], rng: np.random.Generator) -> list[_Patient]:
    return sorted((patients[i] for i in rng.permutation(len(patients))), key=_centre)


def _leave_one_centre_out(patients: list[_Patient]) -> list[Fold]:
    centres = sorted({_centre(patient) for patient in patients})
    if len(centres) < 2:
        raise InputError("data.split=centers needs two centres or more; add a `center` column to cases.csv")
    folds = []
    for centre in centres:
        rest = [patient for patient in patients if _centre(patient) != centre]
        train = [patient for index, patient in enumerate(rest) if index % _FOLDS]
        folds.append(Fold(_ids(train), _ids(rest[::_FOLDS]), _ids([p for p in patients if _centre(p) == centre])))
    return folds


def _listed_or_dealt(patients: list[_Patient]) -> list[Fold]:
    """Listed images keep their lists; the others follow their patient or are dealt out, centre by centre."""
    roles = _listed_roles([traced for patient in patients for traced in patient])
    count = len(roles) or _FOLDS
    piles = count if count >= 3 else _FOLDS  # one or two given folds still leave most for training
    roles = roles or [{} for _ in range(count)]
    folds = [Fold([], [], []) for _ in range(count)]
    in_centre: Counter[tuple[str, int]] = Counter()
    in_all: Counter[int] = Counter()
    mixed = []
    for patient in patients:
        names, centre = _ids([patient]), _centre(patient)
        turn = min(range(piles), key=lambda k: (in_centre[centre, k], in_all[k]))
        in_centre[centre, turn] += len(names)
        in_all[turn] += len(names)
        for index, (fold, listed) in enumerate(zip(folds, roles, strict=True)):
            given = [listed[name.casefold()] for name in names if name.casefold() in listed]
            dealt = {0: "test", 1: "val"}.get((turn - index) % piles, "train")
            for name in names:
                getattr(fold, listed.get(name.casefold(), given[0] if given else dealt)).append(name)
            if len(set(given)) > 1:
                mixed.append(patient[0].case.attributes["patient"])
    if mixed := sorted(set(mixed)):
        log.warning(
            "The lists in Folds/ put %d patients on both sides of a split (%s), so scores may be optimistic.",
            len(mixed),
            ", ".join(mixed[:5]),
        )
    return [Fold(sorted(fold.train), sorted(fold.val), sorted(fold.test)) for fold in folds]


def _listed_roles(cases: Sequence[TracedCase]) -> list[dict[str, str]]:
    """For each given fold, the list that each id is in, with ids in lower case."""
    roles: list[dict[str, str]] = []
    for folder in sorted({t.case.archive.folds for t in cases if t.case.archive.folds}):
        lists = read_fold_lists(folder)
        roles = roles or [{} for _ in lists]
        if len(lists) != len(roles):
            raise InputError(f"{folder} has {len(lists)} folds and another root {len(roles)}; make them agree")
        for index, (fold, listed) in enumerate(zip(lists, roles, strict=True)):
            for part, names in fold.items():
                for name in names:
                    if (other := listed.setdefault(name.casefold(), part)) != part:
                        raise InputError(f"{folder}: fold {index} has {name} in {other} and in {part}; keep one")
    return roles
