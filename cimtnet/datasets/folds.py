"""Splitting a data set into folds of whole patients."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from cimtnet.core.errors import InputError
from cimtnet.core.participant import loose_key
from cimtnet.datasets.checks import TracedScan
from cimtnet.datasets.data_set import TECHNICAL_SET
from cimtnet.io.fold_lists import read_fold_lists
from cimtnet.runs.splits import Fold

_FOLDS = 5

_Patient = list[TracedScan]


def split(
    cases: Sequence[TracedScan], scheme: str, seed: int, locked_share: float, allow_overlap: bool = False
) -> tuple[list[Fold], list[str]]:
    """The folds, and the ids of the patients locked out of all of them.

    `scheme` is "folds", "centers" or "all". Given lists may split a patient only with `allow_overlap`.
    """
    patients = _by_centre(_patients(cases), np.random.default_rng(seed))
    # Every so many along the list, which keeps the centres' shares.
    is_locked = np.diff(np.floor(np.arange(len(patients) + 1) * locked_share + 0.5)) > 0
    locked = _ids([patient for patient, lock in zip(patients, is_locked, strict=True) if lock])
    patients = [patient for patient, lock in zip(patients, is_locked, strict=True) if not lock]
    if scheme == "all":
        return [Fold(_ids(patients), [], [])], locked
    if not allow_overlap:
        _require_all_patients(cases)
    folds = _leave_one_centre_out(patients) if scheme == "centers" else _listed_or_dealt(patients)
    scored = {traced.id for traced in cases if traced.reference}
    if not all(fold.train and scored.intersection(fold.val) and scored.intersection(fold.test) for fold in folds):
        raise InputError(
            f"{len(patients)} patients leave a fold with an empty list: {len(folds)} folds need at least "
            f"{max(len(folds), 3)} patients, and Folds/ must give each list one; add data, or use data.split=all"
        )
    if not allow_overlap:
        _require_whole_patients(folds, patients)
    return folds, locked


def describe_patients(cases: Sequence[TracedScan]) -> str:
    """What is taken for a patient, in a sentence."""
    recordings = [traced.recording for traced in cases]
    unstated = [recording for recording in recordings if not recording.patient]
    guessed = [each for each in unstated if each.attributes["patient"] != each.name]
    parts = []
    if stated := len(recordings) - len(unstated):
        parts.append(f"{stated} have a stated patient")
    if guessed:
        example = f"{guessed[0].attributes['patient']} for {guessed[0].name}"
        parts.append(f"{len(guessed)} have one that was taken from their names, such as {example}")
    if alone := len(unstated) - len(guessed):
        parts.append(f"{alone} have none, so each counts as its own")
    remedy = " To say who is who, add a column patient to cases.csv or the manifest." if unstated else ""
    return f"{len(cases)} images of {len(_patients(cases))} patients: {'; '.join(parts)}.{remedy}"


def _require_all_patients(cases: Sequence[TracedScan]) -> None:
    """An image that the table misses would pass as a patient of its own, and could leak across folds."""
    recordings = [traced.recording for traced in cases]
    with_patients = {each.data_set for each in recordings if each.patient}
    missed = [each for each in recordings if each.data_set in with_patients and not each.patient]
    if missed := [each for each in missed if each.attributes["dataset"] != TECHNICAL_SET]:
        raise InputError(
            f"no patient is given for {len(missed)} images, such as {missed[0].id}, while others have one, so "
            "relatives could land in different folds; give each image its patient, or add data.allow_overlap=true"
        )


def _require_whole_patients(folds: Sequence[Fold], patients: Sequence[_Patient]) -> None:
    for index, fold in enumerate(folds):
        part_of = {name: part for part, names in vars(fold).items() for name in names}
        for patient in patients:
            if len(parts := {part_of[name]: name for name in _ids([patient])}) > 1:
                where = " and ".join(f"{name} in {part}" for part, name in parts.items())
                raise InputError(
                    f"Folds/f{index} puts {where}, which show one patient or the same pixels, so the scores would be "
                    "optimistic; mend the lists, or add data.allow_overlap=true"
                )


def _ids(patients: Sequence[_Patient]) -> list[str]:
    return sorted(traced.id for patient in patients for traced in patient)


def _patients(cases: Sequence[TracedScan]) -> list[_Patient]:
    """Images of one patient. Two patients who share an identical image count as one."""
    by_id = {traced.id: traced for traced in cases}
    same = DisjointSet(by_id)
    first_with: dict[tuple[str, str], str] = {}
    for name, traced in by_id.items():
        for trait in (*(("patient", key) for key in traced.recording.possible_patients), ("pixels", traced.digest)):
            same.merge(name, first_with.setdefault(trait, name))
    groups = defaultdict(list)
    for name, traced in by_id.items():
        groups[same[name]].append(traced)
    return sorted(groups.values(), key=lambda patient: _ids([patient]))


def _centre(patient: _Patient) -> str:
    return loose_key(patient[0].recording.attributes["center"])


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
    return [Fold(sorted(fold.train), sorted(fold.val), sorted(fold.test)) for fold in folds]


def _listed_roles(cases: Sequence[TracedScan]) -> list[dict[str, str]]:
    """For each given fold, the list that each id is in, with ids in lower case."""
    roles: list[dict[str, str]] = []
    for folder in sorted({s.folds for s in {t.recording.data_set for t in cases} if s and s.folds}):
        lists = read_fold_lists(folder)
        named = {name.casefold() for fold in lists for names in fold.values() for name in names}
        if named.isdisjoint(traced.id.casefold() for traced in cases):
            raise InputError(
                f"{folder}: its lists name none of the images ({min(named)} against {cases[0].id}); "
                "write each image's path below images/, or remove the folder to have folds made"
            )
        roles = roles or [{} for _ in lists]
        if len(lists) != len(roles):
            raise InputError(f"{folder} has {len(lists)} folds and another root {len(roles)}; make them agree")
        for index, (fold, listed) in enumerate(zip(lists, roles, strict=True)):
            for part, names in fold.items():
                for name in names:
                    if (other := listed.setdefault(name.casefold(), part)) != part:
                        raise InputError(f"{folder}: fold {index} has {name} in {other} and in {part}; keep one")
    return roles
